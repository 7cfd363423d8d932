from dataclasses import replace
from itertools import combinations, pairwise
from random import Random

import pytest

from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.transfers import get_successor_states
from lc3hw.hdl.control.word import Cond, Micro
from lc3hw.sim.view.diagram import build_state_diagram


def randomize_successors(seed):
    """Return the book's microcode, with random successors for some or all states."""
    random, microcode = Random(seed), dict(MICROCODE[3])
    for state in random.sample(range(64), random.choice([3, 12, 64])):
        row = microcode.get(state, microcode[49])
        microcode[state] = replace(row, j=random.randrange(64), cond=random.choice(list(Cond)))
    return microcode


def do_overlap(a, b):
    """Return whether two rectangles overlap. Either may be a line."""
    return all(a[n] < b[n] + b[n + 2] and b[n] < a[n] + a[n + 2] for n in (0, 1))


CHAIN = {state: Micro(j=(state + 1) % 64) for state in range(64)}
STORES = [(MICROCODE[2], 2), (MICROCODE[3], 3), (CHAIN, 2), ({}, 3)]


@pytest.mark.parametrize(
    "microcode, edition", STORES + [(randomize_successors(seed), 3) for seed in range(12)]
)
def test_any_control_store_has_all_arcs_and_no_overlaps(microcode, edition):
    diagram = build_state_diagram(microcode, edition)
    boxes = {node["state"]: node["box"] for node in diagram["nodes"]}
    assert sorted((arc["source"], arc["target"]) for arc in diagram["arcs"]) == sorted(
        (state, target)
        for state in boxes
        for target in get_successor_states(microcode.get(state, Micro()))
    )
    assert {arc["target"] for arc in diagram["arcs"]} | {18} == set(boxes)
    assert not any(do_overlap(a, b) for a, b in combinations(boxes.values(), 2))
    for arc in diagram["arcs"]:
        for (x1, y1), (x2, y2) in pairwise(arc["points"]):
            segment = min(x1, x2), min(y1, y2), abs(x1 - x2), abs(y1 - y2)
            assert x1 == x2 or y1 == y2
            assert not any(do_overlap(segment, box) for box in boxes.values()), arc


@pytest.mark.parametrize("edition", [2, 3])
def test_the_books_diagram_has_every_state_and_breaks_off_only_long_arcs(edition):
    diagram = build_state_diagram(MICROCODE[edition], edition)
    assert {node["state"] for node in diagram["nodes"]} == set(MICROCODE[edition])
    unrouted = [arc for arc in diagram["arcs"] if not arc["route"]]
    assert {arc["target"] for arc in unrouted if arc["source"] != arc["target"]} == {18, 45}
    labels = {arc["target"]: arc["label"] for arc in diagram["arcs"] if arc["source"] == 18}
    assert labels == {33: "0", 49: "1"}
