"""The `tune` command: its trials, its limits, and studies that are resumed or shared."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import optuna
import pytest

import thermohd
from thermohd import ThermoHDError
from thermohd.golden.search import bayesian
from thermohd.golden.search.validation import Validation

QUICK = {"epochs": 3, "dim": 256}


@pytest.fixture
def data(digits):
    return thermohd.Dataset(
        *(thermohd.Samples(digits[0][p], digits[1][p]) for p in np.s_[:300, 300:500])
    )


def objectives(row):
    """Return a trial's four objectives, with signs such that less is better."""
    return np.array(
        [-row["accuracy"], row["latency_us"], row["training_seconds"], row["training_joules"]]
    )


def test_the_pareto_front_has_the_feasible_trials_that_none_beats(data, tmp_path):
    result = thermohd.tune(
        data, tmp_path / "m.thd", board="icebreaker", trials=14, max_latency_us=5, epochs=3
    )
    trials = thermohd.load(tmp_path / "m.thd").training["trials"]
    feasible = [t for t in trials if t["feasible"] and "accuracy" in t]
    assert len(trials) == 14 and len({t["dim"] for t in trials}) > 4
    assert result.pareto[0]["accuracy"] == max(t["accuracy"] for t in feasible)
    beaten = [
        any((objectives(o) <= objectives(t)).all() for o in feasible if o is not t)
        for t in feasible
    ]
    assert [not t["pareto"] for t in feasible] == beaten
    estimate = thermohd.estimate(result.model, board="icebreaker")
    assert estimate.fits and result.latency_us == estimate.latency_cycles / estimate.clock_mhz <= 5
    assert result.accuracy == thermohd.evaluate(result.model, data).accuracy > 0.7


@pytest.mark.parametrize(
    "given",
    [
        {"sampler": "random"},
        {"board": "icebreaker", "standalone": "spi", "learn": True, "spare": 1, "points": 8},
    ],
)
def test_the_first_trial_is_the_choice_of_train(data, given):
    tuned = thermohd.tune(data, trials=1, epochs=3, normal=[0, 1], **given)
    given = {name: value for name, value in given.items() if name != "sampler"}
    trained = thermohd.train(data, epochs=3, normal=[0, 1], **given)
    assert tuned.options == trained.options and tuned.alarms == tuple(range(2, 10))
    assert (tuned.model.class_levels == trained.model.class_levels).all()
    assert tuned.samples_per_second == trained.samples_per_second
    target = {name: given[name] for name in ("learn", "spare", "standalone") if name in given}
    assert tuned.model.training["target"] == target


@pytest.mark.parametrize(
    ("best", "best_in_full", "limits", "kept"),
    [
        (0.91, 0.99, {}, True),  # On 300 rows, the noise of a difference is about two points.
        (0.96, 0.90, {}, False),
        (0.96, 0.85, {}, True),
        (0.91, 0.85, {"max_training_seconds": 5}, False),
    ],
)
def test_only_a_clear_win_or_a_limit_displaces_the_choice_of_train(
    data, monkeypatch, best, best_in_full, limits, kept
):
    given = QUICK | {"sigma": 1.0, "scaling": "shared", "basis": "hadamard", "framing": "none"}
    usual = thermohd.Options(**thermohd.train(data, **given).options)

    def measured_trial(trial, *_):
        accuracy, seconds = (0.9, 9) if trial.options == usual else (best, 1)
        costs = {"latency_us": 1, "training_seconds": seconds, "training_joules": 1}
        return replace(trial, accuracy=accuracy, **costs)

    monkeypatch.setattr(bayesian, "measured_trial", measured_trial)
    monkeypatch.setattr(
        Validation, "accuracy_in_full", lambda _, tried: 0.9 if tried == usual else best_in_full
    )
    chosen = thermohd.tune(data, trials=3, **given, **limits).options
    assert (thermohd.Options(**chosen) == usual) == kept


@pytest.mark.parametrize("sampler", bayesian.SAMPLERS)
def test_no_options_are_tried_twice_even_after_a_resume(data, tmp_path, sampler):
    given = QUICK | {"encoder": "rff", "sigma": 1.0, "basis": "hadamard", "framing": "none"}
    for trials in (3, 50):
        tuned = thermohd.tune(
            data, tmp_path / "m.thd", trials=trials, sampler=sampler, first_pole=1.0, **given
        )
    tried = sorted((t["scaling"], t["bits"]) for t in tuned.model.training["trials"])
    assert tried == [(scaling, bits) for scaling in ("feature", "shared") for bits in range(1, 8)]


