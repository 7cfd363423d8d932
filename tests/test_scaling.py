"""The work of a command is linear in the size of its input, counted in executed lines of Python."""

import sys
from contextlib import chdir
from functools import partial

import pytest

from lc3hw import Machine, assemble
from lc3hw.sim.engines.behavioural import Tiers, use_tiers
from lc3hw.toolchain.assembler.assembly import analyze_source
from tests.bench.scaling import WORKLOADS, run_workload, write_inputs

STEP = 110  #: between the sizes; above the limit on diagnostics
SIZES = STEP, 2 * STEP, 3 * STEP


def count_executed_lines(function):
    line_count, previous_tracer = 0, sys.gettrace()

    def count_event(frame, event, argument):
        nonlocal line_count
        line_count += 1
        return count_event

    sys.settrace(count_event)
    try:
        function()
    finally:
        sys.settrace(previous_tracer)
    return line_count


def assert_linear(run):
    """Take the second difference over three sizes. One line for each pair of items gives STEP²."""
    for size in *SIZES, STEP:
        run(size)  # which imports modules, fills caches, and creates and then replaces files
    small, medium, large = (count_executed_lines(partial(run, size)) for size in SIZES)
    assert small < medium < large
    assert large - 2 * medium + small < STEP**2 / 10


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """By size, a directory of inputs and the fields of the workloads."""
    result = {}
    for count in SIZES:
        with chdir(directory := tmp_path_factory.mktemp("inputs")):
            result[count] = directory, write_inputs(count)
    return result


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_command_is_linear(name, inputs):
    def run(count):
        directory, fields = inputs[count]
        with chdir(directory), use_tiers(Tiers()):
            run_workload(name, fields)

    assert_linear(run)


def test_warnings_about_the_labels_of_one_line_are_linear():
    def run(count):
        labels = [f"x{number:X}" for number in range(count)]
        uses = "".join(f".FILL {label}\n" for label in labels)
        assembly = analyze_source(f".ORIG x3000\n{': '.join(labels)}: HALT\n{uses}.END")
        span = assembly.diagnostics[20].span
        assert span.text[span.start : span.end] == "x14"

    assert_linear(run)


def test_the_last_image_has_an_address_and_the_first_has_a_label():
    first = assemble(".ORIG x3000\nSAME HALT\nOS_MCR .FILL 1\n.END\n.ORIG xFFFF\n.FILL 2\n.END")
    second = assemble(".ORIG x3001\nsame .FILL 3\n.END")
    program = Machine(first, second).program
    images = [program.find_image(a) for a in (-1, 0x3000, 0x3001, 0x3002, 0xFFFF, 0x10000)]
    assert images == [None, first, second, None, first, None]
    assert [*map(program.find_label, ("same", "OS_MCR", "NONE"))] == [0x3000, 0x3001, None]
