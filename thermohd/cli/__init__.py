"""The command line. Each command passes its options to the Python function of the same name."""

import sys
from collections.abc import Sequence

from .parser import parse


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, by default this process's own, and return its exit status."""
    command, options = parse(sys.argv[1:] if argv is None else argv)
    # `--help` has exited by now, without the time that these imports take.
    from .execution import execute

    return execute(command, options)
