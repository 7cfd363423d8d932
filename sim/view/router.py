"""Routes the state diagram's arcs through the gaps between its boxes."""

from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import pairwise

Point = tuple[int, int]
DOWN, LEFT, RIGHT, UP = (0, 1), (-1, 0), (1, 0), (0, -1)

# Route costs. An arc that would cost more than MAX_COST is drawn as a label, such as "to 45".
STEP_COST, SHARED_STEP_COST, BEND_COST, SIDE_ENTRY_COST, CROSSING_COST, MAX_COST = (
    4,
    1,
    6,
    3,
    30,
    56,
)


def get_distance(a: Point, b: Point) -> int:
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


class Router:
    """Arcs share a segment only within a bundle: those to one state, or from the decode state."""

    def __init__(self, boxes: Iterable[Point], self_loop_cells: Iterable[Point]) -> None:
        self.boxes = set(boxes)
        self.loops = {(x + 1, y) for x, y in self_loop_cells}  #: each is drawn at its box's right
        self.width = max(x for x, _ in self.boxes) + 1
        self.height = max(y for _, y in self.boxes) + 1
        self.segments: dict[frozenset[Point], object] = {}  #: the bundle that occupies each segment
        self.points: dict[Point, object] = {}

    def add_route(self, start: Point, end: Point, fans_out: bool) -> list[Point]:
        """Find the cheapest route between two boxes and reserve it. Return [] if there is none."""
        bundle = ("from", start) if fans_out else ("to", end)
        queue: list[tuple[int, list[Point], Point]] = [(0, [start], DOWN)]
        visited = set()
        while queue:
            cost, route, heading = heappop(queue)
            point = route[-1]
            if cost > MAX_COST and not fans_out:
                break
            if point == end:
                self.segments |= {frozenset(segment): bundle for segment in pairwise(route)}
                self.points |= dict.fromkeys(route[1:-1], bundle)
                return route
            if (point, heading) in visited:
                continue
            visited.add((point, heading))
            is_crossing = self.points.get(point, bundle) != bundle
            for direction in (heading,) if is_crossing else (DOWN, LEFT, RIGHT, UP):
                neighbour = point[0] + direction[0], point[1] + direction[1]
                occupant = self.segments.get(frozenset((point, neighbour)))
                if occupant in (None, bundle) and self.can_step(point, neighbour, end):
                    step_cost = SHARED_STEP_COST if occupant else STEP_COST
                    step_cost += BEND_COST if direction != heading else 0
                    step_cost += CROSSING_COST if is_crossing else 0
                    step_cost += SIDE_ENTRY_COST if neighbour == end and direction != DOWN else 0
                    heappush(queue, (cost + step_cost, [*route, neighbour], direction))
        return []

    def can_step(self, point: Point, neighbour: Point, end: Point) -> bool:
        """Return whether a segment is allowed. None goes upwards out of a box or into one."""
        if not (0 < neighbour[0] <= self.width and 0 < neighbour[1] <= self.height):
            return False
        if neighbour[1] < point[1] and (point in self.boxes or neighbour in self.boxes):
            return False
        return neighbour == end or not (neighbour in self.boxes or neighbour in self.loops)
