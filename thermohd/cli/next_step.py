"""Suggests the command line to run after a command has succeeded."""

import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

_CIRCUIT = ("board", "learn", "spare", "standalone")
_DEFAULT_BOARD = "icebreaker"


def next_step(command: str, arguments: Mapping[str, Any], result: Mapping[str, Any]) -> str | None:
    """Return the command line that naturally follows, quoted for a shell, or None if none does.

    `arguments` are those that `command` was given, and `result` holds the fields that it printed.
    The words PORT and LABEL stand for values that only the user knows.
    """
    words = None if result.get("mismatches") else _next_words(command, arguments, result)
    if not words:
        return None
    if os.name == "nt":
        from subprocess import list2cmdline

        return list2cmdline(["thermohd", *words])
    return shlex.join(["thermohd", *words])


def _next_words(command: str, given: Mapping[str, Any], result: Mapping[str, Any]) -> list[str]:
    match command:
        case "doctor":
            return ["demo"]
        case "demo":
            files = _path(result["model"]), _path(result["data"])
            folder = _path(result["bitstream"].parent)
            return ["run", *files, "--build", folder, "--port", "virtual"]
        case "inspect" if result["classes"]:
            from thermohd.reading_options import READING_OPTIONS

            reading = _repeat(given, READING_OPTIONS)
            return ["train", _path(given["data"]), *reading, "-o", "model.thd"]
        case "train" if "like" in given and Path(given["like"]).is_dir():
            folder = _path(given["like"])
            return ["upload", _path(given["output"]), "--build", folder, "--port", "PORT"]
        case "train" | "tune" if "board" in given:
            needs_rule = "standalone" in given and not result["has_alarm_rule"]
            rule = ["--normal", "LABEL"] if needs_rule else []
            return [*_build(given["output"], given), *rule]
        case "train" | "tune" | "convert":
            circuit = _repeat({"board": _DEFAULT_BOARD, **given}, _CIRCUIT)
            return ["estimate", _path(given["output"]), *circuit]
        case "estimate" | "simulate" | "verify" if result.get("fits", True):
            return _build(given["model"], given)
        case "build":
            return ["flash", _path(given["output"])]
        case "flash":
            return ["status", "--build", _path(given["build"]), "--port", "PORT"]
        case "upload" if given["port"] != "virtual":  # A virtual board ends with its command.
            return ["status", *_repeat(given, ("board", "build", "port"))]
    return []


def _build(model: str, given: Mapping[str, Any]) -> list[str]:
    return ["build", _path(model), *_repeat(given, _CIRCUIT), "-o", "bitstream"]


def _path(path: str | Path) -> str:
    """Spell a path so that it cannot be taken for an option."""
    text = str(path)
    return f"./{text}" if text.startswith("-") else text


def _repeat(given: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """Return the words that give the options `names` again, with the values that they had."""
    from thermohd.golden.options import flag

    words = []
    for name in names:
        match given.get(name):
            case None:
                pass
            case True:
                words.append(flag(name))
            case [int(), *_] as numbers:
                words += [flag(name), *map(str, numbers)]
            case value:
                for each in map(str, value if isinstance(value, list) else [value]):
                    # A value that starts with a dash would be taken for another option.
                    words += [f"{flag(name)}={each}"] if each[:1] == "-" else [flag(name), each]
    return words
