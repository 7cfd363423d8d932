"""Arranges a flow graph as nested loops, since WebAssembly has no other backward branch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

Graph = Mapping[int, Sequence[int]]
MAX_LOOP_DEPTH = 40


class LoopDepthError(Exception):
    """The loops would nest deeper than MAX_LOOP_DEPTH."""


class Loop:
    """A strongly connected component. Each cycle passes `head`, or stays in an inner loop."""

    def __init__(self, nodes: list[int], predecessors: Graph, depth: int) -> None:
        if depth > MAX_LOOP_DEPTH:
            raise LoopDepthError
        self.head = nodes[0]
        self.nodes = set(nodes)
        self.body: list[int | Loop] = [
            self.head,
            *_iterate_components(nodes[1:], predecessors, depth),
        ]


def nest_loops(successors: Graph, roots: Iterable[int]) -> list[int | Loop]:
    """Return the nodes that `roots` reach, so that each edge goes forward or to a loop's head."""
    order = _sort_reverse_postorder(successors, roots)
    predecessors: dict[int, list[int]] = {node: [] for node in order}
    for node in order:
        for successor in successors[node]:
            predecessors[successor].append(node)
    return list(_iterate_components(order, predecessors, 0))


def _sort_reverse_postorder(successors: Graph, roots: Iterable[int]) -> list[int]:
    finished, seen = [], set()
    stack = [(-1, iter(roots))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                stack.append((node, iter(successors[node])))
                break
        else:
            finished.append(stack.pop()[0])
    return finished[-2::-1]


def _iterate_components(order: list[int], predecessors: Graph, depth: int) -> Iterator[int | Loop]:
    """Kosaraju's algorithm: in this order, the remaining nodes that reach a node are its loop."""
    remaining = {node: position for position, node in enumerate(order)}
    for head in order:
        if head not in remaining:
            continue
        members = [(remaining.pop(head), head)]
        for _, node in members:
            members += [
                (remaining.pop(other), other) for other in predecessors[node] if other in remaining
            ]
        if len(members) > 1 or head in predecessors[head]:
            yield Loop([node for _, node in sorted(members)], predecessors, depth + 1)
        else:
            yield head
