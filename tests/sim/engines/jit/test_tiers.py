"""Speed never changes a result: every tier agrees with the Python interpreter."""

from random import Random

import pytest

from lc3hw import Machine, isa
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.engines.jit import cache, memory_layout, region_selection
from lc3hw.sim.model.architecture import get_architecture
from lc3hw.sim.model.engine import BREAK, WATCH
from tests.sim.engines.jit import tiers
from tests.sim.engines.jit.tiers import Delayed, Eager, Native, Shuffled, Untranslated
from tests.sim.random_programs import create_maze_state, create_noise_state, create_program_state
from tests.sim.suite import assemble_program

RULES = [(2, False), (3, False), (3, True)]


def advance(engine, state, instructions, **options):
    """Run exactly `instructions`, restarting the clock, and return the log and the marks hit."""
    end, log, hits = state.instructions + instructions, b"", []
    for _ in range(instructions + 10):
        if state.instructions == end:
            break
        result = engine.advance(state, end - state.instructions, **options)
        log += result.log
        if result.watched is not None or "marks" in options and options["marks"][state.pc] & BREAK:
            hits.append((state.instructions, state.pc, result.watched))
        state.running = 1
    return log, hits


def assert_engines_match(engine, state, lengths, **options):
    reference = state.copy()
    for length in lengths:
        expected = advance(Interpreter(), reference, length, **options)
        assert advance(engine, state, length, **options) == expected
        assert vars(state) == vars(reference)


def check_seed(seed, length):
    rules = RULES[seed % 3]
    lengths = [Random(seed).randrange(1, length), 1, length]
    create_state = create_maze_state if seed % 2 else create_program_state
    for engine in Native(Untranslated), (eager := Native(Eager)), Native(Delayed), Shuffled(seed):
        assert_engines_match(engine, create_state(seed, *rules), lengths)
    assert eager.engine.cache.instruction_count, "nothing was translated"


@pytest.mark.parametrize("seed", range(36))
def test_random_programs(seed):
    check_seed(seed, 3000)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(100, 700, 100))
def test_many_random_programs(first):
    for seed in range(first, first + 100):
        check_seed(seed, 5000)


@pytest.mark.parametrize("seed", range(9))
def test_random_memory(seed):
    assert_engines_match(Native(Eager), create_noise_state(seed, *RULES[seed % 3]), [500, 1500])


@pytest.mark.parametrize("seed", range(12))
def test_many_small_regions(seed, monkeypatch):
    monkeypatch.setattr(region_selection, "MAX_REGION_SIZE", 5)
    engine = Eager(get_architecture(*RULES[seed % 3]))
    assert_engines_match(engine, create_maze_state(seed, *RULES[seed % 3]), [4000])
    assert len(engine.cache.regions) > 1


@pytest.mark.parametrize("seed", range(12))
def test_regions_that_are_often_crossed_are_merged(seed, monkeypatch):
    monkeypatch.setattr(region_selection, "MAX_REGION_SIZE", 5)
    monkeypatch.setattr(Eager, "merge_threshold", 1)
    engine, sizes = Native(Delayed if seed % 2 else Eager), set()
    state = create_maze_state(seed, *RULES[seed % 3])
    for _ in range(20):
        assert_engines_match(engine, state, [200])
        sizes.update(len(region.members) for region in engine.engine.cache.regions)
    assert max(sizes) > 5


@pytest.mark.parametrize("seed", range(12))
def test_logs(seed):
    create_state = create_noise_state if seed % 2 else create_program_state
    assert_engines_match(
        Native(Eager), create_state(seed, *RULES[seed % 3]), [700, 700], record=True
    )


@pytest.mark.parametrize("seed", range(20))
def test_marks(seed):
    random, marks = Random(seed), bytearray(isa.MEMORY_WORDS)
    marks[0x3000 + random.randrange(20)] = BREAK
    for address in random.choice([isa.DDR, isa.KBSR]), *random.sample(range(0x3000, 0x3040), 12):
        marks[address] |= WATCH
    assert_engines_match(
        Native(Eager), create_program_state(seed, *RULES[seed % 3]), [2000], marks=bytes(marks)
    )


@pytest.mark.parametrize(
    "seed", [0, 3, 4, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 5))]
)
def test_every_limit(seed):
    start = create_program_state(seed, *RULES[seed % 3])
    engine, reference = Native(Eager), start.copy()
    advance(engine, start.copy(), 1000)
    for limit in range(1, 300):
        state = start.copy()
        advance(engine, state, limit)
        advance(Interpreter(), reference, 1)
        assert vars(state) == vars(reference)


def run_translated(body, limit, keys=b""):
    machine = Machine(assemble_program(body))
    machine.engine = tiers.create_pretranslated_engine(machine, keys, limit)
    return machine, machine.run(keys, limit=limit)


def test_a_hot_loop_is_not_interpreted():
    machine, result = run_translated("L ADD R0, R0, #1\nBR L", 10_000_001)
    assert result.registers["R0"] == 5_000_001 % 65536
    assert sum(memory_layout.EXECUTION_COUNTS.get_view(machine.engine.host.memory)) < 5000


def test_a_write_from_python_reaches_translated_code():
    machine, _ = run_translated("L ADD R0, R0, #1\nBR L", 2000)
    machine["L"] = 0x1022  # ADD R0, R0, #2
    assert machine.run(limit=2000).registers["R0"] == 3000


@pytest.mark.slow
def test_more_keys_and_output_than_a_slice_holds():
    keys = Random(0).randbytes(300_000)
    _, result = run_translated("L GETC\nOUT\nBR L", 10_000_000, keys)
    assert (result.stop, result.output) == ("input", keys)


def test_loops_nested_hundreds_deep():
    # Each step may go back one, and the first instruction starts the walk again.
    machine, result = run_translated("T ADD R0, R0, #1\n" + "BRz #-2\n" * 240 + "BR T", 242 * 99)
    assert result.registers["R0"] == 99
    assert len(machine.engine.cache.regions) > 1


def test_the_host_is_replaced_before_it_fills(monkeypatch):
    monkeypatch.setattr(cache, "MAX_REGION_COUNT", 2)
    engine = Eager(get_architecture(3))
    first_host = engine.host
    for seed in range(4):
        assert_engines_match(engine, create_program_state(seed), [2000])
    assert engine.host is not first_host


def test_an_exception_in_the_translators_thread_is_raised(monkeypatch):
    monkeypatch.setattr(region_selection, "FlowGraph", None)
    with pytest.raises(TypeError):
        advance(Eager(get_architecture(3)), create_program_state(1), 1000)
