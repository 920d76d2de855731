"""Progress bars on standard error, for work that is slow enough to need one."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def track(items: Iterable[T], what: str, total: int | None = None) -> Iterable[T]:
    """Iterate `items`, with a bar once that has taken a second on a terminal."""
    return tqdm(items, what, total, leave=False, delay=1, disable=None)
