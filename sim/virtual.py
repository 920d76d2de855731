"""A board in the compiled simulator, behind the methods of a serial port."""

import ctypes

from thermohd.rtl.image import Image
from thermohd.rtl.plan import Plan
from thermohd.rtl.top import board_link

from . import compiler


class VirtualBoard:
    """The board's link and core, UART bits included, with `image` built in.

    Time passes only inside `write` and `read`; `timeout` is in the board's seconds.
    """

    def __init__(self, plan: Plan, image: Image) -> None:
        self.timeout: float | None = 1.0
        self._plan, self._heard = plan, bytearray()
        self._library = library = compiler.load(board_link(plan, image, portable=True), "link")
        handle, number, text = ctypes.c_void_p, ctypes.c_int64, ctypes.c_char_p
        library.power_on.argtypes, library.power_on.restype = [number], handle
        library.power_off.argtypes = [handle]
        library.exchange.argtypes = [handle, text, number, number, text]
        library.exchange.restype = number
        self._board = library.power_on(plan.divisor)

    def write(self, data: bytes, /) -> int:
        self._exchange(data, 0)
        return len(data)

    def read(self, size: int = 1, /) -> bytes:
        byte_cycles = 10 * self._plan.divisor
        for _ in range(int((self.timeout or 0) * self._plan.clock_mhz * 1e6) // byte_cycles):
            if len(self._heard) >= size:
                break
            self._exchange(b"", byte_cycles)
        data = bytes(self._heard[:size])
        del self._heard[:size]
        return data

    def close(self) -> None:
        self._library.power_off(self._board)
        self._board = None

    def _exchange(self, data: bytes, idle: int) -> None:
        if self._board is None:
            raise ValueError("the virtual board is closed")
        heard = ctypes.create_string_buffer(2 * len(data) + 4)
        count = self._library.exchange(self._board, data, len(data), idle, heard)
        self._heard += heard.raw[:count]
