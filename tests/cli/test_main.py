import io
import sys

import pytest

from stroke_core.cli import main
from stroke_core.cli.errors import format_error
from stroke_core.errors import InputError


def test_output_is_utf_8_when_the_stream_is_cp1252(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    monkeypatch.setattr(sys, "argv", ["strokelab", "methods"])
    with pytest.raises(SystemExit) as raised:
        main()
    assert raised.value.code == 0
    assert "CHA₂DS₂" in stream.buffer.getvalue().decode()


def test_error_names_the_commands_option(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["strokelab", "run", "--budget", "-1"])
    with pytest.raises(SystemExit) as raised:
        main()
    assert raised.value.code == 2
    assert capsys.readouterr().err.endswith("See --budget.\n")


def test_error_names_no_option_that_the_command_lacks():
    error = InputError("No time.", parameter=("follow_up.time", "follow_up.baseline", "data.follow_up.unit"))
    assert format_error(error, ["--time", "--time-unit"]) == "No time. See --time or --time-unit."
    assert format_error(error, ["--sheet"]) == "No time."
