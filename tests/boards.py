"""Virtual boards on a slow clock, and a serial line that corrupts bytes."""

import serial

from thermohd import Device
from thermohd.constraints import BOARDS
from thermohd.golden.model.model import decide
from thermohd.rtl.planner.plan import Plan
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.spec.protocol import decode_packet
from thermohd.sim.compiled.virtual_board import VirtualBoard

BOARD = BOARDS["ulx3s-25f"]


def slow_plan(design):
    """Return the plan of `design` at 16 MHz, where a byte on the link takes few cycles."""
    return Plan.of(design, BOARD).with_clock(16)


def virtual_device(design, model):
    """Return a `Device` on a virtual board of `design` that holds `model`."""
    device = Device(VirtualBoard(slow_plan(design), MemoryImage.of(model, design)), BOARD)
    assert device.attach(model)
    return device


def plug(monkeypatch, device):
    """Make every serial port lead to the virtual board of `device`, and keep that board open."""
    monkeypatch.setattr(device.port, "close", lambda: None)
    monkeypatch.setattr(serial, "Serial", lambda *_, **__: device.port)
    return device


def golden(model, inputs):
    """Return the golden model's classes, margins and unsure flags for `inputs`, as lists."""
    classes, margins = decide(model.distances(inputs))
    return classes.tolist(), margins.tolist(), (margins < model.unsure_below).tolist()


def replies_to(port, line):
    """Write the bytes `line` to a virtual board, and return the contents of each reply."""
    port.flush()
    port.timeout = 0.2
    port.write(line)
    return [decode_packet(body) for body in port.read(1 << 16).split(b"\x7e") if body]


class NoisyLine:
    """A serial port that corrupts the bytes in both directions, about once in `gap` bytes.

    `faults` counts the corruptions.
    """

    def __init__(self, port, rng, gap):
        self._port, self._rng, self.gap, self.faults = port, rng, gap, 0
        self.baudrate, self.close = port.baudrate, port.close
        self._received = b""

    @property
    def timeout(self):
        return self._port.timeout

    @timeout.setter
    def timeout(self, seconds):
        self._port.timeout = seconds

    def _corrupted(self, data):
        """Return `data` with random runs dropped, replaced, inserted, repeated or flipped."""
        rng, data = self._rng, bytearray(data)
        for _ in range(rng.binomial(len(data), 1 / self.gap)):
            at, size = rng.integers(max(len(data), 1)), rng.choice([1, 1, 1, 2, 5, 40])
            old = data[at : at + size]
            options = [
                b"",
                rng.bytes(size),
                rng.bytes(size) + old,
                old + old,
                bytes(byte ^ 1 << rng.integers(8) for byte in old),
                b"\x7e" + old[rng.integers(2) :],
                b"\x7d" + old[rng.integers(2) :],
            ]
            data[at : at + size] = new = options[rng.integers(len(options))]
            self.faults += new != old
        return bytes(data)

    def write(self, data):
        self._port.write(self._corrupted(data))

    @property
    def in_waiting(self):
        self._received += self._corrupted(self._port.read(self._port.in_waiting))
        return len(self._received)

    def read(self, size):
        while self.in_waiting < size and (more := self._port.read(16)):
            self._received += self._corrupted(more)
        data, self._received = self._received[:size], self._received[size:]
        return data
