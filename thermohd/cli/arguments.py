"""The arguments that several commands share, and the headings under which `--help` lists them.

The tables of options and the boards are imported only by the commands that use them.
"""

import argparse
from collections.abc import Collection
from typing import Any, get_args

#: The headings of `--help`, beside those in the tables of options.
FILES = "input and output"
BOARD = "board"
CIRCUIT = "circuit"
ALARMS = "alarms"
GENERAL = "general"


class Arguments:
    """Adds arguments to one command's parser. Headings appear in the order of their first use.

    Attributes
    ----------
    required
        The arguments that have to be given, as the usage line shows them.
    """

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._parser = parser
        self._groups: dict[str, Any] = {}
        self.required: list[str] = []

    def add(self, heading: str, flags: str, placeholder: Any, text: str, **settings: Any) -> None:
        """Add an argument that takes a value. The `settings` are those of `add_argument`."""
        names = flags.split()
        self._group(heading).add_argument(
            *names, metavar=placeholder, help=text.replace("%", "%%"), **settings
        )
        if not flags.startswith("-"):
            self.required.append(placeholder)
        elif settings.get("required"):
            self.required.append(f"{names[0]} {placeholder}")

    def switch(self, heading: str, flag: str, text: str) -> None:
        """Add an option that takes no value."""
        self._group(heading).add_argument(flag, action="store_true", help=text)

    def _group(self, heading: str) -> Any:
        if heading not in self._groups:
            self._groups[heading] = self._parser.add_argument_group(heading)
        return self._groups[heading]

    def model(self, text: str = "A model file, such as train writes.") -> None:
        """Add the positional MODEL."""
        self.add(FILES, "model", "MODEL", text)

    def data(self, remark: str = "") -> None:
        """Add the positional DATA. `reading_options` adds the options that go with it."""
        text = "A table, a file of arrays, or a folder or zip file of images, recordings or text."
        self.add(FILES, "data", "DATA", f"{text} {remark}")

    def output(self, placeholder: str, text: str, *, required: bool = True) -> None:
        """Add `--output` and `--force`."""
        self.add(FILES, "-o --output", placeholder, text, required=required)
        self.force()

    def force(self) -> None:
        """Add `--force`, for a command that writes files."""
        text = "Replace an existing file even if it is an input, read-only or of another kind."
        self.switch(FILES, "--force", text)

    def limit(self, remark: str = "") -> None:
        """Add `--limit`."""
        self.add(FILES, "--limit", "N", f"Use only the first N samples. {remark}", type=int)

    def board(self, remark: str = "", *, required: bool = False) -> None:
        """Add `--board`. The `remark` gives its effect on this command, or its default."""
        from thermohd.constraints import BOARDS

        text = f"The board: {', '.join(BOARDS)}, or the .toml file of your own. {remark}"
        self.add(BOARD, "--board", "B", text, required=required)

    def port(self, remark: str = "", *, required: bool = True) -> None:
        """Add the options that reach a board: `--port`, and `--board` or `--build`."""
        text = "The board's serial port, or virtual for a simulated board."
        self.add(BOARD, "--port", "PORT", text, required=required)
        self.board(remark)
        text = "In place of --board: the folder of the build that the board is running."
        self.add(BOARD, "--build", "DIR", text)

    def circuit(self, *, standalone: bool = True) -> None:
        """Add the options that shape a circuit, which are the fields of `Target`."""
        self.switch(CIRCUIT, "--learn", "Add the learner, so that the chip can go on learning.")
        text = "The number of empty class slots, for classes that come later. The default is 0."
        self.add(CIRCUIT, "--spare", "N", text, type=int)
        if standalone:
            text = "Classify the raw rows that a sensor sends over uart or spi, with no computer."
            self.add(CIRCUIT, "--standalone", "BUS", text)

    def alarms(self) -> None:
        """Add the options that say which classes raise a stand-alone board's alarm."""
        text = (
            "A class that raises no alarm. Repeat the option for each one. The default is any "
            "class with a name such as ok or healthy."
        )
        self.add(ALARMS, "--normal", "LABEL", text, action="append")
        text = "In place of --normal: a class that raises the alarm. Repeat the option for each."
        self.add(ALARMS, "--alarm", "LABEL", text, action="append")

    def watts(self, heading: str) -> None:
        """Add `--watts`."""
        text = (
            "The power that a busy processor core draws, for estimating energy where it cannot be "
            "measured. The default is 10."
        )
        self.add(heading, "--watts", "W", text, type=float)

    def reading_options(self) -> None:
        """Add the table of reading options."""
        from thermohd.reading_options import Reading

        self._add_table(Reading)

    def training_options(self, only: Collection[str] = (), *, several: bool = False) -> None:
        """Add the table of training options, or `only` some. Each may take `several` values."""
        from thermohd.golden.options import OptionValues

        self._add_table(OptionValues, only, several=several)

    def _add_table(self, table: Any, only: Collection[str] = (), *, several: bool = False) -> None:
        from dataclasses import fields

        from thermohd.golden.options import flag

        for field in fields(table):
            if only and field.name not in only:
                continue
            row = field.metadata["option"]
            text = row.help
            settings: dict[str, Any] = {"type": _value_type(field.type)}
            if isinstance(row.placeholder, tuple):
                settings["nargs"] = len(row.placeholder)
            elif field.default == ():
                settings["action"] = "append"
                text += " Repeat the option for each one."
            elif several:
                settings["nargs"] = "+"
            self.add(row.subject, flag(field.name), row.placeholder, text, **settings)

    def general(self) -> None:
        """Add the options that every command has."""
        self.switch(GENERAL, "--json", "Print the result as one JSON object.")
        self.switch(GENERAL, "--verbose", "Also print details, such as each trial of a search.")
        self._group(GENERAL).add_argument("-h", "--help", action="help", help="Print this help.")


def _value_type(annotation: Any) -> Any:
    """Return the type of one value of an option, such as `int` for `Sequence[int] | None`."""
    while inner := get_args(annotation):
        annotation = inner[0]
    return annotation
