import os
from functools import partial
from multiprocessing import active_children

import pytest

from lc3hw import Error
from lc3hw.sim.grading.workers import map_in_workers

#: Each item is an expression, because a worker can import `eval` but not this module.
EXIT = "__import__('os')._exit(9)"


def evaluate_in_workers(expressions, chunk_size=3):
    return map_in_workers(partial(eval), expressions, 2, chunk_size, lambda _, reason: reason)


def test_a_dying_worker_costs_only_its_own_item():
    expressions = ["0", EXIT, "2", "3", "4", "5", EXIT]
    reason = "exited with status 9"
    assert list(evaluate_in_workers(expressions)) == [0, reason, 2, 3, 4, 5, reason]
    assert not active_children()


def test_an_item_is_retried_after_one_death(tmp_path):
    marker = f"__import__('pathlib').Path({str(tmp_path / 'marker')!r})"
    exit_once = f"1 if {marker}.exists() else ({marker}.touch(), {EXIT})"
    assert list(evaluate_in_workers(["0", exit_once, "2"])) == [0, 1, 2]


def test_an_error_is_raised_in_order_and_stops_the_workers():
    expressions = ["0", "__import__('lc3hw').load('missing.asm')", "__import__('time').sleep(600)"]
    results = evaluate_in_workers(expressions, chunk_size=1)
    assert next(results) == 0
    with pytest.raises(Error, match="cannot read missing.asm"):
        next(results)
    assert not active_children()


def test_items_run_in_other_processes():
    assert os.getpid() not in evaluate_in_workers(["__import__('os').getpid()"] * 4)


def test_a_worker_that_cannot_start_is_an_error():
    class ExitOnUnpickling:
        def __reduce__(self):
            return os._exit, (3,)

    with pytest.raises(Error, match="cannot start a worker process: it exited with status 3"):
        list(map_in_workers(ExitOnUnpickling(), [1], 2, 1, None))
    assert not active_children()
