"""Runs a case on seeded random inputs, and shrinks an input that fails."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from random import Random

from lc3hw.errors import Error
from lc3hw.sim.grading.case import Case
from lc3hw.sim.grading.case_runner import CaseRunner, Verdict
from lc3hw.sim.grading.output_checks import RegexTimeoutError
from lc3hw.sim.grading.reference import Reference
from lc3hw.sim.grading.word_readers import RandomInput
from lc3hw.sim.runtime.driver import Listener
from lc3hw.toml import prefix_errors

type Values = tuple[int, ...]  #: one for each random word of a case

MAX_RANDOM_WORDS = 1_000_000  #: in all the trials of a case
BOUNDARY_PROBABILITY = 0.2  #: that a word is drawn from the ends of its range and from around 0
MAX_SHRINK_RUNS = 400
MAX_SHRINK_INSTRUCTIONS = 30_000_000
HARDWARE_COSTS = {"compiled": 30, "amaranth": 3_000}  #: of an instruction, against that budget
MAX_CACHED_BYTES = 4_000_000  #: for one case, beyond its trials
MAX_LISTED_WORDS = 20


class RandomTrials:
    """The inputs of one case. They depend only on its name and `seed`."""

    def __init__(self, case: Case, reference: Reference | None) -> None:
        self.case, self.reference = case, reference
        self.word_inputs = [entry for entry in case.random for _ in range(entry.length)]
        if len(self.word_inputs) * case.repeat > MAX_RANDOM_WORDS:
            raise Error(f"`random` and `repeat` make more than {MAX_RANDOM_WORDS:,} words")
        self.inputs = list(dict.fromkeys(islice(self._draw_inputs(), case.repeat)))
        #: By input, the case with its expected values, or None if the reference fails.
        self._cases: dict[Values, Case | None] = {}
        self._cached_size = 0
        for values in self.inputs:
            with prefix_errors(f"with {self._format_input(values)}"):
                self._cases[values] = self._create_case(values)

    def _draw_inputs(self) -> Iterator[Values]:
        generator = Random(f"{self.case.seed} {self.case.name}")

        def draw_word(entry: RandomInput) -> int:
            if generator.random() < BOUNDARY_PROBABILITY:
                bounds = entry.low, entry.high, *(_clamp(value, entry) for value in (-1, 0, 1))
                return generator.choice(bounds)
            return generator.randint(entry.low, entry.high)

        yield tuple(map(draw_word, self.word_inputs))
        yield tuple(_clamp(0, entry) for entry in self.word_inputs)
        yield tuple(entry.high for entry in self.word_inputs)
        yield tuple(entry.low for entry in self.word_inputs)
        while True:
            yield tuple(map(draw_word, self.word_inputs))

    def _split_values(self, values: Values) -> Iterator[tuple[RandomInput, list[int]]]:
        remaining = iter(values)
        return ((entry, list(islice(remaining, entry.length))) for entry in self.case.random)

    def _create_case(self, values: Values) -> Case:
        setup = self.case.setup
        presets, stack, keys = list(setup.presets), list(setup.stack), bytearray(setup.input)
        for entry, words in self._split_values(values):
            if entry.position is None:
                presets.append((entry.location, words))
            else:
                (stack if entry.location == "stack" else keys)[entry.position] = words[0]
        setup = setup._replace(presets=presets, stack=stack or (), input=bytes(keys))
        case = self.case._replace(setup=setup)
        return self.reference.add_expected_values(case) if self.reference else case

    def _get_case(self, values: Values) -> Case | None:
        """Submissions with one bug shrink alike, so the reference's results are kept."""
        if values in self._cases:
            return self._cases[values]
        try:
            case = self._create_case(values)
        except Error:
            case = None
        if self._cached_size < MAX_CACHED_BYTES:
            word_count = len(values) + sum(entry.length for entry in self.case.compare)
            self._cached_size += 1_000 + 40 * word_count + len(case and case.output or b"")
            self._cases[values] = case
        return case

    def _format_input(self, values: Values) -> str:
        parts = []
        for entry, words in self._split_values(values):
            name = entry.location + ("" if entry.position is None else f"[{entry.position}]")
            texts = [
                *map(str, words[:MAX_LISTED_WORDS]),
                *["..."] * (len(words) > MAX_LISTED_WORDS),
            ]
            if entry.position is not None and entry.location == "input":
                texts = [ascii(chr(words[0]))]
            parts.append(f"{name} = {texts[0] if len(texts) == 1 else f'[{", ".join(texts)}]'}")
        return ", ".join(parts)

    def run(self, runner: CaseRunner, listeners: Sequence[Listener]) -> Verdict:
        """Run the trials up to the first that fails. Its smallest input found is the verdict."""
        instruction_count = 0
        for values in self.inputs:
            case = self._cases[values]
            assert case
            verdict = runner.run_case(case, listeners).verdict
            if verdict.problems:
                values, verdict = self._shrink_failure(runner, values, verdict)
                heading = f"smallest failing input found: {self._format_input(values)}"
                return verdict._replace(problems=[heading, *verdict.problems])
            instruction_count += verdict.instruction_count
        return Verdict((), instruction_count, None)

    def _shrink_failure(
        self, runner: CaseRunner, values: Values, verdict: Verdict
    ) -> tuple[Values, Verdict]:
        verdicts: dict[Values, Verdict | None] = {values: verdict}
        cost = HARDWARE_COSTS.get(self.case.setup.options.get("engine", ""), 1)
        budget = MAX_SHRINK_INSTRUCTIONS // cost

        def is_failure(candidate: Values) -> bool | None:
            nonlocal budget
            if len(verdicts) > MAX_SHRINK_RUNS or budget <= 0:
                return None
            if candidate not in verdicts:
                verdicts[candidate] = None
                try:
                    if case := self._get_case(candidate):
                        verdicts[candidate] = new = runner.run_case(case).verdict
                        budget -= new.instruction_count
                except RegexTimeoutError:
                    budget = 0
                except Error:  # such as a pointer past the end of memory
                    pass
            result = verdicts[candidate]
            return bool(result and result.problems)

        values = shrink_values(values, self.word_inputs, is_failure)
        return values, verdicts[values] or verdict


