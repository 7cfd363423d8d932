from typing import Any

import click

from lc3hw.cli import options
from lc3hw.cli.design import load_design
from lc3hw.errors import UsageError
from lc3hw.file_formats import VERILOG
from lc3hw.files import is_stream, open_output
from lc3hw.text import escape_control_characters
lazy from lc3hw.hdl import CPU, Computer
lazy from lc3hw.hdl.extension_check import check_extension_hardware
lazy from lc3hw.sim.engines.rtl.export import write_system
lazy from lc3hw.sim.engines.rtl.verilog import convert_to_verilog

SYSTEM_ONLY = ("protect", "start", "presets", "randomize", "memory_latency")


@click.command("verilog")
@click.argument("programs", metavar="[PROGRAM...]", nargs=-1)
@options.output
@options.force
@click.option("--devices", is_flag=True, help="Add the keyboard, display and MCR to the CPU.")
@options.booting
@options.hardware
def command(
    programs: tuple[str, ...],
    output: str,
    force: bool,
    devices: bool,
    edition: int,
    memory_latency: int,
    microcode: str | None,
    **booting: Any,
) -> None:
    """Export the CPU as Verilog.

    With programs, export a whole system that runs them: the CPU, its devices, and a RAM that is
    loaded from a .memh file, which is written beside OUT.

    \b
    Examples:
      lc3hw verilog -o cpu.v
      lc3hw verilog hello.asm -o hello.v
    """
    if programs and is_stream(output):
        raise UsageError("a system is two files, so it needs -o OUT.v")
    state, edition, extensions, control_store = load_design(programs, edition, microcode, booting)
    inputs = [*programs, *([microcode] if microcode else [])]
    if state:
        memory_path = write_system(
            state,
            output,
            memory_latency=memory_latency,
            microcode=control_store,
            inputs=inputs,
            force=force,
        )
        click.echo(
            escape_control_characters(f"wrote {output}, which loads {memory_path}"), err=True
        )
        return

    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in SYSTEM_ONLY and source != click.core.ParameterSource.DEFAULT:
            raise UsageError(f"{option.opts[0]} is for a whole system, so it needs a PROGRAM")
    if extensions.devices and not devices:
        raise UsageError(
            f"{extensions.devices[0].__name__} is a device, so it needs --devices or a PROGRAM"
        )
    check_extension_hardware(edition, control_store, extensions)
    with open_output(output, VERILOG, inputs=inputs, force=force) as file:
        file.write(
            convert_to_verilog(
                (Computer if devices else CPU)(edition, control_store, extensions)
            ).encode()
        )
