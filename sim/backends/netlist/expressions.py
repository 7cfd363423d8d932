"""WebAssembly expressions for the values of wires, and a design's linear memory layout."""

from collections.abc import Iterator

from lc3hw.sim.backends.netlist.circuit import ARITHMETIC, Bits, get_min_value
from lc3hw.sim.backends.netlist.netlist import Netlist, UnsupportedDesignError

MAX_WIDTH = 64
SLOT_BYTES = 8  #: bytes for each register and input
LOADS = {1: "i64.load8_u", 2: "i64.load16_u", 4: "i64.load32_u", 8: "i64.load"}
STORES = {1: "i64.store8", 2: "i64.store16", 4: "i64.store32", 8: "i64.store"}


class NetlistLayout:
    """Registers and inputs from address 0, then each memory, then the sample buffer."""

    def __init__(self, netlist: Netlist) -> None:
        widths = [len(element.current) for element in netlist.state_elements]
        check_width(max(widths + [memory.width for memory in netlist.memories]))
        self.memories: list[tuple[int, int]] = []  #: start address and bytes per word
        end = SLOT_BYTES * len(netlist.state_elements)
        for width, init in netlist.memories:
            size = next(size for size in LOADS if width <= 8 * size)
            self.memories.append((end, size))
            end += -(-size * len(init) // SLOT_BYTES) * SLOT_BYTES
        self.samples = end


def check_width(width: int) -> None:
    if width > MAX_WIDTH:
        raise UnsupportedDesignError(f"a value of {width} bits: the limit is {MAX_WIDTH}")


class ExpressionEmitter:
    """Emits straight-line code that evaluates each node once, into a local."""

    def __init__(self, netlist: Netlist, layout: NetlistLayout) -> None:
        self.circuit = netlist.circuit
        self.layout = layout
        self.code: list[str] = []
        self.locals: dict[int, str] = {}

    def emit_word(self, bits: Bits) -> str:
        """Return an i64 expression for `bits`. It reads only locals, which `code` assigns."""
        check_width(len(bits))
        text = f"(i64.const {get_min_value(bits)})" if 1 in bits else ""
        for position, first, count, extension_count in _iterate_bit_runs(bits):
            part = self._emit_field(first, count, extension_count)
            if position:
                part = f"(i64.shl {part} (i64.const {position}))"
            text = f"(i64.or {text} {part})" if text else part
        return text or "(i64.const 0)"

    def emit_condition(self, bit: Bits) -> str:
        return f"(i64.ne {self.emit_word(bit)} (i64.const 0))"

    def emit_address(self, memory: int, index: Bits) -> str:
        """Return the offset and address operands of a load or store of that memory word."""
        start, size = self.layout.memories[memory]
        return f"offset={start} (i32.wrap_i64 (i64.mul {self.emit_word(index)} (i64.const {size})))"

    def _emit_field(self, first: int, count: int, extension_count: int) -> str:
        """Return `count` bits from wire `first` on, sign-extended by `extension_count` bits."""
        number, low = self.circuit.locate_wire(first)
        node = self.circuit.nodes[number]
        text = self._emit_node(number)
        if extension_count:
            text = f"(i64.shl {text} (i64.const {MAX_WIDTH - low - count}))"
            text = f"(i64.shr_s {text} (i64.const {MAX_WIDTH - count}))"
        elif low:
            text = f"(i64.shr_u {text} (i64.const {low}))"
        # Arithmetic leaves its carries above the node's width.
        if extension_count or low + count < node.width or node.op in ARITHMETIC:
            text = f"(i64.and {text} (i64.const {(1 << count + extension_count) - 1}))"
        return text

    def _emit_node(self, number: int) -> str:
        if number not in self.locals:
            node = self.circuit.nodes[number]
            if node.op == "stored":
                text = f"(i64.load offset={SLOT_BYTES * node.number} (i32.const 0))"
            elif node.op == "read":
                _, size = self.layout.memories[node.number]
                text = f"({LOADS[size]} {self.emit_address(node.number, node.inputs[0])})"
            elif node.op == "mux":
                if_one, if_zero = map(self.emit_word, node.inputs[1:])
                text = f"(select {if_one} {if_zero} {self.emit_condition(node.inputs[0])})"
            else:
                a, b = map(self.emit_word, node.inputs)
                text = f"(i64.{'lt_u' if node.op == 'lt' else node.op} {a} {b})"
                if node.op in ("eq", "lt"):
                    text = f"(i64.extend_i32_u {text})"
            self.locals[number] = name = f"$v{len(self.locals)}"
            self.code.append(f"(local.set {name} {text})")
        return f"(local.get {self.locals[number]})"


def _iterate_bit_runs(bits: Bits) -> Iterator[tuple[int, int, int, int]]:
    """Yield the position, first wire, length and sign extension of each run of a node's bits."""
    index = 0
    while index < len(bits):
        start, first = index, bits[index]
        index += 1
        if first > 1:
            while index < len(bits) and bits[index] == bits[index - 1] + 1:
                index += 1
            count = index - start
            while index < len(bits) and bits[index] == bits[index - 1]:
                index += 1
            yield start, first, count, index - start - count
