"""Drives a component's inputs, and checks its outputs."""

from amaranth import ClockDomain, Module
from amaranth.sim import Simulator


def simulate(design, testbench):
    top = Module()
    top.domains.sync = ClockDomain()
    top.submodules.design = design
    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(testbench)
    simulator.run()


def check_cycles(component, *cycles):
    """Run (inputs, expected outputs after the clock edge) pairs. Omitted inputs are 0."""
    inputs = [name for name, port in component.signature.members.items() if port.flow.name == "In"]

    async def testbench(ctx):
        for input_values, expected in cycles:
            for name, value in (dict.fromkeys(inputs, 0) | input_values).items():
                ctx.set(getattr(component, name), value)
            await ctx.tick()
            actual = {name: ctx.get(getattr(component, name)) for name in expected}
            assert actual == expected, f"given {input_values}"

    simulate(component, testbench)
