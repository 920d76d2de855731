"""Measuring energy with RAPL counters, and estimating it without them."""

import pytest

from thermohd import Meter
from thermohd.golden.search import energy


def write_zone(root, name, kind, microjoules):
    """Write the files of one RAPL power zone, whose counter wraps around at 10 joules."""
    (root / name).mkdir(exist_ok=True)
    for file, text in (("name", kind), ("energy_uj", microjoules), ("max_energy_range_uj", 10**7)):
        (root / name / file).write_text(f"{text}\n")


def test_packages_are_summed_even_if_a_counter_wraps_around(tmp_path, monkeypatch):
    monkeypatch.setattr(energy, "_POWERCAP", tmp_path)
    zones = {"intel-rapl:0": "package-0", "intel-rapl:1": "package-1", "intel-rapl:0:0": "core"}
    for name, kind in zones.items():
        write_zone(tmp_path, name, kind, 9_000_000)
    with Meter() as spent:
        for (name, kind), now in zip(zones.items(), (9_500_000, 1_000_000, 0), strict=True):
            write_zone(tmp_path, name, kind, now)
    assert (spent.joules, spent.source) == (2.5, "RAPL counters")


def test_without_readable_counters_energy_is_a_labelled_estimate(tmp_path, monkeypatch):
    monkeypatch.setattr(energy, "_POWERCAP", tmp_path)
    write_zone(tmp_path, "intel-rapl:0", "package-0", 0)
    (tmp_path / "intel-rapl:0/energy_uj").unlink()
    monkeypatch.setattr(energy.time, "process_time", iter([5.0, 7.0]).__next__)
    with Meter(watts=3) as spent:
        pass
    assert (spent.joules, spent.source) == (pytest.approx(6), "estimate: CPU time x 3 W")
