"""The error for a problem that the user can put right, and the checks that raise it."""

from collections.abc import Collection


class ThermoHDError(ValueError):
    """Bad input, an impossible setting or a missing tool. The message says what to change.

    Examples
    --------
    >>> import thermohd
    >>> try:
    ...     thermohd.Options(dim=0)
    ... except thermohd.ThermoHDError as error:
    ...     print(error)
    dim must be a whole number from 1 to 65536, not 0
    """


def require_range(name: str, value: int, low: int, high: int) -> None:
    """Refuse anything but a whole number from `low` to `high`."""
    if type(value) is not int or not low <= value <= high:
        raise ThermoHDError(f"{name} must be a whole number from {low} to {high}, not {value!r}")


def require_positive(name: str, value: float) -> None:
    """Refuse anything but a finite number above zero."""
    if not 0 < value < float("inf"):
        raise ThermoHDError(f"{name} must be a finite number above 0, not {value!r}")


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse anything but one of `choices`."""
    if value not in choices:
        raise ThermoHDError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")
