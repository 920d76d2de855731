"""Progress bars on standard error, for work that is slow enough to need one."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


def track[T](items: Iterable[T], what: str, total: int | None = None) -> Iterable[T]:
    """Iterate `items`, with a bar once that has taken a second on a terminal."""
    return tqdm(items, what, total, leave=False, delay=1, disable=None)


@contextmanager
def ticking(what: str) -> Iterator[None]:
    """Show the time taken by a block that cannot tell how far it has got."""
    finished = threading.Event()

    def tick() -> None:
        with tqdm(desc=what, bar_format="{desc}: {elapsed}", leave=False, disable=None) as bar:
            while not finished.wait(1):
                bar.refresh()

    thread = threading.Thread(target=tick)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
