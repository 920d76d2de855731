"""The circuits of the front ends. To add one, write a subclass of `FrontEndCircuit` and list it."""

from .base import FrontEndCircuit
from .framed.circuit import FramedCircuit

#: The circuit for each `kind` of front end.
FRONT_END_CIRCUITS: dict[str, type[FrontEndCircuit]] = {"framed": FramedCircuit}
