"""Every back end's words agree with Python's integers, under every operator of `Word`."""

import operator
from itertools import product

import pytest
import z3

from lc3hw.sim.backends import wasm
from lc3hw.sim.engines.jit.values import WasmValue, get_low_half_wat, get_wat
from lc3hw.sim.model.word import Word
from lc3hw.sim.verification.symbolic import Number
from tests.sim.engines.strict.words import create_uninitialized_word, get_uninitialized_bits

OPERANDS = (0, 1, 5, 16, 33, 0x7FFF, 0x8000, 0xFFFF)
LOW_32_BITS = 0xFFFF_FFFF
BINARY = [
    name
    for name in vars(Word)
    if name.strip("_") in (*operator.__all__, "and", "or")
    if name not in ("__neg__", "__invert__", "__index__")
]
EXPRESSIONS = {
    **{name: getattr(operator, name) for name in (*BINARY, "__eq__", "__ne__")},
    "__neg__": lambda a, b: -a,
    "__invert__": lambda a, b: ~a,
    "high half of a product": lambda a, b: a * b >> 16,
    "masked difference": lambda a, b: (a - b & 0xFFFF) >> (b & 3),
    "selection by a flag": lambda a, b: a + (b & 1) * (b - a),
    "shift by a field": lambda a, b: a << (b >> 1 & 15) & 0xFFFF,
}


def evaluate_in_webassembly(expression, cases):
    def create_word(value):
        return WasmValue(None, f"(i32.const {value})", 0xFFFF)

    results = [apply_case(expression, case, create_word) for case in cases]
    stores = "".join(
        f"(i32.store (i32.const {8 * index}) {get_wat(result)})"
        f"(i32.store16 (i32.const {8 * index + 4}) {get_low_half_wat(result)})"
        for index, result in enumerate(results)
    )
    host = wasm.Host(8 * len(cases))
    text = f'(module {wasm.format_imports(8 * len(cases))} (func (export "run") {stores}))'
    host.instantiate(wasm.compile_module(text))["run"]()
    words = host.memory[: 8 * len(cases)].cast("I").tolist()
    assert [word & 0xFFFF for word in words[::2]] == words[1::2]
    for result, word in zip(results, words[::2], strict=True):
        assert not word & ~getattr(result, "possible_bits", -1)
    return words[::2]


def evaluate_with_taint(expression, cases):
    results = (apply_case(expression, case, create_uninitialized_word) for case in cases)
    return [int(result) & LOW_32_BITS for result in results]


def evaluate_in_solver(expression, cases):
    def create_word(value):
        return Number.convert_unsigned(z3.BitVecVal(value, 16))

    results = (Number.convert(apply_case(expression, case, create_word)) for case in cases)
    return [z3.simplify(result.get_low_bits(32)).as_long() for result in results]


def apply_case(expression, case, create_word):
    a, b, (is_a_symbolic, is_b_symbolic) = case
    return expression(
        create_word(a) if is_a_symbolic else a, create_word(b) if is_b_symbolic else b
    )


def test_the_protocol_has_every_binary_operator():
    assert len(BINARY) == 14


@pytest.mark.parametrize(
    "evaluate", [evaluate_in_webassembly, evaluate_with_taint, evaluate_in_solver]
)
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_an_operator_agrees_with_integers(name, evaluate):
    divisors = OPERANDS[1:] if name in ("__floordiv__", "__mod__") else OPERANDS
    cases = list(product(OPERANDS, divisors, [(True, True), (True, False), (False, True)]))
    expected = [EXPRESSIONS[name](a, b) & LOW_32_BITS for a, b, _ in cases]
    assert evaluate(EXPRESSIONS[name], cases) == expected


@pytest.mark.parametrize(
    "name", [name for name in BINARY if name[2] not in "lg" or "shift" in name]
)
def test_an_uninitialized_operand_taints_the_result(name):
    operation, word = EXPRESSIONS[name], create_uninitialized_word(6)
    assert get_uninitialized_bits(operation(word, 3)) and get_uninitialized_bits(operation(3, word))


def test_only_the_complement_of_an_uninitialized_word_cancels_it():
    word = create_uninitialized_word(0)
    assert not get_uninitialized_bits(word + (word ^ 0xFFFF))
    assert get_uninitialized_bits(word + (word ^ 0x00FF))
