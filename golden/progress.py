"""One progress bar on standard error, for work that is slow enough to need one.

Stages of work may nest. The outermost stage owns the bar, and the stages inside it only change the
text beside it. Nothing is drawn unless standard error is a terminal.
"""

import sys
import threading
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

#: The bar appears once the outermost stage has taken this long.
DELAY_SECONDS = 1.0
REDRAW_SECONDS = 0.2
_BAR_COLUMNS = 20
_COUNTED_FORMAT = (
    f"{{desc}} [{{bar:{_BAR_COLUMNS}}}] " + "{n}/{total}, {elapsed}, {remaining} to go{postfix}"
)
_UNCOUNTED_FORMAT = "{desc} {elapsed}{postfix}"


@dataclass(eq=False)
class _Stage:
    """A piece of work that has `done` some of its `total` steps, if it can count them."""

    what: str
    total: int | None = None
    done: int = 0
    note: str = ""

    def text(self) -> str:
        """Return its name, with the share that is done or else its note."""
        if self.total:
            return f"{self.what} {100 * self.done // self.total} %"
        return f"{self.what} ({self.note})" if self.note else self.what

    def caption(self, frame: int) -> str:
        """Return the text before the bar. With no total, add a marker that moves with `frame`."""
        if self.total:
            return self.what
        marker = " " * (frame % (_BAR_COLUMNS - 2)) + "==="
        return f"{self.text()} [{marker:{_BAR_COLUMNS}}]"


#: The stages that are under way, outermost first. The drawing thread reads this list too, so it is
#: read through slices, which need no lock and cannot fail if a stage has just ended.
_stages: list[_Stage] = []


@contextmanager
def _showing(stage: _Stage) -> Iterator[None]:
    """Run a block as `stage`. An outermost stage gets a thread that keeps its bar up to date."""
    finished = threading.Event()
    drawing = threading.Thread(target=_draw, args=[stage, finished], daemon=True)
    _stages.append(stage)
    if _stages[0] is stage:
        drawing.start()
    try:
        yield
    finally:
        _stages.remove(stage)
        finished.set()
        if drawing.is_alive():
            drawing.join()


def _draw(stage: _Stage, finished: threading.Event) -> None:
    """Show the bar of `stage`, and the text of the stage inside it, until it has `finished`."""
    # With tqdm's own `delay`, a line printed in that time would leave a bar that is never erased.
    if finished.wait(DELAY_SECONDS):
        return
    from tqdm import tqdm

    with tqdm(
        desc=stage.caption(0),
        total=stage.total,
        bar_format=_COUNTED_FORMAT if stage.total else _UNCOUNTED_FORMAT,
        ascii=" =",
        mininterval=0,
        miniters=0,
        smoothing=0,
        leave=False,
        dynamic_ncols=True,
    ) as bar:
        bar.start_t -= DELAY_SECONDS
        for frame in count():
            if finished.wait(REDRAW_SECONDS):
                return
            bar.set_description_str(stage.caption(frame), refresh=False)
            # Deeper stages, such as each trial of a search, change too fast to be read.
            bar.set_postfix_str("".join(inner.text() for inner in _stages[1:2]), refresh=False)
            bar.update(stage.done - bar.n)


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def track[T](items: Iterable[T], what: str, total: int | None = None) -> Iterable[T]:
    """Iterate over `items` as a stage called `what`. Give their `total` if they have no length."""
    if total is None and isinstance(items, Sized):
        total = len(items)

    def counted() -> Iterator[T]:
        stage = _Stage(what, total)
        with _showing(stage):
            for item in items:
                yield item
                stage.done += 1

    return counted() if _on_terminal() else items


@contextmanager
def ticking(what: str) -> Iterator[None]:
    """Run a block as a stage called `what`, which cannot tell how far it has got."""
    if _on_terminal():
        with _showing(_Stage(what)):
            yield
    else:
        yield


def note(text: str) -> None:
    """Show `text` beside the name of the innermost stage, if it has no count of its own."""
    for innermost in _stages[-1:]:
        innermost.note = text


def print_above(text: str) -> None:
    """Print a line on standard error, above the bar if there is one."""
    if _stages:
        from tqdm import tqdm

        tqdm.write(text, file=sys.stderr)
    else:
        print(text, file=sys.stderr, flush=True)
