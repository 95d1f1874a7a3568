"""Installing an engine, and running a script in it."""

import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import execnet

from stroke_core.errors import InputError
from stroke_core.paths import ASSETS_DIRECTORY

_SCRIPTS = Path(__file__).parent
_RUN_SCRIPT = """
import runpy

def ask(question):
    channel.send(("question", question))
    return channel.receive()

script, arguments = channel.receive()
channel.send(("result", runpy.run_path(script)["search"](ask, **arguments)))
"""


@dataclass(frozen=True)
class Engine:
    name: str
    python_requirement: str
    script: Path  # defines search(ask, **arguments), and imports nothing of StrokeLab
    licence: str

    @property
    def directory(self) -> Path:
        return Path(sys.prefix, "strokelab-engines", self.name)

    @property
    def is_installed(self) -> bool:
        return (
            self._installed_requirements.exists()
            and self._installed_requirements.read_bytes() == self._requirements.read_bytes()
        )

    def install(self) -> None:
        """Create the engine's environment. uv downloads the packages, and a suitable Python if there is none."""
        uv = [sys.executable, "-m", "uv", "--quiet"]
        steps: list[list[str | Path]] = [
            [*uv, "venv", "--clear", "--no-project", "--python", self.python_requirement, self.directory],
            [*uv, "pip", "install", "--python", self._python, "--requirements", self._requirements],
            [self._python, self.script],  # its imports must work
        ]
        for step in steps:
            done = subprocess.run(step, capture_output=True, text=True)
            if done.returncode:
                raise InputError(
                    f"The {self.name} engine, which needs Python {self.python_requirement}, could not be "
                    f"installed.\n{done.stderr}"
                )
        self._requirements.copy(self._installed_requirements)

    def search(self, answer: Callable[[Any], Any] | None = None, /, **arguments: Any) -> Any:
        """Run the script with `arguments` of built-in types, and return its result. `answer` serves its callbacks."""
        if not self.is_installed:
            raise InputError(f"The {self.name} engine is not installed. Run: strokelab install {self.name}")
        try:
            channel = _start_gateway(self._python).remote_exec(_RUN_SCRIPT)
            try:
                channel.send((str(self.script), arguments))
                while (message := channel.receive())[0] == "question":
                    assert answer is not None
                    channel.send(answer(message[1]))
                return message[1]
            finally:
                channel.close()
        except execnet.RemoteError as error:
            raise InputError(f"The {self.name} engine failed. {str(error).splitlines()[-1]}") from None
        except EOFError, OSError:
            _start_gateway.cache_clear()
            raise InputError(f"The {self.name} engine stopped, perhaps for lack of memory. Try again.") from None

    @property
    def _python(self) -> Path:
        return self.directory / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

    @property
    def _requirements(self) -> Path:
        return ASSETS_DIRECTORY / "engines" / f"{self.name}.txt"

    @property
    def _installed_requirements(self) -> Path:
        return self.directory / "installed.txt"


@cache
def _start_gateway(python: Path) -> execnet.Gateway:
    """Start a process that is reused and ends with this one. -P prevents imports from the working directory."""
    specification = execnet.XSpec("popen")
    specification.python = shlex.join([str(python), "-P"])
    return execnet.makegateway(specification)


QLATTICE = Engine(
    "qlattice",
    ">=3.11,<3.14",
    _SCRIPTS / "feyn_search.py",
    "QLattice is Abzu’s feyn package, licensed CC BY-NC-ND 4.0: for non-commercial use only.",
)
ALIBI = Engine(
    "alibi",
    ">=3.11,<3.13",
    _SCRIPTS / "alibi_search.py",
    "alibi is under the Business Source License 1.1, which limits production use.",
)
ENGINES = {engine.name: engine for engine in (QLATTICE, ALIBI)}
