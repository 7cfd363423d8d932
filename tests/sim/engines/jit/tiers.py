"""Engines that force each tier of the behavioural engine, and each change between them."""

from random import Random

from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.engines.jit.engine import JitEngine
from lc3hw.sim.model.engine import Engine


class Untranslated(JitEngine):
    min_window_length = max_window_length = 2**30


class Eager(JitEngine):
    """Translates whatever has run once, every few steps."""

    min_window_length, max_window_length = 16, 512
    hot_threshold = 1
    compile_timeout = None


class Delayed(Eager):
    """Installs translations some slices late, so the code may have changed when they arrive."""

    slice_count = 0

    def install_translations(self):
        self.slice_count += 1
        if self.slice_count % 3 == 0:
            super().install_translations()


class Native(Engine):
    """An engine of the class `kind`, for whichever architecture its first state has."""

    def __init__(self, kind):
        self.kind, self.engine = kind, None

    def advance(self, state, instructions, **options):
        self.engine = self.engine or self.kind(state.architecture)
        return self.engine.advance(state, instructions, **options)


class Shuffled(Engine):
    """Changes tier at random after each short slice."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.tiers = [Interpreter(), Native(Untranslated), Native(Eager), Native(Delayed)]

    def advance(self, state, instructions, **options):
        length = min(instructions, self.random.choice([1, 7, 100, 1000]))
        return self.random.choice(self.tiers).advance(state, length, **options)


def create_pretranslated_engine(machine, keys, limit):
    """Return an engine that has translated all that `machine` is about to run."""
    engine = Eager(machine.state.architecture)
    state_copy = machine.state.copy()
    state_copy.keys = keys
    while state_copy.running and state_copy.instructions < min(limit, 2000):
        engine.advance(state_copy, 2000)
    engine.cache.start_translation(hot_threshold=1, compile_timeout=None)
    engine.cache.install_finished_regions()
    engine.state = machine.state
    return engine
