"""A stand-alone board, from its sensor's pins to its result pins."""

from dataclasses import replace

import numpy as np
import pytest

from tests.boards import golden, virtual_device
from tests.cases import geometry, random_model, with_extras
from thermohd import ThermoHDError
from thermohd.golden.inputs.scaling import Scaler
from thermohd.golden.inputs.schema import Schema
from thermohd.golden.model.sensor import Sensor
from thermohd.rtl.planner import rates
from thermohd.rtl.spec.design import Design, Folding
from thermohd.rtl.spec.protocol import Command, encode_packet, request

FOLDING = Folding(input_lanes=1, steps=1, lanes=2)
LEARNT = {"points": 4, "fan_in": 8, "weight_bits": 2, "shift": 4}


def standalone_model(rng, shape, window, channels, stride, scale=None):
    """Return a random stand-alone model, and the scaling of its channels.

    The gains span the whole range of the fixed-point format, unless `scale` gives them.
    """
    model, sensor = random_model(rng, shape), Sensor("uart", channels, window, stride)
    gains = 2.0 ** rng.uniform(-12, 7, channels) if scale is None else np.full(channels, scale)
    scales = Scaler(rng.uniform(-3000, 3000, channels), gains).snapped()
    scaler = scales.take(sensor.order(shape.encoder) % channels)
    model = replace(model, scaler=scaler, shape=(window, channels), schema=Schema(stride=stride))
    return replace(model, alarms=(1,), unsure_below=3), scales


def readings(rng, scales, count, spread=70):
    """Return `count` random rows whose scaled values have a standard deviation of `spread`."""
    rows = scales.offset + rng.normal(0, spread, (count, len(scales.gain))) / scales.gain
    return np.rint(rows).clip(-32768, 32767)


def expected(model, rows):
    """Return the golden model's (label, unsure, alarm) for each window of `rows`."""
    windows = Sensor.of(model, "uart").windows(rows)
    classes, _, unsure = golden(model, model.inputs(windows)) if len(windows) else ([], [], [])
    return [(label, flag, label == 1) for label, flag in zip(classes, unsure, strict=True)]


def shown(pins):
    """Return the (label, unsure, alarm) of each recorded state of the result pins."""
    return [(found.label, found.unsure, found.alarm) for found in pins]


def board(model, bus="uart", folding=FOLDING, **extras):
    """Return a `Device` on a virtual stand-alone board that holds `model`."""
    design = with_extras(Design(model.geometry, folding), sensor=Sensor.of(model, bus), **extras)
    return virtual_device(design, model)


@pytest.mark.parametrize(
    ("shape", "window", "channels", "stride", "bus", "lanes"),
    [
        (geometry(features=15, dim=40), 5, 3, 1, "uart", 4),
        (geometry(features=6, dim=40), 2, 3, 5, "spi", 2),
        (
            geometry("framed", shape=(43, 2), frame=32, blocks=1, points=4, shift=2),
            43,
            2,
            9,
            "spi",
            2,
        ),
        (
            geometry(
                "spatiotemporal",
                8,
                24,
                levels=21,
                level_vectors="correlated",
                ngram=2,
                length=4,
                window=9,
                points=8,
            ),
            9,
            2,
            3,
            "uart",
            2,
        ),
        (geometry("learnt", 15, 22, feature_bits=2, word=4, **LEARNT), 5, 3, 2, "spi", 2),
        (geometry(features=9, dim=40, feature_bits=4, shift=5), 3, 3, 1, "uart", 1),
        (
            geometry("framed", shape=(40, 1), frame=32, blocks=1, inner="learnt", word=1, **LEARNT),
            40,
            1,
            9,
            "spi",
            1,
        ),
    ],
    ids=["sliding", "gaps", "frames", "instants", "learnt", "narrow", "frames and learnt"],
)
def test_every_window_matches_the_golden_model(shape, window, channels, stride, bus, lanes, rng):
    model, scales = standalone_model(rng, shape, window, channels, stride)
    low, high = shape.encoder.input_range
    rows = readings(rng, scales, 150, 0.6 * max(-low, high))
    with board(model, bus, replace(FOLDING, input_lanes=lanes)) as device:
        assert (device.port.pins.unsure, device.port.pins.alarm) == (1, 0)
        assert shown(device.port.sense(rows, rate=8000)) == expected(model, rows)
        status = device.status()
    saturated = round(scales.saturation(rows, shape.encoder.input_range) * rows.size)
    assert (status["rows"], status["saturated"]) == (150, saturated)
    assert (status["results"], status["overruns"]) == (len(expected(model, rows)), 0)
    assert len(set(expected(model, rows))) > 1


def test_the_scaler_rounds_halves_to_even_at_every_size(rng):
    """With no encoder and 31 thresholds, the margin shows a difference of one in any value."""
    model, _ = standalone_model(rng, geometry("hypervectors", 1, 1, classes=2, bits=31), 1, 1, 1)
    levels = np.array([[0], [31]], np.uint8)
    model = replace(model, thresholds=np.arange(-15, 16, dtype=np.int32), class_levels=levels)
    with board(model, "spi", replace(FOLDING, lanes=1)) as device:
        for offset, gain in [
            (0, 0.5),
            (7, 0.25),
            (-32768, 2**-12),
            (32767, 3 / 8192),
            (5, 127),
            (0, 0),
        ]:
            scaler = Scaler(np.array([float(offset)]), np.array([float(gain)]))
            device.load(scaled := replace(model, scaler=scaler, unsure_below=0))
            near = offset + np.arange(-28, 29) / 2 / (gain or 1)
            for value in np.unique(np.r_[np.rint(near), -32768, 32767].clip(-32768, 32767)):
                device.port.sense(np.array([[value]]))
                (label,), (margin,), _ = golden(scaled, scaled.inputs([[[value]]]))
                assert device._register(0x0D) == label | margin << 10


