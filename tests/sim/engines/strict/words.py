"""Tagged words outside a machine."""

from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.engines.strict import shadow
from lc3hw.sim.engines.strict.taint import TaggedWord, tag_word


class Context:
    inner, address = Interpreter(), 0x3000

    def check(self, violation, condition, *details):
        pass


def create_uninitialized_word(value, register=1):
    origin = register | shadow.FROM_REGISTER | shadow.FACTOR_ZERO + 1 << shadow.FACTOR_SHIFT
    return TaggedWord(Context(), value, 0xFFFF, origin)


def get_uninitialized_bits(word):
    return tag_word(Context(), word).bits
