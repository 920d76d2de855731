"""Compare ThermoHD on the iCEBreaker with a quantised linear model and a small MLP from alkaid.

    python benchmarks/peer.py DATA_FOLDER [PART ...]

Needs the `benchmarks` extra. The peer goes through the same Yosys and nextpnr, with an argmax and
32 input bits a cycle. It has fixed weights and no host link, and runs at its post-route limit.
"""

import json
import math
import sys
import tempfile
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from alkaid.codegen import RTLModel
from alkaid.trace import FVArrayInput, trace
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

import thermohd
from harness.commands import command_line
from harness.tables import show
from thermohd.constraints import BOARDS
from thermohd.flow.toolchain import toolchain_of

BOARD = BOARDS["icebreaker"]
#: The widths that are tried for the peer's inputs and weights.
BITS = (3, 4, 5, 6)
HIDDEN_BITS = 6
#: For each data set, the --min-rate at which ThermoHD is trained.
RATES = {"digits": 6_300_000, "isolet": 400_000}
#: The peer's top level, which shifts a sample in as 32-bit beats.
TOP = """
module top(input clk, input [31:0] beat, output [4:0] label);
  reg [BITS-1:0] sample;
  always @(posedge clk) sample <= {beat, sample[BITS-1:32]};
  peer_wrapper peer(.clk(clk), .model_inp(sample), .model_out(label));
endmodule
"""


class Network:
    """A fitted scikit-learn linear model or MLP, quantised to integers on the samples `x`."""

    def __init__(self, fitted, x, input_bits, weight_bits):
        self.input_bits = input_bits
        self._span = (x.min(), x.max())
        if isinstance(fitted, MLPClassifier):
            layers = zip(fitted.coefs_, fitted.intercepts_, strict=True)
        else:
            layers = [(fitted.coef_.T, fitted.intercept_)]
        self.layers, self.shifts = [], []
        values = self.inputs(x)
        # This is the real value of one integer step in `values`.
        unit = (x.max() - x.min()) / (2**input_bits - 1)
        for number, (weights, bias) in enumerate(layers):
            if number:
                self.shifts.append(max(math.ceil(math.log2(values.max() + 1)) - HIDDEN_BITS, 0))
                values, unit = _relu(values, self.shifts[-1]), unit * 2 ** self.shifts[-1]
            else:
                bias = bias + x.min() * weights.sum(axis=0)
            max_weight = 2 ** (weight_bits - 1) - 1
            step = np.quantile(np.abs(weights), 0.995) / max_weight
            rounded = np.rint(weights / step).clip(-max_weight, max_weight)
            # The bias corrects the shift of the mean that rounding the weights causes.
            bias = bias / unit / step + values.mean(axis=0) @ (weights / step - rounded)
            self.layers.append((rounded, np.rint(bias)))
            values, unit = values @ rounded + np.rint(bias), unit * step

    def inputs(self, x):
        """Quantise samples to unsigned integers of `input_bits` bits."""
        (low, high), top = self._span, 2**self.input_bits - 1
        return np.rint((x - low) / (high - low) * top).clip(0, top)

    def scores(self, values):
        """Return the class scores of quantised inputs, which are NumPy's arrays or alkaid's."""
        for shift, (weights, bias) in zip([None, *self.shifts], self.layers, strict=True):
            values = (values if shift is None else _relu(values, shift)) @ weights + bias
        return values

    def accuracy(self, samples):
        """Return the integer model's accuracy on labelled `Samples`."""
        return np.mean(self.scores(self.inputs(samples.x)).argmax(axis=1) == samples.codes)


