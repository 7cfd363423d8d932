"""Machines for the page's tests, and a way to read the page at every cycle."""

from pathlib import Path

from lc3hw import Machine, assemble

EXAMPLES = Path(__file__).parents[3] / "examples"
HELLO, INTERRUPT = EXAMPLES / "hello.asm", EXAMPLES / "interrupt.asm"
TOUR = Path(__file__).with_name("tour.asm")

SWEEP = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const read = READ, readings = [], box = document.getElementById("cycle");
  for (let cycle = box.valueAsNumber; cycle <= Number(box.max); cycle++) {
    readings.push(read());
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true }));
  }
  return readings;
}"""


def create_machine(program, engine="compiled", **options):
    """Return a machine for a path, or for a str with the body of a program at x3000."""
    if isinstance(program, str):
        program = assemble(f".ORIG x3000\n{program}\n.END\n", "p.asm")
    return Machine(program, engine=engine, **options)


def create_tour_machine(edition, engine="compiled", **options):
    return create_machine(TOUR, engine, edition=edition, protect=edition == 3, **options)


def read_every_cycle(tab, read):
    """Step to the end, and return the result of the JavaScript function `read` at each cycle."""
    return tab.evaluate(SWEEP.replace("READ", read))
