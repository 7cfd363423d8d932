"""The live datapath against one uninterrupted run of the hardware."""

import pytest

from lc3hw import Machine
from lc3hw.gui.datapath import HardwareCopy
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.runtime.run_config import RunConfig
from lc3hw.sim.view.recorder import PAGE_SIGNALS, record_run
from tests.gui.driver import EXAMPLES


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"), [("interrupt.asm", {"key_delay": 9}), ("factorial.asm", {"edition": 2})]
)
def test_each_step_has_the_cycles_of_a_whole_run(name, options):
    keys, path = b"ab.", EXAMPLES / name
    expected = record_run(Machine(path, engine="amaranth", **options), keys, last=999).columns
    debugger = Debugger(
        [path], RunConfig({"strict": name == "factorial.asm"} | options, input=keys)
    )
    debugger.is_system_visible = True
    hardware, start = HardwareCopy(debugger, "amaranth"), 0
    for _ in range(40):
        step = hardware.record_step(b"")
        count = step["length"] + 1
        for index, signal in enumerate(PAGE_SIGNALS):
            if signal not in ("Table", "Vector"):  # only a trap or an interrupt loads them
                actual = step["words"][index * count : (index + 1) * count]
                assert actual == expected[signal][start : start + count].tolist(), (signal, start)
        start += step["length"]
        assert debugger.step_into().kind == "step"
