"""One progress bar on standard error, for work that is slow enough to need one.

Stages of work may nest. The outermost stage owns the bar, and the stages inside it only change the
text beside it. Nothing is drawn unless standard error is a terminal.
"""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

#: The bar appears once the outermost stage has taken this long.
DELAY_SECONDS = 1.0
REDRAW_SECONDS = 0.2
_BAR_COLUMNS = 20


@dataclass(eq=False)
class _Stage:
    """A piece of work that has `done` some of its `total` steps, if it can count them."""

    what: str
    total: int | None = None
    done: int = 0
    note: str = ""
    started: float = field(default_factory=time.monotonic)

    def text(self) -> str:
        if self.total:
            return f"{self.what} {100 * self.done // self.total} %"
        return f"{self.what} ({self.note})" if self.note else self.what


class _Display:
    """The stages that are under way, outermost first, and the terminal line that shows them."""

    def __init__(self) -> None:
        self.stages: list[_Stage] = []
        self.lock = threading.RLock()
        self._finished = threading.Event()
        self._columns_drawn = 0

    @contextmanager
    def showing(self, stage: _Stage) -> Iterator[None]:
        with self.lock:
            if not self.stages:
                self._finished = threading.Event()
                threading.Thread(target=self._redraw, args=[self._finished], daemon=True).start()
            self.stages.append(stage)
        try:
            yield
        finally:
            with self.lock:
                self.stages.remove(stage)
                if not self.stages:
                    self._finished.set()
                    self.erase()

    def erase(self) -> None:
        if self._columns_drawn:
            print("\r" + " " * self._columns_drawn, end="\r", file=sys.stderr, flush=True)
            self._columns_drawn = 0

    def _redraw(self, finished: threading.Event) -> None:
        finished.wait(DELAY_SECONDS)
        while True:
            with self.lock:
                if finished.is_set():
                    return
                # A line that wrapped could not be drawn over.
                line = _line(*self.stages).ljust(self._columns_drawn)[: _terminal_columns() - 1]
                print("\r" + line, end="", file=sys.stderr, flush=True)
                self._columns_drawn = len(line)
            finished.wait(REDRAW_SECONDS)


_display = _Display()


def _line(outermost: _Stage, *inner: _Stage) -> str:
    """Return the outermost stage's bar and time, and then the text of the stage inside it."""
    from tqdm import tqdm

    seconds = time.monotonic() - outermost.started
    if outermost.total:
        bar = f"{{bar:{_BAR_COLUMNS}}}"
        line = tqdm.format_meter(
            outermost.done,
            outermost.total,
            seconds,
            prefix=outermost.what,
            ascii=" =",
            bar_format="{desc} [" + bar + "] {n}/{total}, {elapsed}, {remaining} to go",
        )
    else:  # With no end in sight, a marker crosses the bar again and again.
        place = int(seconds / REDRAW_SECONDS) % (_BAR_COLUMNS - 2)
        bar = (" " * place + "===").ljust(_BAR_COLUMNS)
        line = f"{outermost.text()} [{bar}] {tqdm.format_interval(seconds)}"
    # Deeper stages, such as each trial of a search, change too fast to be read.
    return f"{line}, {inner[0].text()}" if inner else line


def _terminal_columns() -> int:
    with suppress(OSError, ValueError):
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    return 80


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def track[T](items: Iterable[T], what: str, total: int | None = None) -> Iterable[T]:
    """Iterate over `items` as a stage called `what`. Give their `total` if they have no length."""
    if total is None and isinstance(items, Sized):
        total = len(items)

    def counted() -> Iterator[T]:
        stage = _Stage(what, total)
        with _display.showing(stage):
            for item in items:
                yield item
                stage.done += 1

    return counted() if _on_terminal() else items


@contextmanager
def ticking(what: str) -> Iterator[None]:
    """Run a block as a stage called `what`, which cannot tell how far it has got."""
    if _on_terminal():
        with _display.showing(_Stage(what)):
            yield
    else:
        yield


def note(text: str) -> None:
    """Show `text` beside the name of the innermost stage, if it has no count of its own."""
    with _display.lock:
        if _display.stages:
            _display.stages[-1].note = text


@contextmanager
def hidden() -> Iterator[None]:
    """Take the bar off the terminal during a block, so that the block can print whole lines."""
    with _display.lock:
        _display.erase()
        yield
