"""Parses a command line. Only the parser of the command that it names is built."""

import argparse
from collections.abc import Sequence
from typing import Any

import thermohd

from .arguments import Arguments
from .commands import COMMANDS

_DESCRIPTION = (
    "From labelled data to a verified FPGA accelerator for a hyperdimensional\nclassifier."
)


def parse(argv: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """Return the command's name, and the arguments that were given, by their Python names.

    Like any argparse parser, this exits after `--help`, `--version` or a mistake.
    """
    if not argv or argv[0] not in COMMANDS:
        root = _root_parser()
        root.parse_args(argv[:1])
        root.error("the command has to come first")
    return argv[0], vars(command_parser(argv[0]).parse_args(argv[1:]))


def command_parser(name: str) -> argparse.ArgumentParser:
    """Build the parser of the command `name`."""
    command = COMMANDS[name]
    parser = argparse.ArgumentParser(
        prog=f"thermohd {name}",
        description=f"{command.summary}\n\nexample:\n  {command.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        # An option that is left out is not passed on, so the function's own default applies.
        argument_default=argparse.SUPPRESS,
        add_help=False,
    )
    arguments = Arguments(parser)
    command.add_arguments(arguments)
    arguments.general()
    parser.usage = " ".join(["%(prog)s", *arguments.required, "[options]"])
    return parser


def _root_parser() -> argparse.ArgumentParser:
    """Build the parser that lists the commands, prints the version, or refuses a wrong command."""
    lines, subject = [_DESCRIPTION], None
    for name, command in COMMANDS.items():
        if command.subject != subject:
            subject = command.subject
            lines.append(f"\n{subject}:")
        lines.append(f"  {name:10}{command.summary}")
    parser = argparse.ArgumentParser(
        prog="thermohd",
        usage="%(prog)s COMMAND [options]",
        description="\n".join(lines),
        epilog="Start with `thermohd demo`. For an example, see `thermohd COMMAND --help`.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
        suggest_on_error=True,
    )
    parser.add_argument("command", metavar="COMMAND", choices=COMMANDS, help=argparse.SUPPRESS)
    parser.add_argument("-h", "--help", action="help", help="Print this help.")
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="Print the version.")
    return parser


class _PrintVersion(argparse.Action):
    """Looks the version up only when it is asked for, because that is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"thermohd {thermohd.__version__}")
        parser.exit()
