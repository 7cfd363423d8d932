"""Helpers around z3."""

from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import z3

from lc3hw.errors import Error
from lc3hw.sim.verification import limits

# z3 has no annotations.
type Term = Any
type Model = Any

SIGNAL_POLL_SECONDS = 0.1
WORD_SORT = z3.BitVecSort(16)
#: The unsigned product of two words. What holds for any such function holds for multiplication,
#: and the solver then only has to equate the operands.
PRODUCT = z3.Function("product", WORD_SORT, WORD_SORT, z3.BitVecSort(32))


def create_product(left: Term, right: Term) -> Term:
    """Return `left * right`, with PRODUCT for as many of the low bits as it determines."""
    width, product = left.size(), left * right
    if width < 16 or all(z3.is_bv_value(z3.simplify(term)) for term in (left, right)):
        return product
    a, b = z3.Extract(15, 0, left), z3.Extract(15, 0, right)
    words_product = z3.If(z3.ULE(a, b), PRODUCT(a, b), PRODUCT(b, a))  # commutative
    bit_lengths = [get_bit_length(term) for term in (left, right)]
    if max(bit_lengths) > 16:  # a sign-extended operand, for one
        low_word = z3.Extract(15, 0, words_product)
        return z3.Concat(z3.Extract(width - 1, 16, product), low_word)
    bit_count = min(max(sum(bit_lengths), 1), width)
    return z3.ZeroExt(width - bit_count, z3.Extract(bit_count - 1, 0, words_product))


def get_bit_length(term: Term) -> int:
    """Return the width of `term` without the leading bits that simplify to 0."""
    for bit in reversed(range(term.size())):
        if not z3.is_true(z3.simplify(z3.Extract(bit, bit, term) == 0)):
            return bit + 1
    return 0


def expand_products(term: Term) -> Term:
    a, b = (z3.ZeroExt(16, z3.Var(index, WORD_SORT)) for index in (0, 1))
    return z3.substitute_funs(term, (PRODUCT, a * b))


def solve(*conditions: Term, recent_models: deque[Model] | None = None) -> Model | None:
    """Return a model that satisfies all `conditions`, or None if there is none.

    The deque `recent_models` is tried first, and receives a new model. A counterexample for one
    mutant often holds for the next, and evaluating it is much faster than solving.
    """
    query = z3.And(conditions)
    exact_query = expand_products(query)
    for model in recent_models or ():
        if z3.is_true(model.eval(exact_query, model_completion=True)):
            return model
    model = run_solver(query)
    if model is not None and not z3.is_true(model.eval(exact_query, model_completion=True)):
        model = run_solver(exact_query)  # the first model relied on a wrong product
    if model is not None and recent_models is not None:
        recent_models.appendleft(model)
    return model


def run_solver(query: Term) -> Model | None:
    """Solve on another thread, because Python's signal handlers cannot run during a call of z3."""
    if z3.is_false(z3.simplify(query)):
        return None
    solver = z3.SolverFor("QF_UFBV")
    solver.set(ctrl_c=False, timeout=int(1000 * limits.SOLVER_TIMEOUT_SECONDS))
    solver.add(query)
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(solver.check)
        try:
            while not wait([future], SIGNAL_POLL_SECONDS).done:
                pass
        finally:
            while not future.done():  # an interrupt is lost if it comes before the search starts
                solver.interrupt()
                wait([future], SIGNAL_POLL_SECONDS)
    if future.result() == z3.unknown:
        raise Error(
            f"the solver gave up ({solver.reason_unknown()}), so nothing is proved or disproved: "
            f"it has {limits.SOLVER_TIMEOUT_SECONDS} s for each query, which may be too little to "
            "equate two different algorithms for a product or a quotient"
        )
    return solver.model() if future.result() == z3.sat else None


def evaluate_term(model: Model, term: Term) -> int:
    return model.eval(expand_products(term), model_completion=True).as_long()


def substitute_terms(term: Term, pairs: Iterable[tuple[Term, Term]]) -> Term:
    """Return `term`, simplified after replacing `old` by `new` for each of `pairs`."""
    typed = [(old, old.sort().cast(new) if isinstance(new, int) else new) for old, new in pairs]
    return z3.simplify(z3.substitute(term, typed))


def get_term_ids(*terms: Term) -> tuple[int, ...]:
    """Return a cache key for `terms`. z3 interns terms, and an ID is valid while its term lives."""
    return tuple(term.get_id() for term in terms)


class TermBundle:
    """Named terms, packed into one so that a single call substitutes in all of them."""

    def __init__(self, terms: Mapping[str, Term]) -> None:
        self.names = list(terms)
        sorts = [term.sort() for term in terms.values()]
        self.packed = z3.Function("terms", *sorts, z3.BoolSort())(*terms.values())

    def substitute(self, pairs: Iterable[tuple[Term, Term]]) -> dict[str, Term]:
        return dict(zip(self.names, substitute_terms(self.packed, pairs).children(), strict=True))
