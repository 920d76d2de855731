"""Sharing out a command's keyword options among the classes that define them."""

from dataclasses import fields
from typing import Any


def taken(options: dict[str, Any], owner: Any) -> dict[str, Any]:
    """Those of `options` that are fields of the dataclass `owner`, which it takes out."""
    return {f.name: options.pop(f.name) for f in fields(owner) if f.name in options}
