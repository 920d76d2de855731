"""Which classes raise the alarm, and which files a command may replace."""

from pathlib import Path

import numpy as np
import pytest

import thermohd
from tests.cases import ROOT
from thermohd import ThermoHDError
from thermohd.alarms import AlarmRule


def data(*labels):
    """Return `(X, y)` with well separated classes, of which the first is the rarest."""
    y = np.r_[np.zeros(20, int), np.arange(180) % (len(labels) - 1) + 1]
    return np.random.default_rng(0).normal(size=(200, 2)) + 5 * y[:, None], np.array(labels)[y]


@pytest.mark.parametrize(
    ("labels", "options", "alarms"),
    [
        (("ok", "fault"), {}, ("fault",)),
        (("Healthy", "abnormal", "not ok"), {}, ("abnormal", "not ok")),
        ((0, 1, 2), {"normal": ["0", "2"]}, (1,)),
        (("ok", "idle", "jam"), {"alarm": "jam"}, ("jam",)),
        (("a", "b"), {}, None),
    ],
)
def test_every_class_but_the_normal_ones_raises_the_alarm(tmp_path, labels, options, alarms):
    result = thermohd.train(data(*labels), tmp_path / "m.thd", dim=16, **options)
    saved = thermohd.load(tmp_path / "m.thd")
    assert (result.alarms, saved.alarms) == (alarms or (), alarms or ())
    assert saved.has_alarm_rule == (alarms is not None)


def test_a_released_model_that_guessed_ok_to_be_a_fault_is_corrected():
    model = thermohd.load(ROOT / "tests/golden/model/released/v2-inverted.thd")
    assert model.alarms == ("ok",) and AlarmRule().apply_to(model).alarms == ("fault",)
    chosen = AlarmRule(alarm=["ok"]).apply_to(model)
    assert AlarmRule().apply_to(chosen).alarms == ("ok",)


def test_train_and_report_replace_only_their_own_outputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.csv").write_text("a,b\n")
    thermohd.train(samples := data("ok", "fault"), "m.thd", dim=16)
    Path("m.thd").chmod(0o640)
    thermohd.train(samples, "m.thd", dim=16, seed=1)
    assert thermohd.load("m.thd").seed == 1 and Path("m.thd").stat().st_mode & 0o777 == 0o640
    for refused, cause in (
        (lambda: thermohd.train(samples, "mine.csv"), "not an earlier output"),
        (lambda: thermohd.report("m.thd", samples, "mine.csv"), "not an earlier output"),
        (lambda: thermohd.train(samples, "m.thd", like="m.thd"), "is an input"),
        (lambda: Path("m.thd").chmod(0o440) or thermohd.train(samples, "m.thd"), "read-only"),
    ):
        with pytest.raises(ThermoHDError, match=f"{cause}.*--force"):
            refused()
    assert Path("mine.csv").read_text() == "a,b\n"
    thermohd.train(samples, "m.thd", like="m.thd", seed=2, force=True)
    assert thermohd.load("m.thd").seed == 2 and Path("m.thd").stat().st_mode & 0o777 == 0o440