def _relu(values, shift):
    """Drop `shift` low bits and apply a ReLU, to an array of NumPy's or of alkaid's."""
    if hasattr(values, "relu"):
        return (values * 2.0**-shift).relu(f=0)
    return np.maximum(values // 2**shift, 0)


def quantize(model, training):
    """Fit and quantise `model`, and return the `Network` with its input and weight bits.

    It gets the fewest bits whose validation accuracy is within a standard error of the best.
    """
    part, validation = thermohd.Dataset(training).split()
    fitted = model.fit(part.x, part.codes)
    tried = {
        bits: Network(fitted, part.x, *bits).accuracy(validation) for bits in product(BITS, BITS)
    }
    best = max(tried.values())
    standard_error = math.sqrt(best * (1 - best) / len(validation))
    good = [bits for bits in tried if tried[bits] >= best - standard_error]
    bits = min(good, key=math.prod)
    return Network(model.fit(training.x, training.codes), training.x, *bits), bits


def build_peer(network, test, folder):
    """Generate, place and route the peer's Verilog, and return its LUTs, clock and rate."""
    features, tools = test.x.shape[1], toolchain_of(BOARD)
    source = FVArrayInput((features,))
    logic = trace(source, np.argmax(network.scores(source.quantize(0, network.input_bits, 0))))
    inputs = network.inputs(test.x)
    assert (logic.predict(inputs).ravel() == network.scores(inputs).argmax(axis=1)).all()
    RTLModel(logic, folder, "peer", latency_cutoff=3, ternary_fuse=False).write()
    cycles = math.ceil(features * network.input_bits / 32)
    texts = [path.read_text() for path in (folder / "src").rglob("*.v")]
    (folder / "top.v").write_text("\n".join([*texts, TOP.replace("BITS", str(32 * cycles))]))
    tools.synthesize(folder, "top", "write_json netlist.json")

    def report(*options):
        arguments = [*BOARD.device, "--json", "netlist.json", "--report", "report.json", *options]
        routed = tools.router.run(arguments, folder, "nextpnr.log")
        return json.loads((folder / "report.json").read_text()) if routed else None

    luts = report("--pack-only")["utilization"]["ICESTORM_LC"]["used"]
    if luts > BOARD.luts or not (routed := report("--freq", "54", "--timing-allow-fail")):
        return {"LUTs": luts, "fits": False}
    mhz = min(clock["achieved"] for clock in routed["fmax"].values())
    return {"LUTs": luts, "fits": True, "MHz": mhz, "samples/s": mhz * 1e6 / cycles}


def compare(name, data):
    """Print a table of both peers and ThermoHD on one data set."""
    training, test = data.split()
    rows = {}
    peers = {
        "linear": LogisticRegression(max_iter=300),
        "MLP, 16 hidden": MLPClassifier(16, alpha=0.1, max_iter=300, random_state=0),
    }
    for title, model in peers.items():
        network, bits = quantize(model, training)
        weights = sum(np.count_nonzero(layer) for layer, _ in network.layers)
        rows[title] = {"accuracy": 100 * network.accuracy(test), "input, weight bits": str(bits)}
        with tempfile.TemporaryDirectory() as folder:
            rows[title] |= {"weights not 0": weights, **build_peer(network, test, Path(folder))}
        print(title, rows[title], file=sys.stderr)
    trained = thermohd.train(thermohd.Dataset(training, test), board=BOARD, min_rate=RATES[name])
    with tempfile.TemporaryDirectory() as folder:
        ours = thermohd.build(trained.model, folder, board=BOARD)
    rows[f"ThermoHD, --min-rate {RATES[name]}"] = {
        "accuracy": 100 * trained.accuracy,
        "LUTs": ours.luts,
        "fits": True,
        "MHz": ours.clock_mhz,
        "samples/s": ours.samples_per_second,
    }
    table = pd.DataFrame.from_dict(rows, orient="index")
    show(name, table.assign(**{"samples/s a LUT": table["samples/s"] / table["LUTs"]}))


def main():
    arguments = command_line(__doc__, RATES)
    warnings.simplefilter("ignore", ConvergenceWarning)
    x, y = load_digits(return_X_y=True)
    sources = {"digits": (x / 16, y), "isolet": arguments.data / "isolet/isolet.npz"}
    for name in arguments.parts:
        compare(name, thermohd.read(sources[name]))


if __name__ == "__main__":
    sys.exit(main())