def test_an_interrupted_first_trial_is_run_again(data, tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(bayesian, "measured_trial", interrupted)
        thermohd.tune(data, tmp_path / "m.thd", trials=2, **QUICK)
    trials = thermohd.tune(data, tmp_path / "m.thd", trials=2, **QUICK).model.training["trials"]
    usual = {k: v for k, v in thermohd.train(data, **QUICK).options.items() if v is not None}
    assert sum(usual.items() <= trial.items() for trial in trials) == 1


def test_the_test_part_does_not_affect_the_trials(data, rng):
    shuffled = thermohd.Dataset(
        data.samples, thermohd.Samples(data.test.x, rng.permutation(data.test.y))
    )
    first, second = (thermohd.tune(d, trials=6, **QUICK).model for d in (data, shuffled))
    assert [t["accuracy"] for t in first.training["trials"]] == [
        t["accuracy"] for t in second.training["trials"]
    ]


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (
            {"min_accuracy": 1, "max_training_seconds": 99},
            r"limit\. --min-accuracy 1 binds: the nearest is 0\.\d+$",
        ),
        ({"max_training_joules": 1e-9}, "--max-training-joules 1e-09 binds"),
        ({"max_latency_us": 0.01, "board": "icebreaker"}, "--max-latency-us 0.01 binds"),
        ({"dim": 50_000, "board": "icebreaker"}, "--board binds"),
        ({"min_accuracy": 95}, "a fraction"),
        ({"learn": True}, "--learn needs --board"),
        ({"normal": ["ok"]}, "a normal class must be one of"),
        ({"storage": "not a URL"}, "needs a URL"),
    ],
)
def test_a_limit_that_cannot_be_met_is_named_and_no_model_is_written(
    data, tmp_path, limits, message
):
    with pytest.raises(ThermoHDError, match=message):
        thermohd.tune(data, tmp_path / "m.thd", trials=3, **QUICK | limits)
    assert not (tmp_path / "m.thd").exists()


def test_an_interrupted_study_loses_no_finished_trial(data, tmp_path, monkeypatch):
    output, measured_trial, seen = tmp_path / "what? 100%.thd", bayesian.measured_trial, []

    def counted(*arguments):
        seen.append(measured_trial(*arguments))
        if len(seen) == 4:
            raise KeyboardInterrupt
        return seen[-1]

    monkeypatch.setattr(bayesian, "measured_trial", counted)
    with pytest.raises(KeyboardInterrupt):
        thermohd.tune(data, output, trials=6, **QUICK)
    trials = thermohd.tune(data, output, trials=6, **QUICK).model.training["trials"]
    assert [t["latency_us"] for t in trials] == [t.latency_us for t in seen[:3] + seen[4:]]
    assert thermohd.tune(data, output, trials=2, **QUICK | {"dim": 128}).trials == 2


@pytest.fixture
def postgresql():
    """Start a PostgreSQL server on a socket in a private folder, and yield its URL."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")][0]
    if found is None:
        pytest.skip("PostgreSQL is not installed")
    tools = Path(found).resolve().parent
    # The server refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(tool, *arguments):
            command = [tools / tool, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--auth=trust", "--username=tuner", "--no-sync")
        run("pg_ctl", "-o", f"-c listen_addresses='' -k {folder}", "-w", "start")
        try:
            yield f"postgresql://tuner:secret@/postgres?host={folder}"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def test_two_workers_share_a_study_on_postgresql(digits, tmp_path, postgresql):
    np.savez(tmp_path / "d.npz", X=digits[0][:600], y=digits[1][:600])
    command = [sys.executable, "-m", "thermohd", "tune", "d.npz", "--storage", postgresql, "--json"]
    command += ["--trials", "24", "--dim", "512", "--verbose"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path}
    workers = [subprocess.Popen([*command, "-o", f"{n}.thd"], **pipes) for n in range(2)]
    outputs, logs = zip(*(worker.communicate(timeout=300) for worker in workers), strict=True)
    assert [worker.returncode for worker in workers] == [0, 0], logs
    shares = [log.count("Trial ") for log in logs]
    url = postgresql.replace("postgresql:", "postgresql+psycopg:")
    (name,) = optuna.get_all_study_names(url)
    trials = optuna.load_study(study_name=name, storage=url).trials
    assert min(shares) > 0 and sum(shares) == len(trials) in (24, 25)
    assert all(json.loads(output)["accuracy"] > 0.9 for output in outputs)

    with pytest.raises(ThermoHDError, match="does not exist") as refusal:
        thermohd.tune(tmp_path / "d.npz", storage=postgresql.replace("/postgres?", "/absent?"))
    assert "secret" not in str(refusal.value) + "".join(logs)
