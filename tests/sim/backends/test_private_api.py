"""Only sim/backends may use Amaranth's private API, so an Amaranth upgrade affects only it."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PRIVATE_NAME = re.compile(r"_(?!_|(replace|asdict|fields|make|value_)$)\w+")
USES_AMARANTH = re.compile(r"\b(from|import) (amaranth|lc3hw\.hdl|lc3hw\S*(simulator|netlist))")


def find_private_names(source):
    """Return the private names that `source` imports from Amaranth, or uses but does not define."""
    imported, used, defined = set(), set(), set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
                for alias in aliases:
                    path = f"{getattr(node, 'module', '')}.{alias.name}".strip(".")
                    if path.startswith("amaranth"):
                        imported.update(path.split("."))
            case ast.FunctionDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
                defined.add(name)
            case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
                defined.add(name)
            case ast.Attribute(attr=name):
                used.add(name)
            case ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(value=name), *_]):
                used.add(name)
    return set(filter(PRIVATE_NAME.fullmatch, imported | used - defined))


@pytest.mark.parametrize(
    "source, expected",
    [
        ("from amaranth.hdl import _ir, Signal", {"_ir"}),
        ("from amaranth.hdl._ast import Slice", {"_ast"}),
        ("import amaranth.sim._pyrtl", {"_pyrtl"}),
        ("Simulator(m)._engine", {"_engine"}),
        ("getattr(memory, '_data')", {"_data"}),
        ("self._count = row._replace(); other._count", set()),
    ],
)
def test_private_names_are_found(source, expected):
    assert find_private_names(source) == expected


def test_only_the_backends_use_private_amaranth_api():
    users = set()
    for package in "lc3hw", "sim", "toolchain":
        for path in (ROOT / package).rglob("*.py"):
            source = path.read_text(encoding="utf-8")
            if USES_AMARANTH.search(source) and find_private_names(source):
                is_backend = path.is_relative_to(ROOT / "sim/backends")
                users.add(ROOT / "sim/backends" if is_backend else path)
    assert users == {ROOT / "sim/backends"}
