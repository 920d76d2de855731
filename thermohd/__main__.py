"""Lets `python -m thermohd` run the command line."""

from .cli import main

raise SystemExit(main())
