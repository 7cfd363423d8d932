"""Strict checking finds the same on every tier, and never takes an unknown bit for a known one."""

import operator
from random import Random

import pytest

from lc3hw import isa
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.engines.strict import shadow
from lc3hw.sim.engines.strict.machine import get_strict_monitor
from lc3hw.sim.model.state import State
from tests.sim.engines.jit.tiers import Delayed, Eager, Native, Untranslated
from tests.sim.engines.strict.words import create_uninitialized_word, get_uninitialized_bits
from tests.sim.random_programs import create_maze_state, create_program_state


def create_strict_state(seed):
    """A random program, in which some of the registers and data are uninitialised."""
    random, edition = Random(seed), 2 + seed // 2 % 2
    plain = (create_maze_state if seed % 2 else create_program_state)(seed, edition)
    state = State(edition, monitor=get_strict_monitor(frozenset()))
    vars(state).update(vars(plain), architecture=state.architecture, arrays=state.arrays)
    uses = state.arrays[shadow.USES]
    for address in *range(0x1000, 0x1020), *range(0x3000, 0x3100):
        uses[address] = random.choices([shadow.CODE, shadow.MAYBE_CODE, 0], [8, 20, 1])[0]
        uses[address] |= shadow.SYSTEM | shadow.RESERVED_FOR_SYSTEM if address < 0x3000 else 0
    for address in state.architecture.device_addresses:
        uses[address] = shadow.DEVICE
    for arrays, indexes in (
        (shadow.REGISTER_TAGS, random.sample(range(8), 3)),
        (shadow.MEMORY_TAGS, [*range(0x5000, 0x5040), *random.sample(range(0x3000, 0x3090), 9)]),
    ):
        for index in indexes:
            state.arrays[arrays[0]][index] = random.choice([isa.WORD, isa.WORD, 0x0101])
            state.arrays[arrays[1]][index] = create_uninitialized_word(0, index).origin
    return state


def collect_findings(engine, state, instruction_count):
    findings = []
    for _ in range(3 * instruction_count):
        if state.instructions == instruction_count:
            break
        engine.advance(state, instruction_count - state.instructions)
        state.running = 1
        if violation := getattr(state, shadow.VIOLATION):
            details = [getattr(state, name) for name in shadow.DETAILS]
            findings.append((violation, state.instructions, state.pc, *details))
            setattr(state, shadow.VIOLATION, 0)
            setattr(state, shadow.SUSPENSION, state.instructions + 1)
    if not state.arrays[shadow.REGISTER_TAGS[0]][shadow.CC]:  # then nothing reads these two
        state.arrays[shadow.REGISTER_TAGS[1]][shadow.CC] = vars(state)[shadow.LAST_RESULT] = 0
    return findings


def check_seed(seed, kinds):
    reference = create_strict_state(seed)
    expected = collect_findings(Interpreter(), reference, 600)
    for kind in kinds:
        state = create_strict_state(seed)
        assert collect_findings(Native(kind), state, 600) == expected
        assert vars(state) == vars(reference)
    return {finding[0] for finding in expected}


def test_random_programs():
    violations = set().union(*(check_seed(seed, [Eager]) for seed in range(10)))
    assert len(violations) >= 6


@pytest.mark.slow
def test_many_random_programs():
    kinds = Untranslated, Eager, Delayed
    assert len(set().union(*(check_seed(seed, kinds) for seed in range(10, 70)))) >= 8


def test_initialized_bits_do_not_depend_on_uninitialized_values():
    random = Random(1)
    operations = [lambda a, b: a + b & 0xFFFF, operator.and_, lambda a, b: a ^ 0xFFFF]
    operations += [operator.or_, operator.xor, lambda a, b: a - b & 0xFFFF, lambda a, b: a >> 3]
    for _ in range(600):
        constants = random.choices([0, 1, 7, 0xFFFF, 0xFF00, random.getrandbits(16)], k=2)
        plan = [
            (*random.choices(operations, [6, 6, 6, 1, 1, 1, 1]), *random.choices(range(4), k=3))
            for _ in range(8)
        ]
        outcomes = []
        for _ in range(6):
            words = [*constants]
            words += [create_uninitialized_word(random.getrandbits(16), n) for n in (1, 2)]
            for operation, target, left, right in plan:
                words[target] = operation(words[left], words[right])
            outcomes.append([(int(word), get_uninitialized_bits(word)) for word in words])
        for results in zip(*outcomes, strict=True):
            assert not any((a ^ b) & ~bits for a, bits in results for b, _ in results), plan
