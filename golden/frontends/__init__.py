"""The front ends, which turn a long signal or a large image into a few features for an encoder.

To add one, write a subclass of `FrontEnd` and list it here.
"""

from .base import FrontEnd
from .framed import Framed

#: Every front end by its `kind`, in the order in which the search tries them.
FRONT_ENDS: dict[str, type[FrontEnd]] = {front_end.kind: front_end for front_end in (Framed,)}


def framings() -> dict[str, type[FrontEnd]]:
    """Return the front end that each value of `--framing` selects."""
    return {name: front_end for front_end in FRONT_ENDS.values() for name in front_end.names}
