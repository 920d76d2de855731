"""The cocotb bench. It runs inside the simulator, plays a script and records what comes out.

The script, in the file that $THERMOHD_SCRIPT names, has a `seed`, a `patience` in cycles and a list
of `phases`. A phase gives `writes`, `beats` and `reads` (raw payloads), each sample's entry in
`lessons`, the number of `results` to wait for, whether to `stall` at random, and whether to `reset`
at its end. The writes are offered as soon as the first beat is in, so they have to wait for that
sample; it has `sample_beats` beats. The reads are offered once the last beat is in.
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
    """Offers payloads on a stream, and junk while it has none to offer."""

    def __init__(self, dut: Any, name: str, payloads: list[int], rng: random.Random) -> None:
        self._valid, self._payload = dut[f"{name}__valid"], dut[f"{name}__payload"]
        self._rng = rng
        self.waiting = deque(payloads)
        self.offering = False
        self._valid.value = 0

    def step(self, ready: int, willing: bool) -> None:
        if self.offering and not ready:
            return
        if self.offering:
            self.waiting.popleft()
        was_offering, self.offering = self.offering, willing and bool(self.waiting)
        if self.offering or was_offering:
            junk = self._rng.getrandbits(len(self._payload))
            self._payload.value = self.waiting[0] if self.offering else junk
            self._valid.value = int(self.offering)


async def _play(dut: Any, phase: dict[str, Any], patience: int, rng: random.Random) -> Any:
    samples = _Source(dut, "samples", phase["beats"], rng)
    bus = _Source(dut, "bus", phase["writes"] + phase["reads"], rng)
    words: list[int] = []
    unsure: list[int] = []
    outputs = {name: dut[name] for name in _OUTPUTS}
    distances: list[int] = []
    results: list[int] = []
    edge, refused, waited, pause, taking = RisingEdge(dut.clk), None, 0, 0, False
    dut.results__ready.value = 0
    while samples.waiting or bus.waiting or len(results) < phase["results"]:
        await edge
        try:
            now = {name: int(port.value) for name, port in outputs.items()}
        except ValueError:
            unknown = [name for name, port in outputs.items() if not port.value.is_resolvable]
            raise AssertionError(f"X or Z on {', '.join(unknown)}") from None
        offered = now["results__payload"] if now["results__valid"] else None
        assert refused in (None, offered), "a result changed before it was taken"
        refused = None if taking else offered
        unsure += [now["unsure"]] * (len(results) - len(unsure))
        if now["bus__ready"] and len(bus.waiting) <= len(phase["reads"]):
            assert dut.word.value.is_resolvable, "X or Z on word"
            words.append(int(dut.word.value))
        if taking and offered is not None:
            results.append(offered)
        if now["distances__valid"]:
            distances.append(now["distances__payload"])

        before = len(samples.waiting) + len(bus.waiting)
        sent = len(phase["beats"]) - len(samples.waiting)
        stall = phase["stall"]
        loading = len(bus.waiting) - now["bus__ready"] > len(phase["reads"])
        due = not samples.waiting or (loading and sent > 0)
        bus.step(now["bus__ready"], due and not (stall and rng.random() < 0.1))
        # Later samples wait for the first write. From then on the core has to keep them out.
        early = len(bus.waiting) == len(phase["writes"]) + len(phase["reads"]) and loading
        held = early and sent + samples.offering >= phase["sample_beats"]
        samples.step(now["samples__ready"], not held and not (stall and rng.random() < 0.3))
        if phase["lessons"] and samples.waiting:
            number = (len(phase["beats"]) - len(samples.waiting)) // phase["sample_beats"]
            lesson = phase["lessons"][number]
            dut.teach.value, dut.label.value = int(lesson >= 0), max(lesson, 0)
        # Short refusals test the last stage; long ones back the whole pipeline up.
        if stall and offered is not None and not pause and rng.random() < 0.15:
            pause = rng.randrange(patience // 4)
        pause = max(pause - 1, 0)
        taking = (
            len(results) < phase["results"] and not pause and not (stall and rng.random() < 0.3)
        )
        dut.results__ready.value = int(taking)

        moved = before > len(samples.waiting) + len(bus.waiting) or offered is not None
        waited = 0 if moved else waited + 1
        assert waited < patience, f"the core hung after {len(results)} results"
    await edge
    unsure += [int(dut.unsure.value)] * (len(results) - len(unsure))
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
async def script(dut: Any) -> None:
    path = Path(os.environ["THERMOHD_SCRIPT"])
    plan = json.loads(path.read_text())
    rng = random.Random(plan["seed"])
    for name in ("rst", "samples__payload", "bus__payload", "teach", "label", "hold"):
        dut[name].value = 0
    Clock(dut.clk, 2, "step").start(start_high=False)
    try:
        seen = [await _play(dut, phase, plan["patience"], rng) for phase in plan["phases"]]
    except AssertionError as error:
        path.with_name("failure.txt").write_text(str(error).partition("\n")[0])
        raise
    path.with_name("seen.json").write_text(json.dumps(seen))
