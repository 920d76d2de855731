from pathlib import Path

import numpy as np
import pytest

from tests.cases import needs_icarus
from thermohd.cli import main


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("files"), np.random.default_rng(0)
    y = np.arange(90) % 3
    x = rng.normal(size=(90, 20)) + 3 * rng.normal(size=(3, 20))[y]
    np.savez(folder / "good.npz", X_train=x[:60], y_train=y[:60], X_test=x[60:], y_test=y[60:])
    np.savez(folder / "narrow.npz", X=x[:, :7], y=y)
    np.savez(folder / "huge.npz", X=np.where(np.arange(90)[:, None] == 4, 1e200, x), y=y)
    np.savez(folder / "one.npz", X=x, y=0 * y)
    (folder / "empty.csv").touch()
    (folder / "table.csv").write_text("a,b\n1,2\n")
    for name, size in (("small", "--dim 24"), ("huge", "--dim 65536 --bits 31")):
        options = [*size.split(), "--sigma", "1", "--scaling", "shared", "--training", "centroid"]
        assert main(["train", str(folder / "good.npz"), "-o", str(folder / name), *options]) == 0
    (folder / "damaged").write_bytes((folder / "small").read_bytes()[:-99])
    return folder


@pytest.fixture
def command(command, files, monkeypatch):
    monkeypatch.chdir(files)
    return command


def test_software_commands_agree(command):
    trained = command("train good.npz -o trained --dim 64 --training perceptron")
    assert trained["accuracy"] > 0.9 and trained["float_accuracy"] > 0.9
    assert command("evaluate trained good.npz").items() <= trained.items()
    labels = command("predict trained good.npz")["labels"]
    assert np.mean(labels == np.arange(30) % 3) == trained["accuracy"]


def test_hardware_commands_agree(command):
    estimated = command("estimate small --board icebreaker")
    score = command("evaluate small good.npz")["accuracy"]
    simulated = command("simulate small good.npz --board icebreaker")
    ran = command("run small good.npz --board icebreaker --port virtual")
    for result in (simulated, ran):
        assert (result["samples"], result["mismatches"], result["accuracy"]) == (30, 0, score)
        assert result["cycles_per_sample"] == estimated["cycles_per_sample"]
    assert simulated["latency_cycles"] == estimated["latency_cycles"]


@needs_icarus
def test_verify(command):
    result = command("verify small good.npz --board ulx3s-25f --limit 5 --simulator icarus")
    assert (result["samples"], result["corner_cases"], result["mismatches"]) == (5, 8, 0)


def test_estimate_answers_for_a_model_that_does_not_fit(command):
    assert command("estimate huge --board icebreaker")["fits"] is False


def test_doctor(command, monkeypatch):
    monkeypatch.setenv("PATH", "")
    tools = command("doctor")["tools"]
    assert tools["yosys"].startswith("0.72") and tools["iverilog"] is None


def test_text_output(files, capsys):
    assert main(["evaluate", str(files / "small"), str(files / "good.npz")]) == 0
    assert capsys.readouterr().out.split()[:3] == ["samples", "30", "accuracy"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate small narrow.npz", "7 features, but the model needs 20"),
        ("train huge.npz -o small", "sample 5, feature 1 is 1e+200"),
        ("train one.npz -o small", "only one class"),
        ("train empty.csv -o small --label y", "is empty"),
        ("train missing.csv -o small", "missing.csv: No such file"),
        ("train table.csv -o small", "--label"),
        ("train good.npz -o good.npz", "is an input of this command"),
        ("train good.npz -o .", "is a folder"),
        ("train good.npz -o small --bits 3 --poles 3", "even number of bits"),
        ("train good.npz -o small --bits 3 --poles 6", "from 2 to 4"),
        ("train good.npz -o small --dim 0", "from 1 to 65536"),
        ("train good.npz -o small --sigma nan", "must be from 1e-12 to 1e+06, not nan"),
        ("train good.npz -o small --min-rate 5", "needs --board"),
        ("train good.npz -o small --board icebreaker --min-rate 1e9", "Lower --min-rate"),
        (
            "train good.npz -o small --board icebreaker --dim 65536 --bits 31",
            "too large for icebreaker",
        ),
        ("predict damaged good.npz", "is damaged"),
        ("predict good.npz small", "not a ThermoHD model"),
        ("build huge --board icebreaker -o out", "too large for icebreaker"),
        ("build small --board icebreaker -o out --clock-mhz 500", "must be one of"),
        ("simulate small good.npz --board icebreaker --limit 0", "limit must be"),
        ("simulate small good.npz --board icebreaker --vcd small", "is an input of this command"),
        ("run small good.npz --board icebreaker --port no-such-port", "no-such-port"),
        ("run small good.npz --port virtual", "name the board"),
        ("estimate small --board arty", "or a .toml file"),
        ("estimate small --board icebreaker --standalone uart", "train it with --standalone"),
        ("train good.npz -o small --standalone spi", "use the sensor's raw counts"),
        ("train good.npz -o small --alarm 7", "must be one of 0, 1, 2"),
        ("train good.npz -o small --learn", "needs --board"),
        ("train narrow.npz -o out --like small", "it has features 7, not 20"),
        ("train good.npz -o out --like small --dim 5", "--like has --dim 24"),
        ("verify small good.npz --board ulx3s-25f --netlist", "no true model"),
        ("verify small good.npz --board tangnano9k --netlist", "no true model"),
        ("flash good.npz", "holds no build"),
        ("learn small good.npz -o small", "is an input of this command"),
        ("download small -o out --state good.npz", "is no state"),
        ("sweep good.npz -o out --fault-rate 2", "from 0 to 1"),
    ],
)
def test_a_mistake_gets_one_message_and_harms_nothing(files, monkeypatch, capsys, line, message):
    monkeypatch.chdir(files)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main([*line.split(), "--json"]) == 1
    out, err = capsys.readouterr()
    assert out == "" and err.count("error") == 1 and message in err.splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
