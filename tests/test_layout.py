"""The rules of the source tree, which docs/guides/extending.md describes."""

import ast
import importlib.util
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.cases import ROOT

#: For each top-level folder, the others that it may import.
MAY_IMPORT = {
    "golden": set(),
    "constraints": set(),
    "rtl": {"golden", "constraints"},
    "sim": {"golden", "constraints", "rtl"},
    "thermohd": {"golden", "constraints", "rtl", "sim"},
}
#: The modules and packages in a folder. Each may import only those listed before it.
ORDER = {
    "constraints": "families board boards",
    "golden": "errors arrays atomic progress options prng butterfly tables inputs memory reference "
    "frontends encoders model train search studies estimator",
    "rtl": "lib vendor spec table_ram frontends encoders core link sensors planner top",
    "sim": "cache stimulus compiled cocotb",
    "thermohd": "reading_options signatures data storage readers alarms scoring flow host "
    "commands cli __main__",
    "thermohd/readers": "names cells request data_file source entry labels formats tabular layouts",
}
MOST_FILES = 17


def sources(folder):
    return sorted((ROOT / folder).rglob("*.py"))


def installed(path):
    """Return the place of a file or a folder in the installed package, as a tuple of names."""
    parts = path.relative_to(ROOT).parts
    return parts if parts[0] == "thermohd" else ("thermohd", *parts)


def imports(path):
    """Yield each name that the file imports from ThermoHD, as a tuple of its parts."""
    package = ".".join(installed(path.parent))
    for node in ast.walk(ast.parse(path.read_text())):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        yield from (tuple(name.split(".")) for name in names if name.split(".")[0] == "thermohd")


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_top_level_folder_imports_only_those_below_it(folder):
    used = {
        name[1] if name[1:] and name[1] in MAY_IMPORT else "thermohd"
        for path in sources(folder)
        for name in imports(path)
    }
    assert used - {folder} <= MAY_IMPORT[folder]


@pytest.mark.parametrize("folder", ORDER)
def test_the_packages_in_a_folder_import_only_earlier_ones(folder):
    order, prefix = ORDER[folder].split(), installed(ROOT / folder)
    places = {path: installed(path)[len(prefix)].removesuffix(".py") for path in sources(folder)}
    del places[ROOT / folder / "__init__.py"]
    assert set(places.values()) == set(order)
    upwards = [
        f"{path.relative_to(ROOT)} imports {'.'.join(name)}"
        for path, place in places.items()
        for name in imports(path)
        for later in order[order.index(place) + 1 :]
        if name[: len(prefix) + 1] == (*prefix, later)
    ]
    assert upwards == []


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_no_folder_is_crowded(folder):
    packages = {path.parent for path in sources(folder)}
    counts = {package: len([*package.glob("[!_]*.py")]) for package in packages}
    assert {package: n for package, n in counts.items() if n > MOST_FILES} == {}


def test_the_wheel_holds_one_whole_package(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build")
    )
    command = ["pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "-w", tmp_path, source]
    subprocess.run([sys.executable, "-m", *command], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    expected = {
        "/".join(installed(path))
        for folder in MAY_IMPORT
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and path.parent.name != "__pycache__"
    }
    assert names == expected
