"""Fill the generated blocks of the manual from the code: python docs/reference/generate.py

A page marks a block with the two lines below. NAME is a key of `BLOCKS`, whose function returns the
Markdown that goes between them.

    <!-- generated: NAME -->
    <!-- end generated -->
"""

import inspect
import re
import textwrap
from annotationlib import Format
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import thermohd
from thermohd.golden.options import OPTIONS, OptionValues, flag
from thermohd.reading_options import Reading
from thermohd.rtl.spec.register_docs import address_map_markdown

DOCS = Path(__file__).resolve().parents[1]
WIDTH = 100
NO_BREAK = "\N{NO-BREAK SPACE}"

#: The keywords that many functions take. The page lists each group once, under this heading.
OPTION_GROUPS = {"reading options": Reading, "training options": OptionValues}
#: A parameter that this many docstrings describe in the same words is also listed only once.
LEAST_SHARED = 3
#: The sections of a numpydoc docstring that list entries. The other sections are prose.
LIST_SECTIONS = ("Parameters", "Other Parameters", "Attributes", "Returns", "Yields", "Raises")
OMITTED_SECTIONS = ("Examples", "See Also")


class Entry(NamedTuple):
    """One item of a numpydoc list, such as `dim : int` with the text that is indented under it."""

    name: str
    kind: str
    text: str


def sections(documented: Any) -> dict[str, str]:
    """Split a numpydoc docstring by its headings. The text before the first one has the key ""."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,} *$", inspect.getdoc(documented) or "", flags=re.M)
    titles, bodies = ["", *parts[1::2]], parts[::2]
    return {title: body.strip("\n") for title, body in zip(titles, bodies, strict=True)}


def entries(section: str) -> Iterator[Entry]:
    """Yield the items of a section that is a list."""
    for item in re.split(r"\n(?=\S)", section):
        first_line, _, text = item.partition("\n")
        name, _, kind = first_line.partition(" : ")
        if name:
            yield Entry(name.strip(), kind.strip(), " ".join(text.split()))


def signature_of(function: Any) -> inspect.Signature | None:
    """Return the signature, or None for a class that has none, such as an exception."""
    try:
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    except ValueError:
        return None


def groups_in(signature: inspect.Signature | None) -> dict[str, list[str]]:
    """Return the keywords of each option group that a signature takes, by the group's title.

    A signature counts as taking a group if it lacks at most one keyword, which the title names.
    """
    parameters = signature.parameters if signature else {}
    taken = {}
    for title, group in OPTION_GROUPS.items():
        names = [field.name for field in fields(group)]
        missing = [name for name in names if name not in parameters]
        if len(missing) <= 1:
            full_title = " except ".join([title, *missing])
            taken[full_title] = [name for name in names if name in parameters]
    return taken


def grouped_keywords(function: Any) -> set[str]:
    """Return the keywords of a function that belong to the option groups that it takes."""
    return {name for names in groups_in(signature_of(function)).values() for name in names}


def call(name: str, function: Any) -> str:
    """Spell a call with its defaults and no types, with one placeholder for each option group."""
    if (signature := signature_of(function)) is None:
        return name
    hidden = {"self", *grouped_keywords(function)}
    shown = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name not in hidden
    ]
    arguments = str(inspect.Signature(shown))[1:-1].replace("<factory>", "...")
    placeholders = [f"<{title}>" for title in groups_in(signature)]
    return f"{name}({', '.join(filter(None, [arguments, *placeholders]))})"


def members(cls: type) -> Iterator[tuple[str, Any]]:
    """Yield the public methods and properties that ThermoHD itself defines for a class."""
    kinds = (property, cached_property, classmethod, staticmethod)
    found = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("thermohd"):
            found |= vars(base)
    for name, member in found.items():
        if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, kinds)):
            yield name, getattr(cls, name)


def wrapped(text: str, first_indent: str = "", indent: str = "") -> str:
    """Fill one paragraph to the width of the page, and keep each <placeholder> on one line."""
    glued = re.sub(r"<[\w ]+>", lambda match: match[0].replace(" ", NO_BREAK), text)
    return textwrap.fill(
        glued,
        WIDTH,
        initial_indent=first_indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    ).replace(NO_BREAK, " ")


def bullet(entry: Entry, prefix: str = "", indent: str = "") -> str:
    """Format an entry as an item of a Markdown list."""
    kind = f" ({entry.kind})" if entry.kind else ""
    text = f": {entry.text}" if entry.text else ""
    return wrapped(f"{prefix}`{entry.name}`{kind}{text}", f"{indent}- ", f"{indent}  ")


def bullets(documented: Any, shared: Collection[Entry], indent: str = "") -> list[str]:
    """List a docstring's parameters and results, without those that the page lists once."""
    grouped = grouped_keywords(documented) if callable(documented) else set()
    items = []
    for title, body in sections(documented).items():
        if title not in LIST_SECTIONS:
            continue
        for entry in entries(body):
            if not title.endswith("Parameters"):
                prefix = "Attribute " if title == "Attributes" else f"{title} "
                items.append(bullet(entry, prefix, indent))
            elif entry not in shared and entry.name not in grouped:
                items.append(bullet(entry, indent=indent))
    return items


def result_fields(function: Any) -> list[str]:
    """Return the fields of a function's result, if it is a dataclass with no section of its own."""
    signature = signature_of(function)
    result = signature.return_annotation if signature else None
    if not is_dataclass(result) or result.__name__ in thermohd.__all__:
        return []
    return [field.name for field in fields(result) if not field.name.startswith("_")]


