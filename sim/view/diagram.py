"""Lays out the state diagram of any control store: a box for each state, and the arcs between them.

The book's states have fixed grid positions. Any other state takes the free cell nearest to its
predecessor. Arcs are derived from the control words, and `Router` routes them. Both use a lattice
whose odd coordinates are cells, and whose even coordinates are the gaps between cells.
"""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.hdl.control.transfers import format_register_transfer, get_successor_states
from lc3hw.hdl.control.word import FETCH, Micro, Microcode
from lc3hw.isa import OPCODE, Opcode
from lc3hw.sim.view.router import Point, Router, get_distance

GRID_POSITIONS = {
    2: """
         1  . 18  .  .  .  . 49
         5  . 33 22  0  . 13 45
         9  . 35 21  4  .  . 37
        14  .  .  . 20 15 28 41
        12  . 32  .  .  . 30 43
         2  6 10 11  7  3  8 47
         .  . 24 29  . 44 36 48
         .  . 26 31 23  . 38 50
         . 25  .  . 16  . 39 52
         . 27  .  .  . 42 40 54
         .  .  .  . 51 34 59  .
    """,
    3: """
         1  . 18  .  .  .  . 49
         5 60 33 22  0 15 47 45
         9  . 28 21  4  .  . 37
        14  . 30  . 20 13  . 41
        12  . 32  .  .  .  . 43
         2  6 10 11  7  3  8 46
         . 56 17 19 61 44 36 52
         .  . 24 29  .  . 38 54
        57 35 26 31 23 48 39 53
         . 25  .  . 16 42 40 55
         . 27  .  . 51 34 59  .
    """,
}
COLUMN_COUNT, ROW_COUNT = 8, 11  #: at least one cell for each of the 64 states

# In pixels.
BOX_WIDTH, LINE_HEIGHT, PADDING = 116, 14, 14
GAP, WIDE_GAP = 26, 42  #: between columns; wide if it holds a vertical arc segment
CLEARANCE, BEND_CLEARANCE = 12, 20  #: above and below a box, for an arc that goes straight or turns
MAX_LINE_LENGTH = 18  #: characters
MAX_LABEL_LENGTH = 11  #: of an opcode's tab


class Arc(NamedTuple):
    source: int
    target: int
    label: str  #: the value of the condition that leads this way
    route: Sequence[Point] = ()


def format_transfers(row: Micro, edition: int) -> list[str]:
    return format_register_transfer(row, edition).replace("<-", "←").split(", ")


def wrap_transfers(parts: list[str]) -> list[str]:
    """Return the lines of a box. A transfer that is too long for one is broken before a `|`."""
    lines = (
        line for part in parts for line in textwrap.wrap(part.replace("|", " |"), MAX_LINE_LENGTH)
    )
    return [line.replace(" |", "|") for line in lines]


def find_predecessors(microcode: Microcode) -> dict[int, int]:
    """Map each state that is reachable from FETCH to a predecessor, in breadth-first order."""
    predecessors, queue = {FETCH: FETCH}, [FETCH]
    for state in queue:
        for successor in get_successor_states(microcode.get(state, Micro())):
            if successor not in predecessors:
                predecessors[successor] = state
                queue.append(successor)
    return predecessors


def assign_cells(microcode: Microcode, edition: int) -> dict[int, Point]:
    predecessors = find_predecessors(microcode)
    grid = [
        (2 * column + 1, 2 * row + 1) for row in range(ROW_COUNT) for column in range(COLUMN_COUNT)
    ]
    positions = zip(GRID_POSITIONS[edition].split(), grid, strict=True)
    cells = {
        int(name): cell for name, cell in positions if name != "." and int(name) in predecessors
    }
    for state, before in predecessors.items():
        if state not in cells:
            free_cells = [cell for cell in reversed(grid) if cell not in cells.values()]
            cells[state] = min(free_cells, key=lambda cell: get_distance(cell, cells[before]))
    return cells


def route_arcs(rows: Mapping[int, Micro], cells: Mapping[int, Point]) -> list[Arc]:
    """Return all arcs. One with no route is a self-loop, or is drawn as a label: "to 18"."""
    arcs = []
    for state, row in rows.items():
        targets = get_successor_states(row)
        arcs += [
            Arc(state, target, str(index) if len(targets) == 2 else "")
            for index, target in enumerate(targets)
        ]
    router = Router(cells.values(), [cells[arc.source] for arc in arcs if arc.source == arc.target])

    def get_routing_order(arc: Arc) -> tuple[bool, int]:
        length = get_distance(cells[arc.source], cells[arc.target])
        return length > 2 and not rows[arc.source].ird, length

    def route_arc(arc: Arc) -> Arc:
        if arc.target in (arc.source, FETCH):
            return arc
        fans_out = bool(rows[arc.source].ird)
        return arc._replace(route=router.add_route(cells[arc.source], cells[arc.target], fans_out))

    return [route_arc(arc) for arc in sorted(arcs, key=get_routing_order)]


