import sys

import pytest

from stroke_core.errors import InputError
from stroke_core.explain.engines.engine import Engine

SCRIPT = """
import os

def search(ask, numbers):
    if numbers == "die":
        os._exit(1)
    print("A library's chatter must not reach the pipe.")
    return [1 / ask(number) for number in numbers]
"""


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """With no packages, on this Python, so that nothing is downloaded."""
    (tmp_path / "engines").mkdir()
    (tmp_path / "engines" / "toy.txt").write_text("# nothing\n")
    (tmp_path / "script.py").write_text(SCRIPT)
    monkeypatch.setattr("stroke_core.explain.engines.engine.ASSETS_DIRECTORY", tmp_path)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "it's a folder"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    return Engine("toy", sys.executable, tmp_path / "script.py", "")


def test_says_how_to_install_and_then_asks_and_answers(engine):
    with pytest.raises(InputError, match="strokelab install toy"):
        engine.search(numbers=[])
    engine.install()
    assert engine.search(lambda number: 2 * number, numbers=[1, 2]) == [0.5, 0.25]


def test_works_again_after_each_kind_of_failure(engine):
    engine.install()
    with pytest.raises(InputError, match=r"failed\. ZeroDivisionError"):
        engine.search(abs, numbers=[0])
    with pytest.raises(ValueError, match="could not convert"):
        engine.search(float, numbers=["a word"])
    with pytest.raises(InputError, match="stopped"):
        engine.search(numbers="die")
    assert engine.search(abs, numbers=[-4]) == [0.25]


def test_imports_nothing_from_the_working_directory(engine, tmp_path, monkeypatch):
    engine.install()
    (tmp_path / "traceback.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    assert engine.search(abs, numbers=[1]) == [1]


def test_a_failed_install_names_the_cause_and_does_not_count(engine):
    engine.script.write_text("import a_missing_package")
    with pytest.raises(InputError, match="No module named 'a_missing_package'"):
        engine.install()
    assert not engine.is_installed


def test_new_pins_call_for_a_new_install(engine, tmp_path):
    engine.install()
    assert engine.is_installed
    (tmp_path / "engines" / "toy.txt").write_text("# other pins\n")
    assert not engine.is_installed