@pytest.mark.parametrize("bus", ["uart", "spi"])
def test_no_window_spans_a_bad_row(bus, rng):
    model, scales = standalone_model(rng, geometry(features=15, dim=40), 5, 3, 1)
    good = encode_packet(bytes(6))
    bad = [
        good[:3] + b"\1" + good[4:],
        encode_packet(bytes(4)),
        encode_packet(bytes(7)),
        encode_packet(bytes(8)),
    ]
    with board(model, bus, replace(FOLDING, input_lanes=4)) as device:
        # Joining a stream in the middle of a row is no loss.
        device.port.sense_bytes([good[3:] if bus == "uart" else bytes(3)])
        for lost, row in enumerate(bad if bus == "uart" else map(bytes, (2, 5, 7, 8))):
            rows = readings(rng, scales, 9)
            assert shown(device.port.sense(rows, rate=8000)) == expected(model, rows)
            assert (device.status()["lost_rows"], device.port.pins.overrun) == (lost, lost > 0)
            assert device.port.sense_bytes([row]) == []


@pytest.mark.parametrize("stride", [1, 40])
def test_an_overrun_is_counted_and_shown_and_gives_no_wrong_result(stride, rng):
    """With the long stride, it is the ring that overflows, while the host has the core."""
    model, scales = standalone_model(rng, geometry(features=14, dim=4000), 7, 2, stride, scale=0.5)
    rows = readings(rng, scales, 127)
    with board(model, "spi") as device:
        first = device.port.sense(rows[:80])
        if stride > 1:
            device.port.write(request(Command.CLASSIFY, 0, device.status()["model"], bytes(9))[:-1])
        found, waiting = first + device.port.sense(rows[80:]), iter(expected(model, rows))
        overruns = device.status()["overruns"]
        assert overruns > 0 and len(found) + overruns == len(expected(model, rows))
        assert all(result in waiting for result in shown(found))
        assert device.port.pins.overrun


def test_the_host_can_check_teach_and_reload_a_board_in_service(rng):
    (model, scales), (other, others) = (
        standalone_model(rng, geometry(features=15, dim=40), 5, 3, 1) for _ in range(2)
    )
    rows, later = readings(rng, scales, 20), readings(rng, others, 20)
    inputs = model.inputs(Sensor.of(model, "uart").windows(rows))
    with board(model, learn=True) as device:
        found = device.port.sense(rows[:10], rate=8000)
        assert device.classify(inputs).margins.tolist() == golden(model, inputs)[1]
        assert device.check() == 0
        found += device.port.sense(rows[10:], rate=8000)
        assert shown(found) == expected(model, rows)
        device.learn(inputs, [2] * len(inputs))
        assert device.status()["updates"] > 0
        device.load(other, discard=True)
        assert shown(device.port.sense(later, rate=8000)) == expected(other, later)


@pytest.mark.parametrize(("bus", "most"), [("uart", 16_666), ("spi", 40_816)])
def test_a_row_rate_that_the_wire_cannot_carry_is_refused(bus, most, rng):
    """Six bytes take 120 bits in a UART packet at 2 Mbaud, and 49 periods of SPI at 2 MHz."""
    model, _ = standalone_model(rng, geometry(features=15, dim=40), 5, 3, 1)
    with board(model, bus, replace(FOLDING, input_lanes=4)) as device:
        assert int(rates.rows_per_second(device.plan)) == most
        assert len(device.port.sense(np.zeros((9, 3)), rate=most)) == 5
        with pytest.raises(ThermoHDError, match=f"at most {most:,} of these rows a second"):
            device.port.sense(np.zeros((9, 3)), rate=most + 1)
        if bus == "uart":  # Each byte of these readings is escaped, so a packet has 18 bytes.
            with pytest.raises(ThermoHDError, match="at most 11,111 of these rows"):
                device.port.sense(np.full((9, 3), 0x7E7E), rate=12_000)


FRAMES = {"shape": (120, 1), "frame": 32, "points": 4, "shift": 2}


@pytest.mark.parametrize(
    ("shape", "window", "channels", "stride", "lanes", "too_fast"),
    [
        (geometry(features=14, dim=4000), 7, 2, 1, 1, 1.01),
        (geometry("framed", blocks=1, **FRAMES), 120, 1, 3, 2, 1.01),
        (geometry("framed", blocks=4, **FRAMES), 120, 1, 3, 1, 1.01),
        # Here the ring has room for only two more rows, and that limit is a cautious one.
        (geometry(features=254, dim=8), 254, 1, 254, 1, 1.2),
    ],
    ids=["core", "frames-wait-for-rows", "rows-wait-for-frames", "ring"],
)
def test_the_stated_rate_is_the_one_at_which_overruns_begin(
    shape, window, channels, stride, lanes, too_fast, rng
):
    model, scales = standalone_model(rng, shape, window, channels, stride)
    rows = readings(rng, scales, window + 4 * stride + 3)
    with board(model, "spi", replace(FOLDING, input_lanes=lanes)) as device:
        rate = rates.samples_per_second(device.plan) * stride
        assert shown(device.port.sense(rows, rate)) == expected(model, rows)
        assert device.status()["overruns"] == 0
        device.port.sense(rows, too_fast * rate)
        assert device.status()["overruns"] > 0
