"""Shows the options that a function takes as `**options` to `help()` and `inspect.signature`."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import fields
from typing import get_args

from thermohd.golden.options import OptionKeywords, OptionValues, SweepKeywords

from .reading_options import Reading, ReadingKeywords

_FIELDS = {field.name: field for table in (Reading, OptionValues) for field in fields(table)}
_RETURNS = "\n\nReturns\n-------\n"


class ReadingAndTrainingKeywords(OptionKeywords, ReadingKeywords):
    """The keywords that `train` and `tune` take from the two tables of options."""


class ReadingAndSweepKeywords(SweepKeywords, ReadingKeywords):
    """The keywords that `sweep` takes from the two tables of options."""


def spell_out_options[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a function that ends in `**options: Unpack[SomeTypedDict]`.

    Editors and type checkers read the keywords from the TypedDict. This decorator does the same at
    run time: each keyword joins the signature and the docstring's Parameters, with its default and
    its help from the tables of options, and an unknown keyword raises TypeError before any work.
    """
    signature = inspect.signature(function)
    *named, options = signature.parameters.values()
    (keywords,) = get_args(options.annotation)
    added = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=_FIELDS[name].default, annotation=kind
        )
        for name, kind in keywords.__annotations__.items()
    ]
    signature = signature.replace(parameters=[*named, *added])

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        for name in kwargs:
            if name not in signature.parameters:
                raise _unknown_keyword(function.__name__, name, list(signature.parameters))
        return function(*args, **kwargs)

    checked.__signature__ = signature  # type: ignore[attr-defined]
    if function.__doc__:  # Python's -OO removes docstrings.
        entries = "".join(f"\n{_docstring_entry(parameter)}" for parameter in added)
        checked.__doc__ = inspect.cleandoc(function.__doc__).replace(_RETURNS, entries + _RETURNS)
    return checked


def _docstring_entry(parameter: inspect.Parameter) -> str:
    kind = inspect.formatannotation(parameter.annotation).replace("collections.abc.", "")
    text = _FIELDS[parameter.name].metadata["option"].help
    return f"{parameter.name} : {kind}\n{textwrap.indent(textwrap.fill(text, 92), '    ')}"


def _unknown_keyword(function: str, name: str, known: list[str]) -> TypeError:
    """Return the error that Python itself raises for a keyword that is not in a signature."""
    from difflib import get_close_matches

    message = f"{function}() got an unexpected keyword argument {name!r}"
    if nearest := get_close_matches(name, known, n=1):
        message += f". Did you mean {nearest[0]!r}?"
    return TypeError(message)
