"""The manual's examples run, its links are valid, and its generated blocks are current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import thermohd
from docs.reference import generate
from tests.cases import ROOT
from tests.test_layout import MAY_IMPORT, ORDER
from thermohd.flow.board_file import board_named

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def code_blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def prose(page):
    """Return the text of a page without its blocks of code."""
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    """Return the anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_valid_link(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def links(page):
    """Return a page's links and images, apart from those on the web."""
    return re.findall(r"\]\((?!http)([^)]+)\)", prose(page))


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Run a page's Python example, and return the names that it defines."""
    monkeypatch.chdir(tmp_path)

    def run(page):
        (code,) = code_blocks(page, "python")
        exec(code, names := {})
        return names

    return run


@pytest.fixture
def tutorial(tmp_path):
    """Run all the shell commands of a tutorial, and return their standard output."""
    for folder in ("docs", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)

    def run(page):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        process = subprocess.run(
            ["sh", "-ec", "\n".join(code_blocks(page, "sh"))],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, process.stderr
        assert re.search(r"mismatches +0\n", process.stdout)
        assert float(re.search(r"\naccuracy +([\d.]+)%", process.stdout)[1]) > 95
        return process.stdout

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
    names = example("guides/python.md")
    assert names["trained"].accuracy > 0.95
    assert names["trained"].samples_per_second >= 500_000


def test_the_driver_example(example, capsys):
    example("guides/run.md")
    assert capsys.readouterr().out.startswith("[0 0 0] ")


def test_the_board_file_example(tmp_path):
    (text,) = code_blocks("guides/own-board.md", "toml")
    (tmp_path / "mine.toml").write_text(text)
    assert board_named(tmp_path / "mine.toml").led_pins == ("~39", "~40")


def test_the_table_tutorial_prints_what_it_shows(tutorial):
    output = tutorial("tutorials/table.md")
    inspection, predictions = code_blocks("tutorials/table.md", "text")
    assert inspection in output
    assert f"\n{predictions}" in output
    assert re.search(r"\nruns +6\n", output)
    for line in ("95 % interval", "majority class", "logistic regression"):
        assert f"\n{line} " in output


@pytest.mark.parametrize(
    ("page", "framing", "builds"), [("signals.md", "frames", True), ("images.md", "patches", False)]
)
def test_a_tutorial_chooses_its_front_end_and_reports(page, framing, builds, tutorial, tmp_path):
    assert re.search(rf"model +{framing} ", tutorial(f"tutorials/{page}"))
    (report,) = tmp_path.glob("*.html")
    assert ("Post-route" in report.read_text(encoding="utf-8")) == builds


@every_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert [link for link in links(page) if not is_valid_link(page, link)] == []


def test_the_link_check_finds_missing_files_and_headings(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("## Options of `train`, in full\n```sh\n# comment\n```\n")
    assert is_valid_link(page, "#options-of-train-in-full")
    assert is_valid_link(page, "page.md#options-of-train-in-full")
    assert not any(is_valid_link(page, link) for link in ("other.md", "#comment", "page.md#train"))


def test_the_readme_lists_every_page():
    listed = {ROOT / link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert set(DOCS.rglob("*.md")) - listed == set()


def test_the_pages_that_the_code_names_exist():
    folders = ("benchmarks", "constraints", "golden", "rtl", "sim", "thermohd")
    missing = [
        f"{source.relative_to(ROOT)} names {link}"
        for folder in folders
        for source in sorted((ROOT / folder).rglob("*.py"))
        for link in re.findall(r"docs/[\w/-]+\.md(?:#[\w-]+)?", source.read_text(encoding="utf-8"))
        if not is_valid_link(ROOT / "README.md", link)
    ]
    assert missing == []


@every_page
def test_the_source_files_that_a_page_names_exist(page):
    folders = "|".join([*MAY_IMPORT, "benchmarks", "docs", "examples", "tests"])
    paths = re.findall(rf"[` ]((?:{folders})/[\w/.-]*[\w/])", page.read_text(encoding="utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_the_source_tree_in_the_manual_follows_the_import_order(folder):
    text = prose(DOCS / "guides/extending.md")
    (rows,) = re.findall(rf"^\| in `{folder}/` .*\n((?:\|.*\n)+)", text, re.M)
    first_column = " ".join(row.split("|")[1] for row in rows.splitlines())
    expected = [name for name in ORDER[folder].split() if name != "__main__"]
    assert re.findall(r"`(\w+)`", first_column) == expected


@every_page
def test_the_generated_blocks_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert text == generate.filled(text), "run python docs/reference/generate.py"


def test_the_python_reference_has_every_public_name():
    assert {name.lower() for name in thermohd.__all__} <= anchors(DOCS / "reference/python.md")


def test_only_the_marked_blocks_of_a_page_are_filled(monkeypatch):
    monkeypatch.setattr(generate, "BLOCKS", {"a": lambda: r"new \1", "b": lambda: "B"})
    a, b, end = "<!-- generated: a -->\n", "<!-- generated: b -->\n", "<!-- end generated -->\n"
    assert generate.filled(f"top\n{a}old\n{end}middle\n{b}{end}") == (
        f"top\n{a}\nnew \\1\n\n{end}middle\n{b}\nB\n\n{end}"
    )
    with pytest.raises(ValueError, match="lacks its last line"):
        generate.filled(f"{a}prose that must not be lost\n{b}{end}")
    with pytest.raises(ValueError, match="no block 'c'"):
        generate.filled(f"<!-- generated: c -->\n{end}")


def test_a_numpydoc_docstring_becomes_markdown():
    def scale(x: float, *, gain: int = 2, force: bool = False) -> float:
        """Multiply a reading.

        Parameters
        ----------
        x : float
            The reading,
            in volts.
        gain : int, default 2
            The factor.
        force : bool
            Listed once.

        Returns
        -------
        float
            The product.

        Examples
        --------
        >>> scale(1.0)
        2.0
        """

    shared = [generate.Entry("force", "bool", "Listed once.")]
    assert list(generate.describe("scale", scale, shared)) == [
        "### scale",
        "```text\nscale(x, *, gain=2, force=False)\n```",
        "Multiply a reading.",
        "- `x` (float): The reading, in volts.\n"
        "- `gain` (int, default 2): The factor.\n"
        "- Returns `float`: The product.",
    ]


def test_a_shared_parameter_is_listed_with_one_description():
    def documented(parameters):
        return type("Documented", (), {"__doc__": f"Do.\n\nParameters\n----------\n{parameters}"})

    usual = documented("gain\n    The factor.")
    rarer = documented("gain, offset\n    As for scale.")
    assert generate.shared_parameters([usual] * 4 + [rarer] * 3) == [("gain", "", "The factor.")]
    assert generate.shared_parameters([usual] * 2) == []


def test_a_placeholder_is_not_broken_across_lines():
    start = "x" * (generate.WIDTH - 12)
    assert generate.wrapped(f"{start} <training options>") == f"{start}\n<training options>"


def test_a_signature_shows_a_group_of_options_as_one_placeholder():
    assert generate.call("Options", thermohd.Options) == "Options(<training options>)"
    assert generate.call("HDClassifier", thermohd.HDClassifier) == (
        "HDClassifier(*, random_state=0, <training options except seed>)"
    )
