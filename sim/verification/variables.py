"""The solver's variables for the machine before a step. Both sides of the proof start from them."""

from collections.abc import Mapping, Sequence

import z3

from lc3hw.sim.engines.rtl.signals import REGISTER_FILE
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.variables import Role, Variable
from lc3hw.sim.verification.solver import WORD_SORT, Term

#: The keyboard's countdown. The hardware has no register for it: it delays `keys.valid`.
KEY_DUE = "key_due"
#: What a step depends on, besides the state schema and the RAM.
INPUT_VARIABLES = (
    *(Variable(name, 16) for name in REGISTER_FILE),
    Variable("protect", 1),
    Variable("key", 8),  # the first unread one
    Variable("key_count", 2),  # unread keys; a step can take only the first
)
RAM = z3.Function("RAM", WORD_SORT, WORD_SORT)
#: Stands for the word of the first access, in all that follows from it. Once the two sides are
#: known to fetch the same word, the solver needs no search to equate what they compute from it.
FETCHED = z3.BitVec("fetched", 16)
ACCESS_FIELDS = ("address", "store", "word", "writes RAM", "prints", "character")

type Terms = Mapping[str, Term]


def get_start_variables(architecture: Architecture) -> tuple[Variable, ...]:
    """A countdown's value is its remaining count. `running` is left out, since a step needs 1."""
    return (*(v for v in architecture.variables if v.name != "running"), *INPUT_VARIABLES)


def get_compared_variables(architecture: Architecture) -> list[Variable]:
    """Return those of the state schema that the hardware must hold, and update correctly."""
    variables = architecture.variables
    return [v for v in variables if v.role is not Role.BOOKKEEPING and v.name != KEY_DUE]


def create_terms(variables: Sequence[Variable]) -> dict[str, Term]:
    return {variable.name: z3.BitVec(variable.name, variable.bits) for variable in variables}


def create_start_terms(architecture: Architecture) -> dict[str, Term]:
    return create_terms(get_start_variables(architecture))


def read_ram(accesses: Sequence[Terms], address: Term) -> Term:
    """Return the RAM word at `address` after `accesses`."""
    word = RAM(address)
    for access in accesses:
        is_overwritten = z3.And(access["writes RAM"] == 1, access["address"] == address)
        word = z3.If(is_overwritten, access["word"], word)
    return word


def format_access_field(field: str, index: int) -> str:
    return f"{field} of access {index + 1}"


def flatten_accesses[T](accesses: Sequence[Mapping[str, T]]) -> dict[str, T]:
    return {
        format_access_field(field, index): access[field]
        for index, access in enumerate(accesses)
        for field in ACCESS_FIELDS
    }


FIRST_WORD = format_access_field("word", 0)
ACCESS_COUNT = "number of accesses"
