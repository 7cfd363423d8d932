"""The suite of programs in programs.toml, which every engine and the Verilog must pass."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from lc3hw import Machine, assemble


def assemble_program(body, extensions=()):
    return assemble(f".ORIG x3000\n{body}\n.END\n", "case.asm", extensions=extensions)


@dataclass
class Case:
    name: str
    edition: int
    body: str = ""
    source: str = ""
    protect: bool = False
    key_delay: int = 0
    limit: int = 20_000
    stdin: str = ""
    stdout: str = ""
    stop: str = "halt"
    expected_message: str = ""
    registers: dict = field(default_factory=dict)
    memory: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.name} ({self.edition}e)"

    @property
    def keys(self):
        return self.stdin.encode("latin-1")

    def create_machine(self, **options):
        image = assemble(self.source, "case.asm") if self.source else assemble_program(self.body)
        return Machine(
            image, edition=self.edition, protect=self.protect, key_delay=self.key_delay, **options
        )

    def check(self, machine):
        result = machine.run(self.keys, limit=self.limit)
        assert (result.stop, result.output.decode("latin-1")) == (self.stop, self.stdout)
        assert self.expected_message in result.message
        expected = self.registers | self.memory
        assert {location: machine[location] for location in expected} == expected
        return result


def _read_cases():
    for row in tomllib.loads(Path(__file__).with_name("programs.toml").read_text())["case"]:
        for edition in row.pop("editions", [2, 3]):
            yield Case(edition=edition, **row)


CASES = list(_read_cases())
