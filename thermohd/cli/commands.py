"""Each command's summary, example and arguments, in the order in which `--help` lists them."""

from collections.abc import Callable
from typing import NamedTuple

from .arguments import BOARD, FILES, Arguments

type AddArguments = Callable[[Arguments], None]


class Command(NamedTuple):
    """How the command line presents the function of the same name in `thermohd`."""

    subject: str
    summary: str
    example: str
    add_arguments: AddArguments


COMMANDS: dict[str, Command] = {}

_START = "get started"
_MAKE = "make a model"
_USE = "use a model in software"
_HARDWARE = "make the hardware"
_BOARD = "work with a board"


def _command(subject: str, summary: str, example: str) -> Callable[[AddArguments], AddArguments]:
    """Register a function that adds a command's arguments. Its name is the command's."""

    def register(add_arguments: AddArguments) -> AddArguments:
        COMMANDS[add_arguments.__name__] = Command(subject, summary, example, add_arguments)
        return add_arguments

    return register


@_command(
    _START,
    "Train, simulate and build a classifier of handwritten digits.",
    "thermohd demo --board icebreaker",
)
def demo(arguments: Arguments) -> None:
    text = "The folder for the data, the model and the bitstream. The default is thermohd-demo."
    arguments.output("DIR", text, required=False)
    arguments.board("The default is icebreaker.")


@_command(_START, "List the tools that are installed, and their versions.", "thermohd doctor")
def doctor(arguments: Arguments) -> None:
    pass


@_command(
    _MAKE,
    "Show how the data will be read, without training.",
    "thermohd inspect log.csv --label state --window 10",
)
def inspect(arguments: Arguments) -> None:
    arguments.data()
    arguments.reading_options()


@_command(
    _MAKE,
    "Train and score a model. A search chooses the options left out.",
    "thermohd train log.csv --label state --board icebreaker -o model.thd",
)
def train(arguments: Arguments) -> None:
    arguments.data()
    arguments.output("MODEL", "The model file to write.")
    text = "Cross-validate in N folds that keep each run whole, and then learn from all the data."
    arguments.add(FILES, "--folds", "N", text, type=int)
    arguments.board("Training chooses the fastest model that fits it and loses no accuracy.")
    text = "With --board, choose the most accurate model that classifies R samples a second."
    arguments.add(BOARD, "--min-rate", "R", text, type=float)
    text = "Make a model that can be uploaded to this build's, or this model's, bitstream."
    arguments.add(BOARD, "--like", "DIR|MODEL", text)
    arguments.circuit()
    arguments.alarms()
    arguments.reading_options()
    arguments.training_options()


@_command(
    _MAKE,
    "Search longer, for the most accurate model within limits.",
    "thermohd tune data.npz --board icebreaker --max-latency-us 10 -o model.thd",
)
def tune(arguments: Arguments) -> None:
    arguments.data()
    arguments.output("MODEL", "The model file to write.")
    for flag, placeholder, text in (
        ("--min-accuracy", "A", "The lowest accuracy on validation data, as a fraction."),
        ("--max-latency-us", "T", "The longest time to classify a sample, in microseconds."),
        ("--max-training-seconds", "T", "The longest time that training the model may take."),
        ("--max-training-joules", "E", "The most energy that training the model may take."),
    ):
        arguments.add("limits", flag, placeholder, text, type=float)
    search = "search (it varies only the training options that you leave out)"
    text = "The number of trials in the study, with those of earlier runs. The default is 50."
    arguments.add(search, "--trials", "N", text, type=int)
    text = "How each trial's options are chosen. The default is bayesian."
    arguments.add(search, "--sampler", "bayesian|random", text)
    text = "A database in which several workers share the study. The default is MODEL.study."
    arguments.add(search, "--storage", "URL", text)
    arguments.watts(search)
    arguments.board("The model has to fit it, and latency is then the chip's.")
    arguments.circuit()
    arguments.alarms()
    arguments.reading_options()
    arguments.training_options()


