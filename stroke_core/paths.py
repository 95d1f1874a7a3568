"""Where the app's files are, in a checkout and in an installed wheel."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent

APP_DIRECTORY = _PACKAGE_DIRECTORY / "_app" if (_PACKAGE_DIRECTORY / "_app").is_dir() else _PACKAGE_DIRECTORY.parent
ASSETS_DIRECTORY = APP_DIRECTORY / "assets"
