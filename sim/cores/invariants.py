"""Guesses from simulation what a core's unnamed registers hold between two instructions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import and_, or_
from random import Random
from typing import NamedTuple

from lc3hw import isa
from lc3hw.sim.backends.simulator import Probe, count_words
from lc3hw.sim.cores.builder import PlacementError
from lc3hw.sim.cores.campaign import Campaign
from lc3hw.sim.cores.random_programs import RandomLoop

PROGRAM_COUNT, PROGRAM_STEPS, MAX_ATTEMPTS = 12, 150, 300
#: What a word may equal, and the signal and increment that give that
RELATIONS = {"PC": ("pc", 0), "PC + 1": ("pc", 1), "PC - 1": ("pc", -1), "M[PC]": ("next_word", 0)}


class Invariant(NamedTuple):
    """Of the state element `element`: `bit` has `value`, or else the word equals `relation`."""

    element: int
    bit: int = 0
    value: int = 0
    relation: str = ""


ONE_HOT_CC = Invariant(-1, relation="exactly one of N, Z and P is set")


def _sample_boundaries(campaign: Campaign, names: Sequence[str]) -> list[dict[str, int]]:
    """Return the signals `names` after reset, and after each step of some random programs."""
    runner, widths, random, data = campaign.runner, campaign.model.widths, Random(0), bytearray()
    rows, program_count = [], 0
    for word in 0, isa.WORD:  # so that no register equals M[PC] by chance
        state, engine = runner.reset_state.copy(), runner.create_engine()
        state.memory[state.pc] = word
        engine.reset(state)
        rows.append(engine.sample_signals(names))
    for _ in range(MAX_ATTEMPTS if campaign.setups else 0):
        with suppress(PlacementError):
            loop = RandomLoop(runner.create_builder(), random, campaign.operations)
            program = loop.build_program(random.choice(campaign.setups), PROGRAM_STEPS)
            engine = runner.create_engine()
            with engine.sampling(
                Probe(tuple(names), "between_steps"), lambda *a: data.extend(a[2].cast("B"))
            ):
                runner.run_program(program, engine)
            if (program_count := program_count + 1) == PROGRAM_COUNT:
                break
    position = 0
    while position < len(data):
        rows.append({})
        for name in names:
            start, position = position, position + 2 * count_words(widths[name])
            rows[-1][name] = int.from_bytes(data[start:position], "little")
    return rows


def guess_invariants(campaign: Campaign, elements: Sequence[int]) -> Iterator[Invariant]:
    """Yield what holds of the state `elements` at every boundary that was simulated."""
    model, netlist = campaign.model, campaign.model.testbench.netlist
    names = {index: f"element{index}" for index in elements}
    for index, name in names.items():
        model.add_signal(name, netlist.state_elements[index].current)
    rows = _sample_boundaries(campaign, ["pc", "cc", "next_word", *names.values()])
    if all(row["cc"] in (isa.N, isa.Z, isa.P) for row in rows):
        yield ONE_HOT_CC
    for index, name in names.items():
        ones, possible = (reduce(op, (row[name] for row in rows)) for op in (and_, or_))
        for bit in range(model.widths[name]):
            if not (ones ^ possible) >> bit & 1:
                yield Invariant(index, bit, ones >> bit & 1)
        for relation, (source, increment) in RELATIONS.items() if model.widths[name] == 16 else ():
            if all(row[name] == row[source] + increment & isa.WORD for row in rows):
                yield Invariant(index, relation=relation)