@_command(
    _MAKE,
    "Train and score every combination of the values given.",
    "thermohd sweep data.npz --dim 500 1000 2000 --bits 2 3 -o study",
)
def sweep(arguments: Arguments) -> None:
    arguments.data()
    arguments.output("DIR", "The folder for the table of results and the plots.")
    text = (
        "The quantisers to compare: chip (the default), tqhd, float, sign, quanthd-binary, "
        "quanthd-ternary, rehd or pqhdc. With any but chip, --training defaults to centroid."
    )
    arguments.add("sweep", "--quantizer", "NAME", text, nargs="+")
    text = "The numbers of training samples to learn from. The default is all of them."
    arguments.add("sweep", "--samples", "N", text, type=int, nargs="+")
    text = "Run each setting with the seeds 0 to N - 1."
    arguments.add("sweep", "--seeds", "N", text, type=int)
    text = "Also score the chip with each of these shares of its stored bits flipped."
    arguments.add("sweep", "--fault-rate", "P", text, type=float, nargs="+")
    arguments.watts("sweep")
    arguments.reading_options()
    arguments.training_options(several=True)


@_command(
    _MAKE,
    "Quantise a floating-point model that was trained elsewhere.",
    "thermohd convert theirs.npz data.npz -o model.thd",
)
def convert(arguments: Arguments) -> None:
    text = "A .npz file with the array class_vectors, and maybe labels, projection and offsets."
    arguments.add(FILES, "arrays", "ARRAYS", text)
    arguments.data("Its samples set the fixed scales.")
    arguments.output("MODEL", "The model file to write.")
    arguments.training_options(["bits", "poles", "first_pole"])
    text = "The number of bits in each weight of the projection, from 2 to 8. The default is 8."
    arguments.add("projection", "--weight-bits", "N", text, type=int)
    arguments.reading_options()


@_command(
    _MAKE,
    "Teach a model more samples, in software or on a board.",
    "thermohd learn model.thd this-week.csv -o newer.thd",
)
def learn(arguments: Arguments) -> None:
    arguments.model()
    arguments.data()
    arguments.output("MODEL2", "The file to write the model to, once it has learnt.")
    arguments.limit()
    arguments.switch("learning", "--reset", "Start from an empty class memory.")
    text = "Learn even if the old classes may lose over 2 points of accuracy."
    arguments.switch("learning", "--allow-forgetting", text)
    text = "The number of passes over the data. The default is 1."
    arguments.add("learning", "--epochs", "N", text, type=int)
    text = "The seed that shuffles the samples. The default is 0."
    arguments.add("learning", "--seed", "N", text, type=int)
    arguments.port("Without --port, its core learns in the simulator.", required=False)
    arguments.reading_options()


@_command(_USE, "Score a model on labelled data.", "thermohd evaluate model.thd test.csv")
def evaluate(arguments: Arguments) -> None:
    arguments.model()
    arguments.data()
    arguments.reading_options()


@_command(_USE, "Print a label for each sample.", "thermohd predict model.thd new.csv")
def predict(arguments: Arguments) -> None:
    arguments.model()
    arguments.data()
    arguments.reading_options()


@_command(
    _USE,
    "Write an HTML page on a model, its data and its circuit.",
    "thermohd report model.thd log.csv -o report.html",
)
def report(arguments: Arguments) -> None:
    arguments.model()
    arguments.data()
    arguments.output("FILE", "The page to write. The default is report.html.", required=False)
    arguments.add(FILES, "--limit", "N", "Simulate only the first N samples.", type=int)
    arguments.board("The default is the one that the model was trained for, or the smallest fit.")
    text = "The folder of this model's build, to take post-route figures from."
    arguments.add(BOARD, "--build", "DIR", text)
    arguments.reading_options()


@_command(
    _HARDWARE,
    "Estimate a circuit's size and speed, without building it.",
    "thermohd estimate model.thd --board icebreaker",
)
def estimate(arguments: Arguments) -> None:
    arguments.model()
    arguments.board(required=True)
    arguments.circuit()


@_command(
    _HARDWARE,
    "Simulate the RTL, and compare it with the golden model.",
    "thermohd simulate model.thd log.csv --board icebreaker --limit 100",
)
def simulate(arguments: Arguments) -> None:
    arguments.model()
    arguments.data()
    arguments.limit()
    arguments.add(FILES, "--vcd", "FILE", "Write waveforms to this file.")
    arguments.force()
    arguments.board(required=True)
    arguments.circuit()
    text = "The simulator. The default is Verilator, if it is installed."
    arguments.add("simulation", "--simulator", "verilator|cxxrtl", text)
    text = "With --standalone: the sensor's rows a second. By default they come back to back."
    arguments.add("simulation", "--row-rate", "HZ", text, type=float)
    arguments.reading_options()