def _clamp(value: int, entry: RandomInput) -> int:
    return min(max(value, entry.low), entry.high)


def shrink_values(
    values: Values, inputs: Sequence[RandomInput], is_failure: Callable[[Values], bool | None]
) -> Values:
    """Move each of `values`, which fail, as near to 0 as its range and `is_failure` allow.

    `is_failure` returns None to end the search.
    """
    targets, is_finished = tuple(_clamp(0, entry) for entry in inputs), False

    def try_words(start: int, *words: int) -> bool:
        nonlocal values, is_finished
        end = start + len(words)
        if is_finished or values[start:end] == words:
            return False
        result = is_failure(candidate := (*values[:start], *words, *values[end:]))
        values, is_finished = candidate if result else values, result is None
        return bool(result)

    def shrink_word(index: int) -> None:
        target, entry = targets[index], inputs[index]
        for offset in (0, 1, -1, 2, -2):
            distance = values[index] - target
            is_smaller = (abs(offset), offset < 0) < (abs(distance), distance < 0)
            is_in_range = entry.low <= target + offset <= entry.high
            if not is_smaller or is_in_range and try_words(index, target + offset):
                return
        if values[index] < 0 and -values[index] <= entry.high:
            try_words(index, -values[index])
        passing = target
        while abs(values[index] - passing) > 1:
            middle = (values[index] + passing) // 2
            if not try_words(index, middle):
                passing = middle

    for shift in range(min(len(values).bit_length() - 1, 6)):  # whole spans first, for arrays
        length = len(values) >> shift
        for start in range(0, len(values), length):
            try_words(start, *targets[start : start + length])
    previous = None
    while values != previous:
        previous = values
        for index, target in enumerate(targets):
            if values[index] != target and not is_finished:
                shrink_word(index)
    return values
