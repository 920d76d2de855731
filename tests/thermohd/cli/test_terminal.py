"""What a command shows while it works, and the command that it suggests next."""

import io
import json
import logging
import shlex
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import thermohd
from thermohd.cli import main
from thermohd.cli.next_step import next_step
from thermohd.cli.parser import parse
from thermohd.golden import progress

DATA, MODEL = "week 1; it's.npz", "my $model.thd"
TRAIN = ["train", DATA, "-o", MODEL, "--dim", "32", "--basis", "hadamard", "--scaling", "shared"]


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def wait_for(self, text):
        deadline = time.monotonic() + 30
        while text not in self.getvalue():
            assert time.monotonic() < deadline, self.getvalue()
            time.sleep(0.005)

    def screen(self):
        """Return the lines as they look after each carriage return has overwritten them."""
        lines = []
        for written in self.getvalue().split("\n"):
            line = ""
            for piece in written.split("\r"):
                line = piece + line[len(piece) :]
            lines.append(line.rstrip())
        return lines


@pytest.fixture
def open_terminal(monkeypatch):
    """A function that makes standard error a terminal. pytest would undo that after a fixture."""
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "REDRAW_SECONDS", 0.002)

    def open_terminal():
        monkeypatch.setattr(sys, "stderr", Terminal())
        return sys.stderr

    return open_terminal


@pytest.fixture(autouse=True)
def data_file(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    y = np.arange(90) % 3
    np.savez(DATA, X=rng.normal(size=(90, 6)) + 4 * np.eye(3, 6)[y], y=y)


def test_only_the_outermost_stage_has_a_bar(open_terminal):
    terminal = open_terminal()
    with progress.ticking("outer"):
        for step in progress.track(range(4), "inner"):
            terminal.wait_for(f", inner {25 * step} %")
    drawn = [line for line in terminal.getvalue().split("\r") if line.strip()]
    assert all(line.startswith("outer [") and line.count("[") == 1 for line in drawn)
    assert terminal.screen() == [""]


def test_a_counted_stage_shows_its_count_and_is_erased_after_an_error(open_terminal):
    terminal = open_terminal()
    with pytest.raises(KeyError):
        for step in progress.track(range(4), "sweeping"):
            if step == 2:
                terminal.wait_for("sweeping [==========          ] 2/4")
                raise KeyError
    assert terminal.screen() == [""]


def test_trials_are_counted_beside_the_bar_and_notices_get_whole_lines(open_terminal, monkeypatch):
    terminal, log = open_terminal(), logging.getLogger("thermohd.search")

    def search():
        with progress.ticking("choosing options"):
            for _ in range(2):
                log.debug("Validation 50 %", extra={"trial": True})
            terminal.wait_for("choosing options (trial 2) [")
            log.info("A notice")
        return {"yosys": None}

    monkeypatch.setattr("thermohd.commands.doctor.doctor", search)
    assert main(["doctor"]) == 0
    assert terminal.screen() == ["A notice", ""]


def test_a_quick_stage_draws_nothing_around_a_notice(open_terminal, monkeypatch):
    terminal = open_terminal()
    monkeypatch.setattr(progress, "DELAY_SECONDS", 60)
    with progress.ticking("quick"):
        time.sleep(0.02)
        progress.print_above("A notice")
    assert terminal.getvalue() == "A notice\n"


def test_train_shows_one_bar(open_terminal):
    terminal = open_terminal()
    assert main(TRAIN) == 0
    bars = {line.partition(" [")[0] for line in terminal.getvalue().split("\r") if "] 00:" in line}
    assert bars == {"fitting the model"}


def test_train_prints_its_trials_only_if_verbose(capsys):
    assert main([*TRAIN, "--verbose"]) == 0
    assert capsys.readouterr().err.count("Validation") > 1
    assert main(TRAIN) == 0
    notices = capsys.readouterr().err
    assert "Labels:" in notices and "Validation" not in notices and "\r" not in notices


def test_the_suggested_commands_run_as_a_shell_would_split_them(capsys):
    words = ["inspect", DATA, "--group", "none"]
    for expected in ("train", "estimate", "build"):
        assert main(words) == 0
        caption, program, *words = shlex.split(capsys.readouterr().out.splitlines()[-1])
        assert (caption, program, words[0]) == ("Next:", "thermohd", expected)
    assert parse(words)[1] == {"model": "model.thd", "board": "icebreaker", "output": "bitstream"}


def test_json_and_labels_come_with_no_suggestion(capsys):
    assert main([*TRAIN, "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["samples"] == 18 and "Next" not in err
    assert main(["predict", MODEL, DATA]) == 0
    assert capsys.readouterr().out.split() == [*map(str, thermohd.predict(MODEL, DATA))]


@pytest.mark.parametrize(
    ("line", "result", "expected"),
    [
        (
            "inspect d --label=-1 --ignore 'a b' --ignore c --size 4 3",
            {"classes": [0]},
            "train d --label=-1 --ignore 'a b' --ignore c --size 4 3 -o model.thd",
        ),
        ("inspect d", {"classes": []}, None),
        ("train d --output=-m", {}, "estimate ./-m --board icebreaker"),
        ("train d -o m --like .", {}, "upload m --build . --port PORT"),
        (
            "tune d -o '$m' --board b --learn --spare 1",
            {},
            "build '$m' --board b --learn --spare 1 -o bitstream",
        ),
        (
            "train d -o m --board b --standalone spi",
            {"has_alarm_rule": False},
            "build m --board b --standalone spi -o bitstream --normal LABEL",
        ),
        ("estimate m --board b", {"fits": False}, None),
        ("simulate m d --board b", {"mismatches": 1}, None),
        ("verify m d --board b", {"mismatches": 0}, "build m --board b -o bitstream"),
        ("build m --board b -o out", {}, "flash out"),
        ("flash out", {}, "status --build out --port PORT"),
        ("upload m --board b --port COM3", {}, "status --board b --port COM3"),
        (
            "demo",
            {"model": Path("o/m"), "data": Path("o/d"), "bitstream": Path("o/top.bin")},
            "run o/m o/d --build o --port virtual",
        ),
    ],
)
def test_the_next_command_keeps_the_options_that_were_given(line, result, expected):
    suggested = next_step(*parse(shlex.split(line)), result)
    assert suggested == (expected and f"thermohd {expected}")
    if expected:
        parse(shlex.split(expected))