@_command(
    _HARDWARE,
    "Stress the generated Verilog with stalls and corner cases.",
    "thermohd verify model.thd log.csv --board icebreaker",
)
def verify(arguments: Arguments) -> None:
    arguments.model()
    arguments.data()
    arguments.limit("The default is from 2 to 32, by the circuit's speed.")
    arguments.board(required=True)
    arguments.circuit()
    text = "The simulator that cocotb drives. The default is each one that is installed."
    arguments.add("simulation", "--simulator", "icarus|verilator", text)
    text = "Simulate the synthesised core in place of the Verilog. This needs an iCE40 board."
    arguments.switch("simulation", "--netlist", text)
    arguments.reading_options()


@_command(
    _HARDWARE,
    "Build a bitstream for a board.",
    "thermohd build model.thd --board icebreaker -o bitstream",
)
def build(arguments: Arguments) -> None:
    arguments.model()
    arguments.output("DIR", "The folder for the bitstream, the Verilog and the tools' reports.")
    arguments.board(required=True)
    arguments.circuit()
    arguments.alarms()
    text = "The clock frequency in MHz. The default is the one that estimate gives."
    arguments.add("place and route", "--clock-mhz", "F", text, type=int)
    text = "Use the Yosys and nextpnr that come with ThermoHD (the default), or the system's."
    arguments.add("place and route", "--tools", "builtin|system", text)


@_command(
    _HARDWARE,
    "Write an IP core in Verilog, with a C driver and a datasheet.",
    "thermohd export model.thd --name mill -o ip",
)
def export(arguments: Arguments) -> None:
    arguments.model()
    arguments.output("DIR", "The folder for the core's files.")
    text = "The prefix of every module, file and C name. The default is thermohd."
    arguments.add("IP core", "--name", "NAME", text)
    text = "The bus that reaches the core's registers. The default is axi."
    arguments.add("IP core", "--bus", "axi|wishbone", text)
    arguments.board("The core is sized for it. The default is the smallest that the model fits.")
    arguments.circuit(standalone=False)


@_command(_BOARD, "Write a build to a board, with openFPGALoader.", "thermohd flash bitstream")
def flash(arguments: Arguments) -> None:
    arguments.add(FILES, "build", "DIR", "A folder that build wrote, or the bitstream in it.")
    arguments.board("The default is the one that the build is for.")
    text = "Load only the FPGA, until it is powered off, and leave the flash as it is."
    arguments.switch(BOARD, "--volatile", text)


@_command(
    _BOARD,
    "Classify a file or live rows on a board, and time its core.",
    "thermohd run model.thd log.csv --board icebreaker --port virtual",
)
def run(arguments: Arguments) -> None:
    arguments.model()
    arguments.data("With -, rows are read from standard input, and answered as they arrive.")
    arguments.limit()
    arguments.port()
    arguments.circuit()
    arguments.reading_options()


@_command(
    _BOARD,
    "Show a board's design, its model and its counters.",
    "thermohd status --board icebreaker --port /dev/ttyUSB1",
)
def status(arguments: Arguments) -> None:
    arguments.port()


@_command(
    _BOARD,
    "Load a model into a board, or check and repair the one there.",
    "thermohd upload new.thd --board icebreaker --port /dev/ttyUSB1",
)
def upload(arguments: Arguments) -> None:
    arguments.model()
    arguments.port()
    arguments.switch(BOARD, "--discard", "Overwrite what the board has learnt and not yet saved.")


@_command(
    _BOARD,
    "Save a board's model, with all that it has learnt.",
    "thermohd download model.thd --board icebreaker --port /dev/ttyUSB1 -o learnt.thd",
)
def download(arguments: Arguments) -> None:
    arguments.model("The model file that the board was given.")
    arguments.output("MODEL2", "The model file to write.")
    arguments.port(required=False)
    text = "In place of --port: a file of the state that an exported core's driver saved."
    arguments.add(BOARD, "--state", "FILE", text)
