"""A learnt basis and narrow features, through every command that handles a model."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import thermohd
from tests.cases import needs_icarus
from thermohd.golden.model import online

X, Y = load_digits(return_X_y=True)
QUICK = {"sigma": 0.7, "scaling": "shared", "margin": 0.5, "noise": 0.0, "epochs": 20}
SHAPE = {"basis": "learnt", "dim": 48, "points": 4, "fan_in": 16, "weight_bits": 2}


@pytest.fixture(scope="module")
def model():
    return thermohd.train((X, Y), **SHAPE, **QUICK, feature_bits=2, width=8, jitter=0).model


def test_the_simulated_core_takes_packed_features(model):
    result = thermohd.simulate(model, (X, Y), board="icebreaker")
    assert (result.mismatches, result.samples) == (0, len(X)) and result.accuracy > 0.85
    assert thermohd.estimate(model, board="icebreaker").cycles_per_sample < 64 / 4


def test_a_board_takes_another_model_like_it_and_goes_on_learning(model):
    other = thermohd.train((X[::-1], 9 - Y[::-1]), like=model, seed=3, jitter=0, **QUICK).model
    assert (other.tables["addresses"] != model.tables["addresses"]).any()
    with thermohd.connect("virtual", board="icebreaker", model=model, learn=True) as device:
        for each in (other, model):
            device.load(each)
            inputs = each.inputs(X[:60])
            assert device.classify(inputs).classes.tolist() == each.nearest(inputs).tolist()
        device.learn(inputs, Y[:60].tolist())
        taught = device.read()
    learner = online.Learner(model, 10)
    learner.learn(inputs, Y[:60])
    assert learner.updates and (online.state_of(taught, 10) == learner.state).all()


def test_a_sweep_scores_the_basis_that_it_trained(tmp_path):
    fixed = SHAPE | QUICK | {"feature_bits": 4, "width": 1}
    table = thermohd.sweep((X, Y), tmp_path, **fixed | {"bits": [1, 3]}).rows
    trained = [thermohd.train((X, Y), **fixed, bits=bits).accuracy for bits in (1, 3)]
    assert table.sort_values("bits").accuracy.tolist() == pytest.approx(trained)


@needs_icarus
@pytest.mark.parametrize(
    "options",
    [
        {"feature_bits": 2, "scaling": "shared", "basis": "hadamard"},
        {"feature_bits": 4, "scaling": "rank", **SHAPE, "fan_in": 4, "noise": 0.0},
        {"feature_bits": 8, "scaling": "rank", "basis": "gaussian"},
    ],
    ids=lambda options: options["basis"],
)
def test_the_exported_c_function_packs_the_same_bytes(options, rng, tmp_path):
    y = np.arange(400) % 2
    x = np.exp(rng.normal(size=(400, 7)) + y[:, None])
    x[:, 2], x[:, 3] = x[:, 2].round(), 1
    table = pd.DataFrame(x).add_prefix("c").assign(label=y)
    model = thermohd.train(table, **{"dim": 48, "sigma": 1.0, "epochs": 2} | options).model
    thermohd.export(model, tmp_path, name="m")
    (tmp_path / "use.c").write_text(
        '#include <stdio.h>\n#include "m_model.h"\nint main(void) {\n'
        "    double raw[M_RAW_VALUES];\n    int8_t sample[M_SAMPLE_BYTES];\n"
        "    while (fread(raw, sizeof raw, 1, stdin)) {\n"
        "        m_quantize(raw, sample);\n        fwrite(sample, sizeof sample, 1, stdout);\n"
        "    }\n}\n"
    )
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run(["cc", *flags, "use.c", "-lm"], cwd=tmp_path, check=True)
    raw = np.array(table[list(model.columns)]) * rng.choice([1, 1, 1, -3, 50], (400, 1))
    raw[:3] = np.array([np.nan, np.inf, -np.inf])[:, None]
    found = subprocess.check_output([tmp_path / "a.out"], input=raw.tobytes())
    expected = model.geometry.encoder.packed(model.inputs(raw))
    found = np.frombuffer(found, np.uint8).reshape(400, -1)
    assert found[:, : expected.shape[1]].tolist() == expected.tolist()