class PixelLayout(NamedTuple):
    """Converts lattice coordinates to pixels. See `compute_pixel_layout`."""

    heights: Mapping[Point, int]  #: of the box in each cell
    xs: list[int]  #: of the centre of each lattice column
    ys: list[int]
    size: Point

    def get_box(self, cell: Point) -> tuple[int, int, int, int]:
        height = self.heights[cell]
        return self.xs[cell[0]] - BOX_WIDTH // 2, self.ys[cell[1]] - height // 2, BOX_WIDTH, height

    def get_polyline(self, route: Sequence[Point]) -> list[Point]:
        """Return the corners of `route`, from the edge of one box to the edge of the other."""
        corners = [
            (self.xs[x], self.ys[y])
            for before, (x, y), after in zip(route, route[1:], route[2:], strict=False)
            if before[0] != after[0] and before[1] != after[1]
        ]
        return [
            self.get_edge_point(route[0], route[1]),
            *corners,
            self.get_edge_point(route[-1], route[-2]),
        ]

    def get_edge_point(self, cell: Point, neighbour: Point) -> Point:
        x, y = cell
        return (
            self.xs[x] + (neighbour[0] - x) * BOX_WIDTH // 2,
            self.ys[y] + (neighbour[1] - y) * (self.heights[cell] // 2),
        )


def compute_pixel_layout(heights: Mapping[Point, int], arcs: Sequence[Arc]) -> PixelLayout:
    """Return the smallest layout in which boxes of `heights` and `arcs` do not overlap."""
    segments = [segment for arc in arcs for segment in pairwise(arc.route)]
    horizontal_points = {point for a, b in segments if a[1] == b[1] for point in (a, b)}
    arc_columns = {a[0] for a, b in segments if a[0] == b[0]}
    widths = [
        BOX_WIDTH if x % 2 else WIDE_GAP if x in arc_columns else GAP
        for x in range(2 * COLUMN_COUNT + 1)
    ]
    xs = [end - width // 2 for end, width in zip(accumulate(widths), widths, strict=True)]

    # Move each row down until, in every column, it is below the contents of the earlier rows.
    extents = dict.fromkeys(horizontal_points, BEND_CLEARANCE - CLEARANCE)
    extents |= {cell: height // 2 + CLEARANCE for cell, height in heights.items()}
    bottoms, ys = [0] * len(widths), [0]
    for y in range(1, 2 * ROW_COUNT + 1):
        row = {x: extent for (x, row_y), extent in extents.items() if row_y == y}
        lower_bounds = [bottoms[x] + extent for x, extent in row.items()]
        ys.append(max(ys[-1] + BEND_CLEARANCE, *lower_bounds) if row else ys[-1])
        for x, extent in row.items():
            bottoms[x] = ys[y] + extent
    return PixelLayout(heights, xs, ys, (sum(widths), max(bottoms)))


def format_opcode_label(opcode: Opcode, extensions: ExtensionSet) -> str:
    """Return the mnemonics of the instructions that decoding sends to the state `opcode`."""
    added = [i for i in extensions.instructions if i.semantics and OPCODE(i.spec.word) == opcode]
    names = [instruction.spec.name for instruction in added]
    if opcode != Opcode.RESERVED and all(i.mask != OPCODE.mask for i in added):
        names.insert(0, opcode.name)
    label = "/".join(dict.fromkeys(names)) or f"{opcode:04b}"
    return label if len(label) <= MAX_LABEL_LENGTH else f"{label[: MAX_LABEL_LENGTH - 1]}…"


def build_state_diagram(
    microcode: Microcode, edition: int, extensions: ExtensionSet = NO_EXTENSIONS
) -> dict[str, Any]:
    """Return diagram.js's data: `box` and `points` in pixels, `cell` and `route` on the lattice."""
    cells = assign_cells(microcode, edition)
    rows = {state: microcode.get(state, Micro()) for state in cells}
    lines = {state: wrap_transfers(format_transfers(row, edition)) for state, row in rows.items()}
    arcs = route_arcs(rows, cells)
    heights = {cells[state]: PADDING + LINE_HEIGHT * max(len(lines[state]), 2) for state in cells}
    layout = compute_pixel_layout(heights, arcs)
    has_decode_state = any(row.ird for row in rows.values())
    opcodes = {
        code.value: format_opcode_label(code, extensions) for code in Opcode if has_decode_state
    }
    return {
        "size": layout.size,
        "lattice": (2 * COLUMN_COUNT, 2 * ROW_COUNT),
        "nodes": [
            {
                "state": state,
                "opcode": opcodes.get(state, ""),
                "lines": lines[state],
                "cell": cell,
                "box": layout.get_box(cell),
            }
            for state, cell in cells.items()
        ],
        "arcs": [
            arc._asdict() | {"points": arc.route and layout.get_polyline(arc.route)} for arc in arcs
        ],
    }
