"""A stand-alone board's alarm pin, through uploads, lessons and downloads."""

from dataclasses import replace

import numpy as np
import pytest

import thermohd
from tests.boards import BOARD, plug, slow_plan
from tests.cases import with_extras, with_spares
from thermohd import Device, ThermoHDError
from thermohd.golden.model.sensor import Sensor
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.memory_image import MemoryImage
from thermohd.rtl.spec.registers import Register
from thermohd.sim.compiled.virtual_board import VirtualBoard

WHERE = {"board": BOARD, "port": "x"}
LABELS = np.array(["a", "b", "new"])
#: A typical row of each class, and many rows near those.
TYPICAL = 1000 * np.eye(3)
Y = np.arange(300) % 3
X = np.rint(TYPICAL[Y] + np.random.default_rng(0).normal(0, 60, (300, 3)))


@pytest.fixture(scope="module")
def model():
    """A model of the first two classes, whose names give no alarm rule."""
    options = {"dim": 128, "basis": "hadamard", "points": 2, "sigma": 1.0, "standalone": "spi"}
    # The third channel varies a little more here, so that the third class is within its range.
    x = X[Y < 2] * [1, 1, 4]
    return thermohd.train((x, LABELS[Y[Y < 2]]), **options).model


@pytest.fixture
def board(model, monkeypatch):
    """Plugs in a board as `build --normal a --learn --spare 1` makes it, or as 0.3.0 did."""

    def board(spare_alarms=True):
        design = with_spares(Design(model.geometry, Folding(input_lanes=1, steps=1, lanes=2)), 1)
        design = with_extras(design, learn=True, sensor=Sensor.of(model, "spi"))
        image = MemoryImage.of(replace(model, alarms=("b",)), design)
        if not spare_alarms:
            image = replace(image, registers=image.registers | {Register.ALARMS: 0b010})
        return plug(monkeypatch, Device(VirtualBoard(slow_plan(design), image), BOARD))

    return board


def pin(device, classes=2):
    """Return the alarm pin's level for a typical row of each class, and check its label."""
    shown = device.port.sense(TYPICAL[:classes], rate=1000)
    assert [pins.label for pins in shown] == [*range(classes)]
    return [pins.alarm for pins in shown]


def test_a_class_learnt_on_the_chip_raises_the_alarm_and_still_does_once_saved(
    board, model, tmp_path
):
    device = board()
    assert device.attach(model)
    device.learn(model.inputs(X), LABELS[Y])
    assert pin(device, 3) == [0, 1, 1]
    saved = thermohd.download(model, tmp_path / "m.thd", **WHERE)
    assert (saved.model.alarms, saved.corrupted) == (("b", "class 2"), 0)
    assert pin(device, 3) == [0, 1, 1]
    device.port.power_cycle()
    thermohd.upload(tmp_path / "m.thd", **WHERE)
    assert pin(device, 3) == [0, 1, 1]


@pytest.mark.parametrize("alarms", [(), ("a",)], ids=["no rule", "another rule"])
def test_the_rule_given_to_build_outlasts_commands_on_the_original_model(
    alarms, board, model, tmp_path, caplog
):
    device, original = board(), replace(model, alarms=alarms)
    assert thermohd.run(original, X[:9], **WHERE).mismatches == 0
    assert pin(device) == [0, 1] and "raises its alarm for 'b'" in caplog.text
    thermohd.learn(original, (X, LABELS[Y]), tmp_path / "m.thd", **WHERE)
    assert pin(device, 3) == [0, 1, 1] and not device.status()["changed"]


def test_an_upload_that_changes_the_alarm_rule_says_so(board, model, caplog):
    device = board()
    assert thermohd.upload(model, **WHERE).alarms == ("b",)
    with pytest.raises(ThermoHDError, match="which classes raise its alarm"):
        thermohd.upload(replace(model, unsure_below=model.unsure_below + 1), **WHERE)
    assert pin(device) == [0, 1] and not caplog.text
    assert thermohd.upload(replace(model, alarms=("a",)), **WHERE).alarms == ("a",)
    assert pin(device) == [1, 0] and "for 'a', where it was raised for 'b'" in caplog.text


def test_a_bitstream_of_release_0_3_is_recognised_and_gains_the_spare_alarms(board, model, caplog):
    device = board(spare_alarms=False)
    assert device.attach(model) and device.check() == 0
    assert "raises no alarm for the classes that it learns" in caplog.text
    assert device.load(model) == 0
    device.learn(model.inputs(X), LABELS[Y])
    assert pin(device, 3) == [0, 1, 1]
