"""The facts that describe an FPGA family. Each family's module fills in one `Family`."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class PinFormat:
    """The syntax of the constraint file that assigns each port to a pin.

    Attributes
    ----------
    file_name : str
        The file's name in a build folder.
    mark : bytes
        Text near the start of the file, which shows that a build wrote it and may replace it.
    pin : str
        The template for one port. Its fields are ``{port}``, ``{pin}``, ``{io_standard}`` (such
        as ``LVCMOS33``) and ``{pull_up}``.
    pull_up : str
        What ``{pull_up}`` stands for on a pin with a pull-up. On other pins it is empty.
    clock : str
        The template that states the oscillator's frequency, ``{mhz}``, if the format can.
    """

    file_name: str
    mark: bytes
    pin: str
    pull_up: str
    clock: str = ""


@dataclass(frozen=True)
class Program:
    """A command-line program that comes in a Python package.

    Attributes
    ----------
    name : str
        The program's name. A YoWASP module runs it with its function ``run_NAME``.
    module : str
        The YoWASP module that holds the program, or any other module that ``python -m`` runs.
    system_name : str
        The program's name on the system's path, where that differs from `name`.
    """

    name: str
    module: str
    system_name: str = ""

    @property
    def package(self) -> str:
        """The name of the Python package that installs the program."""
        return self.module.partition(".")[0]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The commands that turn Verilog into a bitstream.

    In the arguments, ``{pins}``, ``{routed}`` and ``{bitstream}`` stand for the constraint file,
    the routed design and the bitstream. The arguments and `synthesis` may also use the fields that
    `Family.part_fields` returns.

    Attributes
    ----------
    yosys_setup : tuple of str
        Yosys commands to run before synthesis.
    synthesis : str
        Yosys' synthesis command, which must have the labels ``map_ffs`` and ``map_luts``.
    ease_placement : str
        A Yosys command that costs a few LUTs and makes a nearly full design easier to place. It is
        used only after nextpnr has found no legal placement.
    router, packer : Program
        The family's nextpnr, and the program that packs its result into a bitstream.
    router_arguments : tuple of str
        The arguments that give nextpnr the constraint file.
    placer_options : tuple of str
        Options for nextpnr's placer. They are left out if the system's nextpnr lacks one.
    fallback_placer : tuple of str
        The options that select another placer, for a netlist that the usual one cannot place.
    routed_option : str
        nextpnr's option for writing the file that the packer reads.
    packer_arguments : tuple of str
        The packer's whole command line.
    bitstream : str
        The bitstream's name in a build folder.
    bitstream_mark : bytes
        Bytes near the start of every bitstream, such as its synchronisation word.
    lut_cells : tuple of str
        The cell types in nextpnr's report that count as LUTs.
    block_ram_cell, dsp_cell : str
        The cell types of a block RAM and of a DSP block in that report.
    dsp_registers : mapping
        For each type of DSP cell whose inside nextpnr does not time, the parameter values that show
        that the cell holds its input and output registers. A build fails on any other values.
    """

    yosys_setup: tuple[str, ...] = ()
    synthesis: str
    ease_placement: str = ""
    router: Program
    router_arguments: tuple[str, ...]
    placer_options: tuple[str, ...] = ()
    fallback_placer: tuple[str, ...] = ()
    routed_option: str
    packer: Program
    packer_arguments: tuple[str, ...]
    bitstream: str
    bitstream_mark: bytes
    lut_cells: tuple[str, ...]
    block_ram_cell: str
    dsp_cell: str
    dsp_registers: Mapping[str, Mapping[str, int]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class CellModels:
    """Yosys' Verilog models of a family's cells, on which `verify --netlist` runs.

    Attributes
    ----------
    file : str
        The path of the models inside the Yosys package.
    preamble : str
        Verilog that has to come before the models.
    accurate : tuple of str
        Prefixes of the cell types whose models are known to behave as the chip does.
    """

    file: str
    preamble: str = ""
    accurate: tuple[str, ...]


def _no_part_fields(device: Sequence[str]) -> dict[str, str]:
    return {}


@dataclass(frozen=True, kw_only=True)
class Family:
    """Everything that ThermoHD knows about an FPGA family, except its primitives.

    The primitives are in `rtl.vendor`. The figures come from the data sheet, or from building many
    designs with benchmarks/cost_model.py.

    Attributes
    ----------
    title : str
        The family's name as its vendor writes it, for messages.
    ram_shapes : tuple of (int, int)
        The (depth, width) configurations of a block RAM.
    ram_cost : int
        The cost that Yosys gives a block RAM when it maps a memory. An input of the multiplexer
        that joins several block RAMs costs 0.5.
    bank_styles : tuple of str
        The values of Yosys' ``ram_style`` that the planner may choose for the sample buffer.
    slow_ram : bool
        Whether reading a block RAM takes most of a clock cycle.
    has_spram : bool
        Whether some parts have SPRAM. If so, the family's primitives must include it.
    uses_dsps : bool
        Whether Yosys puts products in DSP blocks.
    usable : float
        The fraction of a part's LUTs that a design can fill and still meet the clocks below.
    most_luts : float
        The largest design that routes in a reasonable time, on any part.
    most_tree_luts : float
        The most LUTs in the adder trees of a learnt basis that route in a reasonable time. Their
        wires are denser than those of other logic.
    lut_weights : dict
        The LUTs that one unit of each term of `rtl.planner.cost.logic_terms` takes.
    routing_adds_luts : bool
        Whether nextpnr's LUT count is final only after routing, and not already after packing.
    clocks : tuple of (float, int)
        Pairs of (most LUTs, MHz), smallest first. A design gets the first clock that it fits.
    wide_mhz : int
        The highest clock for a design with longer paths, as `rtl.planner.cost.clock_mhz` judges.
    dsp_mhz : int
        The highest clock that the planner gives a design with DSP blocks.
    times_dsps : bool
        Whether nextpnr times the paths through DSP blocks, so that a user may exceed `dsp_mhz`.
    pll_lock_is_steady : bool
        Whether the PLL's lock output can control the reset. If not, the reset waits a fixed time.
    device_options : str
        A regular expression for the nextpnr options that a board's `device` may contain. A board
        file can pass no others, since some options run scripts or write files.
    part_fields : callable
        Returns the extra fields for the templates of `recipe`, given a board's `device`.
    pin_format : PinFormat
        The syntax of the pin constraints.
    recipe : Recipe
        The commands that build a bitstream.
    cell_models : CellModels or None
        The models for simulating a synthesised netlist, or None if they cannot be trusted.
    unmodelled_cells : str
        Without `cell_models`, the cells that Yosys models wrongly or not at all, for a message.
    loads_without_flash : bool
        Whether openFPGALoader can configure the FPGA directly, as ``flash --volatile`` asks.
    """

    title: str

    ram_shapes: tuple[tuple[int, int], ...]
    ram_cost: int
    bank_styles: tuple[str, ...]
    slow_ram: bool
    has_spram: bool = False
    uses_dsps: bool
    usable: float
    most_luts: float = math.inf
    most_tree_luts: float = math.inf
    lut_weights: dict[str, float]
    routing_adds_luts: bool = False

    clocks: tuple[tuple[float, int], ...]
    wide_mhz: int
    dsp_mhz: int
    times_dsps: bool
    pll_lock_is_steady: bool = True

    device_options: str
    part_fields: Callable[[Sequence[str]], dict[str, str]] = _no_part_fields
    pin_format: PinFormat
    recipe: Recipe
    cell_models: CellModels | None = None
    unmodelled_cells: str = "cells"
    loads_without_flash: bool = True

    @property
    def least_ram_depth(self) -> int:
        """The depth of a block RAM in its widest configuration."""
        return min(depth for depth, _ in self.ram_shapes)
