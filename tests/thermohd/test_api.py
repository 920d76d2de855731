"""The public Python API: its signatures, its keywords, and its docstrings with their examples."""

import doctest
import inspect
import io
import os
import pydoc
import re
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, get_args, get_type_hints

import pytest

import thermohd
from tests.cases import ROOT, needs_icarus
from thermohd.cli.commands import COMMANDS
from thermohd.cli.parser import command_parser
from thermohd.golden.options import OptionKeywords, OptionValues, SweepKeywords
from thermohd.reading_options import Reading, ReadingKeywords

FUNCTIONS = [name for name in thermohd.__all__ if name.islower()]
CLASSES = [name for name in thermohd.__all__ if not name.islower()]
VARIADIC = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)


def parameters_of(name):
    return inspect.signature(getattr(thermohd, name)).parameters


def sections_of(name):
    """Return the text of each numpydoc section of a public name's docstring, by its heading."""
    _, *parts = re.split(r"(?m)^(\w+)\n-{3,}\n", inspect.getdoc(getattr(thermohd, name)))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def names_in(section):
    """Return the names that have an entry in a Parameters section."""
    entries = re.findall(r"(?m)^(\w[\w, ]*)", section)
    return {name.strip() for entry in entries for name in entry.split(",")}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_shows_every_parameter_with_its_type(name):
    for parameter in parameters_of(name).values():
        assert parameter.kind not in VARIADIC
        assert parameter.annotation is not parameter.empty


@pytest.mark.parametrize("name", CLASSES)
def test_no_public_method_takes_untyped_keywords(name):
    for method_name, method in vars(getattr(thermohd, name)).items():
        is_public = method_name == "__init__" or not method_name.startswith("_")
        method = getattr(method, "__func__", method)
        if is_public and inspect.isfunction(method):
            for parameter in inspect.signature(method).parameters.values():
                if parameter.kind is parameter.VAR_KEYWORD:
                    assert parameter.annotation not in (Any, parameter.empty), method_name


def test_help_shows_the_options_from_the_tables():
    text = pydoc.render_doc(thermohd.train, renderer=pydoc.plaintext)
    assert "**" not in text
    assert "bits: int = 3" in text and "window: int | None = None" in text
    assert "The number of dimensions in a hypervector." in text


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_line_option_is_a_keyword_of_its_function(name):
    options = {action.dest for action in command_parser(name)._actions}
    assert options - {"help", "json", "verbose"} <= parameters_of(name).keys()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_unknown_keyword_is_refused_before_any_work(name):
    with pytest.raises(TypeError, match=rf"{name}\(\) got an unexpected keyword argument 'colour'"):
        getattr(thermohd, name)(colour=1)


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [
        ("train", "dims", "dim"),
        ("train", "lern", "learn"),
        ("tune", "min_acuracy", "min_accuracy"),
        ("sweep", "quantiser", "quantizer"),
        ("predict", "windows", "window"),
        ("read", "lable", "label"),
        ("build", "standalon", "standalone"),
        ("connect", "lern", "learn"),
        ("HDClassifier", "bit", "bits"),
    ],
)
def test_a_misspelt_keyword_suggests_the_nearest(name, wrong, right):
    with pytest.raises(TypeError, match=f"'{wrong}'. Did you mean '{right}'"):
        getattr(thermohd, name)(**{wrong: 1})


def test_the_keyword_types_match_the_tables():
    training = get_type_hints(OptionValues)
    assert get_type_hints(OptionKeywords) == training
    assert list(get_type_hints(ReadingKeywords)) == [field.name for field in fields(Reading)]
    for name, kind in get_type_hints(Reading).items():
        keyword = get_type_hints(ReadingKeywords)[name]
        assert name in ("ignore", "keep") or keyword | kind == keyword
    several = {name: kind | Sequence[(*get_args(kind), kind)[0]] for name, kind in training.items()}
    assert get_type_hints(SweepKeywords) == several | {"value_range": training["value_range"]}


def test_the_estimator_takes_the_table_of_training_options():
    expected = {field.name: (field.type, field.default) for field in fields(OptionValues)}
    expected["random_state"] = expected.pop("seed")
    expected["encoder"] = (str, "rff")
    found = parameters_of("HDClassifier")
    assert {name: (each.annotation, each.default) for name, each in found.items()} == expected
    assert names_in(sections_of("HDClassifier")["Parameters"]) == found.keys()


def test_mypy_sees_every_keyword(tmp_path):
    """mypy cannot follow an editable install, so the package is assembled from its folders."""
    package = tmp_path / "thermohd"
    for folder in ("thermohd", "constraints", "golden", "rtl", "sim"):
        (ROOT / folder).copy(package if folder == "thermohd" else package / folder)
    lines = [
        "import thermohd",
        "thermohd.train('d.csv', dim=64, window=4, learn=True).accuracy + 1",
        "thermohd.sweep('d.csv', 'out', dim=[64, 128], label=3)",
        "thermohd.train('d.csv', dims=64)",
        "thermohd.train('d.csv', dim='many')",
        "thermohd.predict('m.thd', 'd.csv', dim=64)",
        "thermohd.trian('d.csv')",
    ]
    (tmp_path / "user.py").write_text("\n".join(lines))
    # Leaving the libraries unread saves most of the time, and they have no part in these checks.
    settings = "[mypy]\nfollow_imports = skip\nignore_missing_imports = True\n"
    (tmp_path / "mypy.ini").write_text(settings + "[mypy-thermohd.*]\nfollow_imports = silent\n")
    command = [sys.executable, "-m", "mypy", "--cache-dir", os.devnull, "user.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    errors = re.findall(r"(?m)^user\.py:(\d+): error: .*\[([\w-]+)\]$", done.stdout)
    expected = [("4", "call-arg"), ("5", "arg-type"), ("6", "call-arg"), ("7", "attr-defined")]
    assert errors == expected, done.stdout + done.stderr


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_parameters_and_its_result(name):
    sections, signature = sections_of(name), inspect.signature(getattr(thermohd, name))
    assert names_in(sections.get("Parameters", "")) == signature.parameters.keys()
    assert "Returns" in sections or signature.return_annotation is None


@pytest.mark.parametrize("name", [name for name in CLASSES if name != "ThermoHDError"])
def test_a_class_documents_its_parameters_or_its_attributes(name):
    assert sections_of(name).keys() & {"Parameters", "Attributes"}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=needs_icarus if name == "verify" else ())
        for name in thermohd.__all__
    ],
)
def test_the_examples_run_as_they_stand_in_an_empty_folder(name, tmp_path, monkeypatch):
    assert ">>>" in sections_of(name).get("Examples", "")
    runner, report = doctest.DocTestRunner(verbose=False), io.StringIO()
    for number, test in enumerate(doctest.DocTestFinder().find(getattr(thermohd, name), globs={})):
        (folder := tmp_path / str(number)).mkdir()
        monkeypatch.chdir(folder)
        runner.run(test, out=report.write)
    assert runner.failures == 0, report.getvalue()
    assert runner.tries > runner.skips


def test_the_version_is_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert thermohd.__version__ == project["version"]
