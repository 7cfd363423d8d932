"""The combinational cells of Yosys as nodes of a `Circuit`. Undefined results are 0."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import batched

from lc3hw.sim.backends.netlist.circuit import (
    ONE,
    ZERO,
    Bits,
    Circuit,
    get_min_value,
    is_constant,
)
from lc3hw.sim.backends.netlist.expressions import MAX_WIDTH
from lc3hw.sim.backends.netlist.operators import add_comparison, add_shift_right, add_unary
from lc3hw.sim.backends.verilog.module import Cell, Nets

CHUNK_WIDTH = 16  #: into which a value wider than MAX_WIDTH is split
BINARY = {f"${op}": op for op in ("add", "sub", "mul", "and", "or", "xor")}
COMPARISONS = {"$lt": "<", "$le": "<=", "$gt": ">", "$ge": ">="}
REDUCTIONS = {"$reduce_and": "r&", "$reduce_or": "r|", "$reduce_bool": "r|", "$reduce_xor": "r^"}
INVERSES = {
    "$xnor": "$xor",
    "$reduce_xnor": "$reduce_xor",
    "$logic_not": "$reduce_or",
    "$ne": "$eq",
    "$nex": "$eq",
}
BUFFERS = ("$buf", "$pos")
#: Each bit of their result depends only on the same bit of these ports, and on any select.
BITWISE_PORTS = {
    **dict.fromkeys((*BUFFERS, "$not", "$tribuf"), "A"),
    **dict.fromkeys(("$and", "$or", "$xor", "$xnor", "$mux", "$pmux"), "AB"),
    "$bwmux": "ABS",
}


class UnsupportedCellError(Exception):
    """The argument names the feature."""


def split_bits(bits: Bits) -> list[Bits]:
    """Return `bits` in pieces that the compiled engine can hold."""
    return list(batched(bits, CHUNK_WIDTH, strict=False)) if len(bits) > MAX_WIDTH else [bits]


def resize_bits(bits: Bits, width: int, is_signed: bool = False) -> Bits:
    return (bits + (bits[-1:] if is_signed and bits else ZERO) * width)[:width]


class WideCircuit(Circuit):
    """Splits the operations that are too wide, such as those on a packed register file."""

    def add_binary(self, op: str, a: Bits, b: Bits) -> Bits:
        if op == "mul" and is_constant(a) and not is_constant(b):
            a, b = b, a
        if op == "mul" and is_constant(b) and sum(b) == 1:
            return (ZERO * b.index(1) + a)[: len(a)]
        if len(a) <= MAX_WIDTH:
            return super().add_binary(op, a, b)
        if op not in ("and", "or", "xor", "eq"):
            raise UnsupportedCellError(f"arithmetic on more than {MAX_WIDTH} bits")
        parts = map(partial(super().add_binary, op), split_bits(a), split_bits(b), strict=True)
        return reduce(partial(self.add_binary, "and"), parts) if op == "eq" else sum(parts, ())

    def add_mux(self, select: Bits, if_one: Bits, if_zero: Bits) -> Bits:
        if len(if_one) <= MAX_WIDTH:
            return super().add_mux(select, if_one, if_zero)
        return sum(
            map(
                partial(self.add_mux, select), split_bits(if_one), split_bits(if_zero), strict=True
            ),
            (),
        )

    def add_and(self, *operands: Bits) -> Bits:
        return reduce(partial(self.add_binary, "and"), operands)

    def add_or(self, *operands: Bits) -> Bits:
        return reduce(partial(self.add_binary, "or"), operands)

    def add_is_nonzero(self, bits: Bits) -> Bits:
        return bits if len(bits) == 1 else self.add_not(self.add_is_zero(bits))

    def add_selection(self, index: Bits, words: Sequence[Bits]) -> Bits:
        """Return `words[index]`, or 0 past their end."""
        zero = ZERO * len(words[0])
        for wire in index:
            pairs = batched([*words, zero][: len(words) + len(words) % 2], 2, strict=True)
            words = [self.add_mux((wire,), odd, even) for even, odd in pairs]
        return words[0]

    def add_bitwise_mux(self, select: Bits, if_one: Bits, if_zero: Bits) -> Bits:
        return self.add_or(
            self.add_and(select, if_one), self.add_and(self.add_not(select), if_zero)
        )

    def map_leaves(self, bits: Bits, convert: Callable[[Bits], Bits | None]) -> Bits | None:
        """Rebuild a tree of multiplexers with `convert` of each leaf, unless one gives None."""
        results: dict[Bits, Bits | None] = {}

        def visit(bits: Bits) -> Bits | None:
            if bits not in results:
                node = self.nodes[self.locate_wire(bits[0])[0]]
                if node.op == "mux" and bits == self.add_node(node.op, node.width, *node.inputs):
                    if_one, if_zero = visit(node.inputs[1]), visit(node.inputs[2])
                    is_valid = if_one and if_zero
                    results[bits] = is_valid and self.add_mux(
                        node.inputs[0], if_one or (), is_valid
                    )
                else:
                    results[bits] = convert(bits)
            return results[bits]

        return visit(bits)


def split_cell(cell: Cell) -> list[Cell]:
    """Return a cell for each bit of a bitwise `cell`, or nothing if it cannot be split."""
    width = len(cell.output)
    if cell.type not in BITWISE_PORTS or width == 1:
        return []
    ports = {"Y": cell.output}
    for name in BITWISE_PORTS[cell.type]:
        is_list = (cell.type, name) == ("$pmux", "B")
        size = len(cell.ports[name]) if is_list else width
        ports[name] = resize_bits(cell.ports[name], size, bool(cell.get_parameter("A_SIGNED")))
    slices = ({name: nets[bit::width] for name, nets in ports.items()} for bit in range(width))
    return [Cell(cell.type, cell.ports | nets, {}, cell.location) for nets in slices]


def translate_cell(circuit: WideCircuit, cell: Cell, get_bits: Callable[[Nets], Bits]) -> Bits:
    """Return the output of `cell`. An input that a constant select excludes is not evaluated."""
    ports, width = cell.ports, len(cell.output)

    def select_nets(select: Bits, nets: Nets, get_default: Callable[[], Bits]) -> Bits:
        if is_constant(select):
            return get_bits(nets) if select == ONE else get_default()
        return circuit.add_mux(select, get_bits(nets), get_default())

    match cell.type:
        case "$mux":
            return select_nets(get_bits(ports["S"]), ports["B"], lambda: get_bits(ports["A"]))
        case "$tribuf":
            return select_nets(get_bits(ports["EN"]), ports["A"], lambda: ZERO * width)
        case "$pmux":
            result = get_bits(ports["A"])
            cases = zip(get_bits(ports["S"]), batched(ports["B"], width, strict=True), strict=True)
            for wire, nets in cases:
                result = select_nets((wire,), nets, partial(tuple, result))
            return result
    a, b, select = (get_bits(ports.get(name, ())) for name in "ABS")
    match cell.type:
        case "$bwmux":
            return circuit.add_bitwise_mux(select, b, a)
        case "$bmux":
            return circuit.add_selection(select, list(batched(a, width, strict=True)))
        case "$demux":
            indices = (
                tuple(n >> bit & 1 for bit in range(len(select))) for n in range(width // len(a))
            )
            matches = (circuit.add_binary("eq", select, index) for index in indices)
            return sum((circuit.add_mux(match, a, ZERO * len(a)) for match in matches), ())
        case "$shl" | "$sshl" | "$shr" | "$sshr" | "$shift" | "$shiftx" | "$pow":
            return _translate_shift(circuit, cell, a, b)[:width]
    is_signed = bool(cell.get_parameter("A_SIGNED") and (not b or cell.get_parameter("B_SIGNED")))
    result = _translate_operator(
        circuit, INVERSES.get(cell.type, cell.type), a, b, width, is_signed
    )
    return resize_bits(circuit.add_not(result) if cell.type in INVERSES else result, width)


def _translate_operator(
    circuit: WideCircuit, operator: str, a: Bits, b: Bits, width: int, is_signed: bool
) -> Bits:
    if operator in REDUCTIONS:
        return add_unary(circuit, REDUCTIONS[operator], a) if len(a) != 1 else a
    if operator in ("$logic_and", "$logic_or"):
        operands = map(circuit.add_is_nonzero, (a, b))
        return circuit.add_binary(operator.removeprefix("$logic_"), *operands)
    if operator in (*COMPARISONS, "$eq", "$eqx"):
        width = max(len(a), len(b))
    elif operator in ("$div", "$mod"):
        width = max(len(a), len(b), width)
    a, b = resize_bits(a, width, is_signed), resize_bits(b, width, is_signed)
    if operator in BUFFERS:
        return a
    if operator in BINARY:
        return circuit.add_binary(BINARY[operator], a, b)
    if operator in COMPARISONS:
        return add_comparison(circuit, COMPARISONS[operator], a, b, is_signed=is_signed)
    match operator:
        case "$not" | "$neg":
            return add_unary(circuit, "~" if operator == "$not" else "-", a)
        case "$eq" | "$eqx":
            return circuit.add_binary("eq", a, b)
        case "$div" | "$mod":
            return _add_division(circuit, a, b, is_signed)[operator == "$mod"]
    raise UnsupportedCellError(f"a {operator} cell")


def _translate_shift(circuit: WideCircuit, cell: Cell, value: Bits, amount: Bits) -> Bits:
    if cell.type == "$pow":
        if not is_constant(value) or get_min_value(value) != 2:
            raise UnsupportedCellError("a power whose base is not 2")
        value = (1, 0)
    is_signed = bool(cell.get_parameter("A_SIGNED")) and cell.type != "$shiftx"
    value = resize_bits(value, max(len(value), len(cell.output)), is_signed)

    def shift_right(value: Bits, amount: Bits, fill: Bits = ZERO) -> Bits:
        bit_count = len(value).bit_length()  # any higher bit shifts everything out
        amount = amount[:bit_count] + circuit.add_is_nonzero(amount[bit_count:] or ZERO)
        return add_shift_right(circuit, value, amount, fill)

    if cell.type in ("$shl", "$sshl", "$pow"):
        return shift_right(value[::-1], amount)[::-1]
    result = shift_right(value, amount, value[-1:] if is_signed and cell.type == "$sshr" else ZERO)
    if cell.type in ("$shift", "$shiftx") and cell.get_parameter("B_SIGNED"):
        left = shift_right(value[::-1], add_unary(circuit, "-", amount))[::-1]
        return circuit.add_mux(amount[-1:], left, result)
    return result


def _add_division(circuit: WideCircuit, a: Bits, b: Bits, is_signed: bool) -> tuple[Bits, Bits]:
    """Return the quotient, rounded towards 0, and the remainder."""

    def negate_if(condition: Bits, bits: Bits) -> Bits:
        return circuit.add_mux(condition, add_unary(circuit, "-", bits), bits)

    a_sign, b_sign = (a[-1:], b[-1:]) if is_signed else (ZERO, ZERO)
    divisor, remainder = negate_if(b_sign, b) + ZERO, ZERO * len(a)
    quotient: Bits = ()
    for wire in reversed(negate_if(a_sign, a)):
        remainder = (wire, *remainder)
        is_less = circuit.add_binary("lt", remainder, divisor)
        difference = circuit.add_binary("sub", remainder, divisor)
        remainder = circuit.add_mux(is_less, remainder, difference)[:-1]
        quotient = circuit.add_not(is_less) + quotient
    return negate_if(circuit.add_binary("xor", a_sign, b_sign), quotient), negate_if(
        a_sign, remainder
    )
