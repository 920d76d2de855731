"""The board's end of the link to a host: the physical links, packet framing and the protocol."""

from thermohd.rtl.spec.design import Design

from .interface import HostLink
from .uart import UartLink

#: Every host link, by name.
HOST_LINKS: dict[str, HostLink] = {link.name: link for link in (UartLink(),)}


def link_of(design: Design) -> HostLink:
    """Return the link over which `design` talks to a host. Every design uses the UART."""
    return HOST_LINKS[UartLink.name]
