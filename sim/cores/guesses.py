"""Guesses what a core's signals mean, from their names, their widths and the netlist."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial

from lc3hw.errors import Error
from lc3hw.sim.backends.netlist.circuit import Bits, is_constant
from lc3hw.sim.backends.verilog.declarations import Declarations
from lc3hw.sim.backends.verilog.module import FlatModule
from lc3hw.sim.backends.verilog.reader import FLIP_FLOPS, Clocking, VerilogNetlist
from lc3hw.sim.engines.core.core_file import REGISTER_FILE, MemorySpec

MIN_RAM_WORDS = 128
PC_NAME = r"\bpc\b|program counter|\bpc(reg|out|q)\b"
ACTIVE_LOW_NAME = r"\b(n|b|l)$|^n\b"
CC_BIT_NAMES = ("n|neg|negative", "z|zero", "p|pos|positive")


def split_words(name: str) -> str:
    """Return a name in lower case, with a space between its words."""
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).lower().strip()


def find_name(names: Iterable[str], *patterns: str, unless: str = "$^") -> str | None:
    """Return the name nearest to the top that matches the earliest of `patterns`."""
    names = sorted(names, key=lambda name: (name.count("."), len(name), name))
    names = [name for name in names if not re.search(unless, split_words(name))]
    matches = (n for pattern in patterns for n in names if re.search(pattern, split_words(n)))
    return next(matches, None)


def list_top_modules(declarations: Declarations) -> list[str]:
    """Return the modules that may be the core: any with a memory port first, then by size."""
    modules, ranks = declarations.modules, {}
    for name, (_, text) in modules.items():
        hierarchy = declarations.find_hierarchy(name)
        header = re.split(r"\b(?:always|assign|initial)", text)[0]
        ports = split_words(" ".join(re.findall(r"\b(?:input|output|inout)\b[^;)]*", header)))
        has_pc = any(re.search(PC_NAME, split_words(modules[n].text)) for n in hierarchy)
        has_port = all(re.search(p, ports) for p in (r"addr|\bmar\b", "data|dout|mdr", "cl(oc)?k"))
        if ports and name.isidentifier():
            ranks[name] = has_pc, has_pc and has_port, len(hierarchy), len(text)
    names = sorted(ranks, key=ranks.__getitem__, reverse=True)
    largest = sorted(ranks, key=lambda name: ranks[name][2:])[-1:]  # its RAM may be inside
    return list(dict.fromkeys(names[:1] + largest + names))


class CoreGuesser:
    def __init__(self, module: FlatModule) -> None:
        self.module = module
        self.widths = {name: len(signal.nets) for name, signal in module.signals.items()}
        inputs = [name for name, direction in module.directions.items() if direction == "input"]
        self.clock = self._find_clock(inputs)
        self.netlist = netlist = VerilogNetlist(module, Clocking(self.clock, allows_latches=True))
        self.inputs = {n: netlist.add_register(self.widths[n]) for n in inputs if n != self.clock}
        for name, bits in self.inputs.items():
            netlist.drive_input(name, partial(lambda bits, _: bits, bits))
        netlist.translate_module()
        input_wires = {wire for bits in self.inputs.values() for wire in bits}
        #: By each name of a register, its wires
        self.registers: dict[str, Bits] = {}
        for name, signal in module.signals.items():
            bits = netlist.high.get_bits(signal.nets)
            if all(wire in netlist.stored_wires for wire in bits) and input_wires.isdisjoint(bits):
                self.registers[name] = bits

    def _find_clock(self, inputs: list[str]) -> str:
        names = [name for name in inputs if self.widths[name] == 1]
        if not names:
            raise Error(f"`{self.module.name}` has no 1-bit input that could be its clock")
        cells = (cell for cell in self.module.cells if cell.type in FLIP_FLOPS)
        counts = Counter(cell.ports["CLK"] for cell in cells)
        most_used = max(names, key=lambda name: counts[self.module.signals[name].nets])
        return find_name(names, "cl(oc)?k", unless=r"\b(en|enable)\b") or most_used

    def list_ports(self, width: int | range, *directions: str) -> list[str]:
        widths = width if isinstance(width, range) else [width]
        ports = self.module.directions.items()
        names = (name for name, direction in ports if direction in directions)
        return [name for name in names if self.widths[name] in widths and name != self.clock]

    def find_reset(self) -> str | None:
        """Return the input, and its polarity, that makes the most registers constant."""
        names, netlist = self.list_ports(1, "input"), self.netlist
        named = find_name(names, "reset|rst")

        def count_constants(name: str, level: int) -> int:
            simplify = netlist.circuit.create_simplifier({self.inputs[name][0]: level})
            elements = (e for e in netlist.state_elements if not is_constant(e.next))
            return sum(len(e.next) for e in elements if is_constant(simplify(e.next)))

        levels = [(name, level) for name in ([named] if named else names) for level in (1, 0)]
        counts = {pair: count_constants(*pair) for pair in levels}
        # An input with another name must reset at least a word, such as PC.
        if max(counts.values(), default=0) >= (1 if named else 16):
            name, level = max(counts, key=counts.__getitem__)
            return name if level else f"!{name}"
        return named and _add_polarity(named)

    def find_memory(self) -> MemorySpec:
        """A signal that cannot be found is None."""
        outputs, flags = self.list_ports(16, "output", "inout"), self.list_ports(1, "output")
        inputs, addresses = (
            self.list_ports(16, "input", "inout"),
            self.list_ports(range(7, 33), "output"),
        )
        sizes = {
            name: cell.get_parameter("SIZE")
            for name, cell in self.module.arrays.items()
            if cell.get_parameter("WIDTH") == 16 and cell.get_parameter("SIZE") >= MIN_RAM_WORDS
        }
        instruction, other = r"\b(inst|imem|fetch)", r"retire|debug|hex|led|panel"
        unless = f"{instruction}|{other}"
        address = find_name(addresses, "mem.*addr", "addr", r"\b(mar|adr)\b", unless=unless)
        data = "data|dout|din|mdr|mem"
        read_data = find_name(inputs, "mem.*(data|d?out|d?in)", data, unless=unless)
        if sizes and not (address and read_data):
            return MemorySpec(array=sorted(sizes, key=sizes.__getitem__, reverse=True)[:2])
        write_data = find_name({*outputs} - {address or ""}, "mem.*data", data, unless=unless)
        write = find_name(flags, r"\b(we|wen|wren|wr|rw|r w)\b|write", unless=other)
        read = find_name(flags, r"\b(re|ren|rden|rd|oe)\b|read\b", unless=other)
        enable = find_name(
            {*flags} - {write, read}, r"\b(en|ena|enable|ce|cs|req|valid)\b", unless=other
        )
        write, read, enable = (name and _add_polarity(name) for name in (write, read, enable))
        if enable and write and not read:
            write, read = f"{enable} && {write}", enable
        ready = find_name(self.list_ports(1, "input"), r"ready|\b(rdy|ack|resp|r)\b")
        spec = MemorySpec(address, read_data, write_data, read, write, ready=ready)
        fetch_data = find_name(inputs, instruction)
        if fetch_data and (fetch_address := find_name(addresses, instruction, PC_NAME)):
            return spec._replace(instruction_address=fetch_address, instruction_data=fetch_data)
        return spec

    def _list_registers(self, width: int) -> list[str]:
        return [name for name, bits in self.registers.items() if len(bits) == width]

    def _shorten_name(self, name: str) -> str:
        """Return the name nearest to the top of the same register."""
        aliases = [n for n, bits in self.registers.items() if bits == self.registers[name]]
        return min(aliases, key=lambda alias: (alias.count("."), alias != name))

    def find_registers(self) -> dict[str, str]:
        words = self._list_registers(16)
        word_wires = {wire for name in words for wire in self.registers[name]}
        # A field of IR is often called nzp too.
        codes = [n for n in self._list_registers(3) if word_wires.isdisjoint(self.registers[n])]
        names = {
            "PC": find_name(words, PC_NAME, unless="next|prev|old|retire|sav"),
            "CC": find_name(codes, r"nzp|\bcc\b|flags|cond"),
            "Saved_SSP": find_name(words, "ssp"),
            "Saved_USP": find_name(words, "usp"),
        }
        if names["PC"]:
            names["PC"] = self._shorten_name(names["PC"])
        flags = [n for n in self._list_registers(1) if word_wires.isdisjoint(self.registers[n])]
        bits = [
            find_name(flags, rf"\b({pattern})\b", unless="rst|reset") for pattern in CC_BIT_NAMES
        ]
        if not names["CC"] and all(bits):
            names["CC"] = f"{{{', '.join(filter(None, bits))}}}"
        if psr := find_name((n for n, width in self.widths.items() if width == 16), r"\bpsr$"):
            names["PSR"] = psr
        return self._find_register_file() | {key: name for key, name in names.items() if name}

    def _find_register_file(self) -> dict[str, str]:
        arrays = [
            name
            for name, cell in self.module.arrays.items()
            if (cell.get_parameter("WIDTH"), cell.get_parameter("SIZE")) == (16, 8)
            and cell.get_parameter("WR_PORTS")
        ]
        if name := find_name(arrays + self._list_registers(8 * 16), "reg", ""):
            return {"R": name}
        words = set(self._list_registers(16))
        for name in sorted(words, key=lambda name: (name.count("."), len(name), name)):
            names = [name.replace("7", str(number)) for number in range(8)]
            if "7" in name and words.issuperset(names):
                return (
                    {"R": name[:-3]}
                    if name.endswith("[7]")
                    else dict(zip(REGISTER_FILE, names, strict=True))
                )
        return {}


def _add_polarity(name: str) -> str:
    is_active_low = re.search(ACTIVE_LOW_NAME, split_words(name)) or re.search(
        "(rst|reset)(n|_)$", name.lower()
    )
    return f"!{name}" if is_active_low else name
