"""The flat module that Yosys writes as JSON: ports, named signals and cells, joined by nets."""

import re
from typing import Any, NamedTuple

from lc3hw.sim.backends.verilog.sources import StagedSources

#: Numbers of nets, the least significant first. 0 and 1 are the constants.
type Nets = tuple[int, ...]
UNDEFINED = -1  #: x or z
OUTPUT_PORTS = ("Y", "Q", "RD_DATA")


class Cell:
    def __init__(
        self, type: str, ports: dict[str, Nets], parameters: dict[str, str], location: str
    ) -> None:
        self.type, self.ports, self.parameters = type, ports, parameters
        self.location = location  #: for `StagedSources.create_diagnostic`

    @property
    def output(self) -> Nets:
        return next((self.ports[name] for name in OUTPUT_PORTS if name in self.ports), ())

    def get_parameter(self, name: str) -> int:
        return parse_constant(self.parameters.get(name, "0"))


class NamedSignal(NamedTuple):
    nets: Nets
    offset: int  #: the lowest index
    is_ascending: bool  #: declared as [0:15]
    location: str


def parse_constant(digits: str) -> int:
    """Return the value of binary `digits`, with x and z as 0."""
    return int("0" + digits.replace("x", "0").replace("z", "0"), 2)


def _parse_nets(bits: list[int | str]) -> Nets:
    return tuple(UNDEFINED if bit in ("x", "z") else int(bit) for bit in bits)


class FlatModule:
    def __init__(self, name: str, data: Any, sources: StagedSources) -> None:
        self.name, self.sources = name, sources
        #: By port, "input", "output" or "inout"
        self.directions: dict[str, str] = {n: p["direction"] for n, p in data["ports"].items()}
        self.signals: dict[str, NamedSignal] = {}
        self.high_nets: set[int] = set()  #: whose initial value is 1
        for signal_name, wire in data["netnames"].items():
            nets, attributes = _parse_nets(wire["bits"]), wire["attributes"]
            digits = zip(nets, reversed(attributes.get("init", "")), strict=False)
            self.high_nets.update(net for net, digit in digits if digit == "1")
            if not wire["hide_name"] and not re.search(r"\$(func|task|\d|.*\$\d)", signal_name):
                self.signals[signal_name] = NamedSignal(
                    nets, wire.get("offset", 0), "upto" in wire, attributes.get("src", "")
                )
        self.cells: list[Cell] = []
        self.arrays: dict[str, Cell] = {}
        for cell_name, entry in data["cells"].items():
            ports = {port: _parse_nets(bits) for port, bits in entry["connections"].items()}
            location = entry["attributes"].get("src", "")
            self.cells.append(cell := Cell(entry["type"], ports, entry["parameters"], location))
            if cell.type == "$mem_v2":
                self.arrays[cell_name.removeprefix("\\")] = cell

    def find_signal_name(self, net: int) -> str | None:
        """Return the name nearest to the top of a signal that has `net`."""
        names = (name for name, signal in self.signals.items() if net in signal.nets)
        return min(names, key=lambda name: (name.count("."), len(name)), default=None)
