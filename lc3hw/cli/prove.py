import shlex
import sys
from importlib.util import find_spec

import click

from lc3hw.cli import options
from lc3hw.cli.design import load_design
from lc3hw.cli.verify import failure_directory, get_failure_directory
from lc3hw.errors import Error, UsageError
from lc3hw.sim.verification.limits import DEFAULT_MAX_CYCLES
from lc3hw.sim.verification.termination import exit_on_signal
lazy from lc3hw.hdl import Computer
lazy from lc3hw.hdl.extension_check import check_extension_hardware
lazy from lc3hw.sim.cores.failure_files import write_failure_files
lazy from lc3hw.sim.cores.prover import CoreProver
lazy from lc3hw.sim.cores.reports import format_failure
lazy from lc3hw.sim.engines.core.model import load_core
lazy from lc3hw.sim.runtime.machine import get_core_edition
lazy from lc3hw.sim.verification.counterexample import ProofFailure
lazy from lc3hw.sim.verification.design import SymbolicDesign
lazy from lc3hw.sim.verification.prover import Prover
lazy from lc3hw.sim.verification.replay import parse_start_state, replay

MISSING_SOLVER_MESSAGE = (
    "the solver is not installed: in lc3hw's directory, run `pip install '.[verify]'`"
)


def print_progress(stage: str) -> None:
    click.echo(f"{stage}...", err=True)


def prove_core(path: str, edition: int, max_cycles: int, directory: str, force: bool) -> None:
    get_core_edition(model := load_core(path), edition)
    prover = CoreProver(model, max_cycles)
    verdict = prover.prove(print_progress)
    for opcode, (failure, details) in verdict.counterexamples.items():
        if failure:
            files = write_failure_files(prover.campaign.runner, failure, directory, force)
            click.echo(f"counterexample for {opcode.name}, confirmed by simulation from reset")
            click.echo(f"{format_failure(failure, files)}\n")
        else:
            title = f"counterexample for {opcode.name}, unconfirmed: its state may be unreachable"
            click.echo("\n  ".join([title, *details]) + "\n")
    click.echo("\n".join(verdict.coverage))
    sys.exit(0 if verdict.is_proved else 1)


@click.command("prove")
@options.edition
@options.create_config_option("microcode")
@options.extensions
@click.option(
    "--core", metavar="FILE", help="Prove the Verilog core that this core file describes."
)
@failure_directory
@options.force
@click.option(
    "--max-cycles",
    type=click.IntRange(min=1),
    default=DEFAULT_MAX_CYCLES,
    show_default=True,
    metavar="N",
    help="The most cycles that a step may take, not counting wait cycles.",
)
@click.option(
    "--replay", "start_state", metavar="STATE", help="Simulate a counterexample's step instead."
)
def command(
    edition: int,
    microcode: str | None,
    extensions: tuple[str, ...],
    core: str | None,
    failure_directory: str | None,
    force: bool,
    max_cycles: int,
    start_state: str | None,
) -> None:
    """Prove that the hardware implements the semantics, or print a counterexample.

    \b
    Examples:
      lc3hw prove
      lc3hw prove --edition 2 --microcode mine.csv
      lc3hw prove --extension multiply
      lc3hw prove --core core.toml
    """
    if find_spec("z3") is None:
        raise Error(MISSING_SOLVER_MESSAGE)
    click.get_current_context().with_resource(exit_on_signal())
    if core is not None:
        if microcode or extensions or start_state:
            raise UsageError("--core cannot be used with --microcode, --extension or --replay")
        prove_core(core, edition, max_cycles, get_failure_directory(core, failure_directory), force)
        return
    _, edition, extension_set, rows = load_design(
        (), edition, microcode, {"extensions": extensions}
    )
    if start_state is not None:
        replay(parse_start_state(start_state, edition, extension_set), edition, rows, extension_set)
        click.echo("the hardware and the semantics agree on this step")
        return

    flags = ["--edition", str(edition), *(["--microcode", microcode] if microcode else [])]
    flags += [argument for name in extensions for argument in ("--extension", name)]
    check_extension_hardware(edition, rows, extension_set)
    computer = Computer(edition, rows, extension_set)
    print_progress("translating the hardware and the semantics")
    try:
        paths = Prover(SymbolicDesign(computer), max_cycles=max_cycles).prove(print_progress)
    except ProofFailure as failure:
        click.echo(failure.format_report(flags))
        sys.exit(1)
    cycle_count = max(len(path.states) - 1 for path in paths)
    click.echo(
        f"proved, on all {len(paths)} paths ({shlex.join(flags)}):\n"
        f"from any state, a step ends within {cycle_count} cycles, not counting wait cycles,\n"
        "with the same registers and memory accesses as the semantics"
    )
