"""`--help` and `--version`, and how little the command line imports to print them."""

import re
import shlex
import subprocess
import sys

import pytest

import thermohd
from thermohd.cli import main
from thermohd.cli.commands import COMMANDS
from thermohd.cli.parser import parse


@pytest.fixture
def printed(capsys, monkeypatch):
    """A function that returns all that a command line prints before it exits with `status`."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_COLOR", "1")

    def printed(*words, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(words)
        assert stopped.value.code == status
        return "".join(capsys.readouterr())

    return printed


def test_the_top_level_help_lists_every_command_under_a_subject(printed):
    text = printed("--help")
    functions = {name for name in thermohd.__all__ if name.islower()}
    listed = re.findall(r"(?m)^  ([a-z]+)  ", text)
    assert sorted(listed) == sorted(functions - {"connect", "load", "read", "save"})
    assert re.search(r"make a model:\n(  .*\n)*  train ", text)
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example_that_parses(name, printed):
    (example,) = re.findall(r"example:\n  thermohd (.*)", printed(name, "--help"))
    assert parse(shlex.split(example))[0] == name


def test_options_are_grouped_by_subject(printed):
    groups = dict(re.findall(r"(?m)^(\w.*):\n((?:  .*\n)+)", printed("train", "--help")))
    assert "options" not in groups
    assert "--min-rate" in groups["board"] and "--bits" in groups["quantiser"]
    assert "--label" in groups["reading: labels and columns"]


def test_options_from_the_tables_are_parsed_to_their_types():
    line = "sweep d -o out --dim 8 16 --value-range 0 1.5 --size 4 3 --ignore a --ignore 2"
    assert parse(line.split())[1] == {
        "data": "d", "output": "out", "dim": [8, 16], "value_range": [0, 1.5], "size": [4, 3],
        "ignore": ["a", "2"],
    }  # fmt: skip


def test_version(printed):
    assert printed("--version") == f"thermohd {thermohd.__version__}\n"


def test_a_wrong_or_missing_command_is_refused(printed):
    assert "maybe you meant 'train'" in printed("trian", status=2)
    assert "required: COMMAND" in printed(status=2)


@pytest.mark.parametrize("line", ["--help", "train --help", "predict --help"])
def test_help_imports_no_slow_library(line):
    command = [sys.executable, "-X", "importtime", "-m", "thermohd", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = set(re.findall(r"(?m)\| +([\w.]+)$", log))
    assert "argparse" in imported
    assert not imported & {"numpy", "amaranth", "tqdm", "importlib.metadata"}
