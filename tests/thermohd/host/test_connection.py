"""The keywords of `connect`, and how it chooses what opens a port."""

import pytest

import thermohd
from tests.boards import BOARD, golden, slow_plan
from tests.cases import geometry, random_inputs, random_model
from thermohd import ThermoHDError
from thermohd.host.connection import PORT_OPENERS
from thermohd.host.transport import Transport
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.sim.compiled.virtual_board import VirtualBoard


def test_a_misspelt_keyword_is_refused_with_a_suggestion():
    with pytest.raises(TypeError, match="Did you mean 'learn'"):
        thermohd.connect("virtual", board=BOARD, lern=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name the board with --board"),
        ({"board": BOARD}, "a virtual board needs a build"),
        ({"board": BOARD, "standalone": "i2c"}, "bus must be one of uart, spi, not 'i2c'"),
        ({"board": BOARD, "spare": -1}, "the number of spare slots"),
    ],
)
def test_a_missing_or_invalid_option_is_refused(options, message):
    with pytest.raises(ThermoHDError, match=message):
        thermohd.connect("virtual", **options)


class DirectTransport(Transport):
    """A transport that is no serial port, in front of a virtual board."""

    def __init__(self, board):
        self._board = board

    def send(self, data):
        self._board.write(data)

    def receive(self, seconds):
        return self._board.read(1 if seconds else self._board.in_waiting)

    def reply_seconds(self, exchange_bytes):
        return 1

    def close(self):
        self._board.close()


def test_a_registered_prefix_opens_a_port_with_its_own_transport(rng, monkeypatch):
    design = Design(geometry(features=3, dim=8), Folding(input_lanes=1, steps=1, lanes=1))
    model, inputs = random_model(rng, design.geometry), random_inputs(rng, 10, 3)
    virtual = VirtualBoard(slow_plan(design), MemoryImage.of(model, design))
    monkeypatch.setitem(PORT_OPENERS, "direct:", lambda name, board: DirectTransport(virtual))
    with thermohd.connect("direct:0", board=BOARD) as device:
        assert device.attach(model)
        assert device.classify(inputs).margins.tolist() == golden(model, inputs)[1]
    assert not virtual.is_open
