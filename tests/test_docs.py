import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cases import ROOT
from thermohd.flow.board_file import board_named

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Runs a page's Python example, and returns the names that it leaves."""
    monkeypatch.chdir(tmp_path)

    def run(page):
        (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
        exec(code, names := {})
        return names

    return run


def test_the_torchhd_example(example, capsys):
    pytest.importorskip("torchhd", reason="the example needs Torchhd: pip install torch-hd")
    names = example("guides/convert.md")
    theirs = names["memory"](names["H"][1200:]).argmax(dim=1).numpy()
    for converted in (names["back"], names["whole"]):
        assert converted.float_accuracy == (theirs == names["y"][1200:]).mean() > 0.85
        assert converted.agreement > 0.95
    first, second = capsys.readouterr().out.splitlines()
    assert first.endswith(" 0") and second.endswith(" True")


def test_the_python_example(example):
    names = example("reference/command-line.md")
    assert names["trained"].accuracy > 0.95
    assert names["trained"].samples_per_second >= 500_000


def test_the_driver_example(example, capsys):
    example("guides/run.md")
    assert capsys.readouterr().out.startswith("[0 0 0] ")


def test_the_board_file_example(tmp_path):
    (text,) = re.findall(
        r"```toml\n(.*?)```", (ROOT / "docs/reference/boards.md").read_text(), re.S
    )
    (tmp_path / "mine.toml").write_text(text)
    assert board_named(tmp_path / "mine.toml").led_pins == ("~39", "~40")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(("page", "framing"), [("signals.md", "frames"), ("images.md", "patches")])
def test_a_tutorial_runs(page, framing, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "\n".join(
        re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorials" / page).read_text(), re.S)
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run = subprocess.run(
        ["sh", "-ec", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert re.search(rf"model +{framing} ", run.stdout) and re.search(
        r"mismatches +0\n", run.stdout
    )
    assert float(re.search(r"\naccuracy +([\d.]+)%", run.stdout)[1]) > 95
    (report,) = tmp_path.glob("*.html")
    assert ("Post-route" in report.read_text(encoding="utf-8")) == ("thermohd build" in script)
