"""The variables of a waveform of a core: its own signals, in its own hierarchy."""

from lc3hw.sim.engines.core.model import CoreModel
from lc3hw.sim.engines.core.testbench import CORE_PREFIX
from lc3hw.sim.engines.rtl.vcd import VcdVariable

#: The patterns of each group in GTKWave's layout
CORE_GROUPS = {"Steps": "boundary *state*", "Signals": "*"}


def create_core_variables(model: CoreModel) -> list[VcdVariable]:
    """Signals nearest to the top come first."""
    variables = []
    if model.testbench.state_machine:
        variables.append(
            VcdVariable((), "state", ("state",), format_value=model.format_state, key="state")
        )
    if model.core.boundary:
        variables.append(VcdVariable((), "boundary", ("boundary",), 1))
    names = (name for name in model.widths if name.startswith(CORE_PREFIX))
    for name in sorted(names, key=lambda name: name.count(".")):
        *scope, leaf = name.removeprefix(CORE_PREFIX).split(".")
        scope = [part.replace("[", "_").replace("]", "").replace(" ", "_") for part in scope]
        leaf = leaf.replace("]", "")
        variables.append(VcdVariable((model.core.top, *scope), leaf, (name,), model.widths[name]))
    return variables