def describe(name: str, public: Any, shared: Collection[Entry] = ()) -> Iterator[str]:
    """Yield the paragraphs of the section on one public function or class."""
    yield f"### {name}"
    yield f"```text\n{wrapped(call(name, public), indent='    ')}\n```"
    for title, body in sections(public).items():
        if title not in LIST_SECTIONS + OMITTED_SECTIONS:
            yield body
    yield "\n".join(bullets(public, shared))
    if inspect.isclass(public):
        for member_name, member in members(public):
            heading = call(member_name, member) if callable(member) else member_name
            yield wrapped(f"**`{name}.{heading}`** {' '.join(sections(member)[''].split())}")
            yield "\n".join(bullets(member, shared))
    elif names := result_fields(public):
        yield wrapped(f"The result has the fields {', '.join(f'`{n}`' for n in names)}.")


def shared_parameters(functions: Iterable[Any]) -> list[Entry]:
    """Return the parameters that many functions describe alike, apart from the option groups.

    A name gets only its commonest description, so that the list is not ambiguous.
    """
    counts = Counter(
        entry
        for function in functions
        for entry in entries(sections(function).get("Parameters", ""))
        if entry.name not in grouped_keywords(function)
    )
    shared, listed = [], set()
    for entry, count in counts.most_common():
        names = set(entry.name.split(", "))
        if count >= LEAST_SHARED and not names & listed:
            shared.append(entry)
            listed |= names
    return sorted(shared)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Format a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in escaped)


def option_group(title: str, group: type) -> Iterator[str]:
    """Yield the paragraphs of the section on one group of keywords."""
    yield f"## {title.capitalize()}"
    anchor = title.replace(" ", "-")
    yield wrapped(
        f"`<{title}>` in a signature stands for these keywords, which are the "
        f"[{title} of the command line](command-line.md#{anchor})."
    )
    rows = []
    for field in fields(group):
        kind = inspect.formatannotation(field.type).replace("collections.abc.", "")
        option = field.metadata.get("option")
        meaning = option.help if option else f"See `{flag(field.name)}`."
        rows.append([f"`{field.name}`", f"`{kind}`", f"`{field.default!r}`", meaning])
    yield table(["keyword", "type", "default", "meaning"], rows)


def python_reference() -> str:
    """Describe every name in `thermohd.__all__`."""
    public = {name: getattr(thermohd, name) for name in sorted(thermohd.__all__, key=str.lower)}
    classes = {name: each for name, each in public.items() if inspect.isclass(each)}
    functions = {name: each for name, each in public.items() if name not in classes}
    chapters = {"Functions": functions, "Classes": classes}
    shared = shared_parameters(functions.values())

    paragraphs = [
        wrapped(f"**{title}:** {', '.join(f'[{name}](#{name.lower()})' for name in names)}.")
        for title, names in chapters.items()
    ]
    if shared:
        paragraphs.append("## Shared parameters")
        paragraphs.append("These parameters have this meaning unless a function says otherwise.")
        paragraphs.append("\n".join(map(bullet, shared)))
    for title, names in chapters.items():
        paragraphs.append(f"## {title}")
        for name, each in names.items():
            paragraphs += describe(name, each, shared)
    for title, group in OPTION_GROUPS.items():
        paragraphs += option_group(title, group)
    return "\n\n".join(filter(None, paragraphs))


def training_options() -> str:
    """Tabulate the training options as the command line spells them, grouped by subject."""
    subjects = list(dict.fromkeys(option.subject for option in OPTIONS.values()))
    rows = []
    for name, option in sorted(OPTIONS.items(), key=lambda item: subjects.index(item[1].subject)):
        values = [option.placeholder] if isinstance(option.placeholder, str) else option.placeholder
        rows.append([f"`{' '.join([flag(name), *values])}`", option.subject, option.help])
    return table(["option", "subject", "meaning"], rows)


BLOCKS: dict[str, Callable[[], str]] = {
    "address-map": lambda: address_map_markdown().rstrip(),
    "python": python_reference,
    "training-options": training_options,
}

_START, _END = "<!-- generated: ", "<!-- end generated -->"
_BLOCK = re.compile(rf"^({_START}(\S+) -->)\n(?:(?!{_START}).*\n)*?{_END}$", re.M)


def filled(page: str) -> str:
    """Return the text of a page with each of its marked blocks generated afresh."""

    def block(match: re.Match[str]) -> str:
        start, name = match.groups()
        if name not in BLOCKS:
            raise ValueError(f"there is no block {name!r}: the blocks are {', '.join(BLOCKS)}")
        return f"{start}\n\n{BLOCKS[name]()}\n\n{_END}"

    text, count = _BLOCK.subn(block, page)
    if count != len(re.findall(f"^{_START}", page, re.M)):
        raise ValueError(f"a generated block lacks its last line, {_END}")
    return text


def main() -> None:
    """Rewrite each page of the manual whose generated blocks are out of date."""
    for path in sorted(DOCS.rglob("*.md")):
        old = path.read_text(encoding="utf-8")
        if (new := filled(old)) != old:
            path.write_text(new, encoding="utf-8", newline="\n")
            print(f"Updated {path.relative_to(DOCS.parent)}")


if __name__ == "__main__":
    main()
