"""The cocotb bench. It runs inside the simulator, plays a script and records what comes out.

The script is the JSON file that $THERMOHD_SCRIPT names. It has a `seed`, the `timeout_cycles` after
which a silent core counts as hung, and a list of `phases`. Each phase has these keys:

beats, writes, reads
    Raw payloads. The writes are offered as soon as the first beat is in, so they have to wait for
    that sample. The reads are offered once the last beat is in.
sample_beats
    How many beats a sample has.
teach_classes
    For each sample, the class to learn it as, or -1. It is empty if nothing is learnt.
results
    How many results to wait for.
stall
    Whether to add random gaps to the inputs and random back-pressure to the results.
reset
    Whether to reset the core at the end of the phase.
"""

import json
import os
import random
from collections import deque
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge

_OUTPUTS = (
    "samples__ready", "bus__ready", "results__valid", "results__payload",
    "distances__valid", "distances__payload", "idle", "unsure",
)  # fmt: skip


class _Source:
    """Drives a stream into the core. Between payloads it drives random bits, with `valid` low."""

    def __init__(self, dut: Any, name: str, payloads: list[int], rng: random.Random) -> None:
        self._valid = dut[f"{name}__valid"]
        self._payload = dut[f"{name}__payload"]
        self._rng = rng
        self.waiting = deque(payloads)
        self.offering = False
        self._valid.value = 0

    def step(self, ready: int, may_offer: bool) -> None:
        """Advance one cycle. A payload stays until it is taken, and the next needs `may_offer`."""
        if self.offering and not ready:
            return
        if self.offering:
            self.waiting.popleft()
        was_offering = self.offering
        self.offering = may_offer and bool(self.waiting)
        if self.offering or was_offering:
            junk = self._rng.getrandbits(len(self._payload))
            self._payload.value = self.waiting[0] if self.offering else junk
            self._valid.value = int(self.offering)


async def _play(dut: Any, phase: dict[str, Any], timeout_cycles: int, rng: random.Random) -> Any:
    """Play one phase of the script, and return the outputs that the core gave in it."""
    samples = _Source(dut, "samples", phase["beats"], rng)
    bus = _Source(dut, "bus", phase["writes"] + phase["reads"], rng)
    outputs = {name: dut[name] for name in _OUTPUTS}
    edge = RisingEdge(dut.clk)
    stall = phase["stall"]
    words: list[int] = []
    unsure: list[int] = []
    distances: list[int] = []
    results: list[int] = []
    stalled_result = None
    idle_cycles = 0
    pause_cycles = 0
    taking_results = False
    dut.results__ready.value = 0
    while samples.waiting or bus.waiting or len(results) < phase["results"]:
        await edge
        try:
            now = {name: int(port.value) for name, port in outputs.items()}
        except ValueError:
            unknown = [name for name, port in outputs.items() if not port.value.is_resolvable]
            raise AssertionError(f"X or Z on {', '.join(unknown)}") from None
        offered = now["results__payload"] if now["results__valid"] else None
        assert stalled_result in (None, offered), "a result changed before it was taken"
        stalled_result = None if taking_results else offered
        # `unsure` belongs to the result that was taken in the previous cycle.
        if len(unsure) < len(results):
            unsure.append(now["unsure"])
        if now["bus__ready"] and len(bus.waiting) <= len(phase["reads"]):
            assert dut.word.value.is_resolvable, "X or Z on word"
            words.append(int(dut.word.value))
        if taking_results and offered is not None:
            results.append(offered)
        if now["distances__valid"]:
            distances.append(now["distances__payload"])

        waiting_before = len(samples.waiting) + len(bus.waiting)
        beats_sent = len(phase["beats"]) - len(samples.waiting)
        loading = len(bus.waiting) - now["bus__ready"] > len(phase["reads"])
        bus_due = not samples.waiting or (loading and beats_sent > 0)
        bus.step(now["bus__ready"], bus_due and not (stall and rng.random() < 0.1))
        # Later samples wait for the first write. From then on the core has to keep them out.
        none_written = loading and len(bus.waiting) == len(phase["writes"]) + len(phase["reads"])
        held = none_written and beats_sent + samples.offering >= phase["sample_beats"]
        samples.step(now["samples__ready"], not held and not (stall and rng.random() < 0.3))
        if phase["teach_classes"] and samples.waiting:
            sample = (len(phase["beats"]) - len(samples.waiting)) // phase["sample_beats"]
            teach_class = phase["teach_classes"][sample]
            dut.teach.value = int(teach_class >= 0)
            dut.label.value = max(teach_class, 0)
        # Short stalls test the last stage, and long ones back the whole pipeline up.
        if stall and offered is not None and not pause_cycles and rng.random() < 0.15:
            pause_cycles = rng.randrange(timeout_cycles // 4)
        pause_cycles = max(pause_cycles - 1, 0)
        wants_results = len(results) < phase["results"] and not pause_cycles
        taking_results = wants_results and not (stall and rng.random() < 0.3)
        dut.results__ready.value = int(taking_results)

        moved = waiting_before > len(samples.waiting) + len(bus.waiting) or offered is not None
        idle_cycles = 0 if moved else idle_cycles + 1
        assert idle_cycles < timeout_cycles, f"the core hung after {len(results)} results"
    await edge
    if len(unsure) < len(results):
        unsure.append(int(dut.unsure.value))
    dut.teach.value = 0
    if phase["reset"]:
        dut.rst.value = 1
        await edge
        dut.rst.value = 0
    else:
        await edge
        await edge
        assert dut.idle.value and not dut.results__valid.value, "the core has output left over"
    return {"distances": distances, "results": results, "unsure": unsure, "words": words}


@cocotb.test()
async def play_script(dut: Any) -> None:
    """Play every phase, and write recording.json, or failure.txt if a check fails."""
    path = Path(os.environ["THERMOHD_SCRIPT"])
    script = json.loads(path.read_text())
    rng = random.Random(script["seed"])
    for name in ("rst", "samples__payload", "bus__payload", "teach", "label", "hold"):
        dut[name].value = 0
    Clock(dut.clk, 2, "step").start(start_high=False)
    try:
        recording = [
            await _play(dut, phase, script["timeout_cycles"], rng) for phase in script["phases"]
        ]
    except AssertionError as error:
        path.with_name("failure.txt").write_text(str(error))
        raise
    path.with_name("recording.json").write_text(json.dumps(recording))
