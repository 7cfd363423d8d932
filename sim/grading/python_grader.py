"""Loads a grader that is written in Python, and finds its cases. Loading it runs its code."""

import ast
import inspect
import os
import random
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from importlib.util import decode_source
from types import ModuleType
from typing import Any, NamedTuple

from lc3hw.errors import Error
from lc3hw.sim.grading.assertions import EXPLAIN_NAME, AssertRewriter, explain_comparison
from lc3hw.sim.grading.readers import READERS, read_keys
from lc3hw.sim.grading.word_readers import check_value
from lc3hw.toml import prefix_errors

CASES_ATTRIBUTE = "lc3hw_cases"  #: of a function: the keywords of each of its `case` decorators
#: A function does these itself.
TOML_ONLY_KEYS = (
    *("call", "trap", "stack", "returns"),
    *("reference", "compare", "random", "repeat", "seed"),
)

type Keys = dict[str, Any]


class FunctionCase(NamedTuple):
    function: Callable[..., object]
    arguments: tuple[Any, ...]  #: after the machine
    keys: Keys


class FunctionReference(NamedTuple):
    """Names a case's function in a form that can be sent to a worker process."""

    path: str
    absolute_path: str
    source: bytes
    position: int

    def resolve(self) -> FunctionCase:
        return _load_grader(self.path, self.absolute_path, self.source)[1][self.position]


def read_python_cases(path: str, source: bytes) -> tuple[Keys, Iterator[tuple[str, Keys]]]:
    """Return the shared keys, and each case's title and keys."""
    file = path, os.path.abspath(path), source
    shared_keys, cases = _load_grader(*file)
    return shared_keys, (
        (case.keys["name"], case.keys | {"function": FunctionReference(*file, position)})
        for position, case in enumerate(cases)
    )


@contextmanager
def isolate_grader(path: str, seed: str) -> Iterator[None]:
    """Seed `random`, find modules beside `path`, and keep `print` out of a report."""
    random_state, directory = random.getstate(), os.path.dirname(os.path.abspath(path))
    random.seed(seed)
    sys.path.append(directory)  # last, so that no file there hides an installed module
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(directory)]
        random.setstate(random_state)


def describe_exception(error: BaseException, path: str) -> tuple[int | None, str]:
    """Return the innermost line of the grader at `path` that led to `error`, and a message."""
    frames = list(traceback.walk_tb(error.__traceback__))
    lines = [line for frame, line in frames if frame.f_code.co_filename == path]
    if isinstance(error, SyntaxError) and not lines:
        return error.lineno, f"SyntaxError: {error.msg}"
    if isinstance(error, AssertionError) and not error.args:  # in a module that was not rewritten
        message = f"`{traceback.extract_tb(error.__traceback__)[-1].line}` failed"
    elif isinstance(error, AssertionError | Error):
        message = str(error)
    else:
        message = f"{type(error).__name__}: {error}"
    return lines[-1] if lines else None, message


@cache
def _load_grader(path: str, absolute_path: str, source: bytes) -> tuple[Keys, list[FunctionCase]]:
    """A file is run once in each process. No bytecode is written beside it."""
    module = ModuleType(f"lc3hw_grader_{_load_grader.cache_info().misses}")
    vars(module).update({"__file__": absolute_path, EXPLAIN_NAME: explain_comparison})
    del module.__spec__, module.__loader__  # linecache warns if they are None
    sys.modules[module.__name__] = module  # dataclasses look there
    try:
        tree = ast.parse(source, path)
        tree = ast.fix_missing_locations(AssertRewriter(decode_source(source)).visit(tree))
        with isolate_grader(path, ""):
            exec(compile(tree, path, "exec", optimize=0), vars(module))  # -O would drop asserts
    except (Exception, SystemExit) as error:
        line, message = describe_exception(error, path)
        raise Error(f"line {line}: {message}" if line else message) from None
    with prefix_errors("`settings`"):
        shared_keys = _read_python_keys(getattr(module, "settings", {}), "name")
    definitions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    cases: list[FunctionCase] = []
    for name, value in list(vars(module).items()):
        is_test = name.startswith("test") and getattr(value, "__module__", "") == module.__name__
        if inspect.isfunction(value) and (is_test or hasattr(value, CASES_ATTRIBUTE)):
            with prefix_errors(name):
                nodes = [node for node in definitions if node.name == name]
                cases += _expand_function(name, value, nodes, shared_keys)
    if not cases:
        raise Error("it has no cases: define a function such as `def test_sum(machine):`")
    return shared_keys, cases


def _read_python_keys(table: Any, excluded_key: str) -> Keys:
    check_value(table, isinstance(table, dict), "a dict")
    if keys := table.keys() & TOML_ONLY_KEYS:
        raise Error(f"`{min(keys)}` is a key of TOML files only: the function does that itself")
    if table.get("stop", "limit") != "limit":
        raise Error('`stop` can only be "limit": the function checks how each run ends')
    valid_keys = [key for key in READERS if key not in (*TOML_ONLY_KEYS, excluded_key)]
    if excluded_key in table:
        owner = "`@case`" if excluded_key == "name" else "`settings`"
        raise Error(f"`{excluded_key}` belongs in {owner}")
    return read_keys({str(key): value for key, value in table.items()}, valid_keys)


def _expand_function(
    name: str, function: Callable[..., object], nodes: list[ast.FunctionDef], shared_keys: Keys
) -> list[FunctionCase]:
    """Return a case for each decorator and each of its `parameters`."""
    if len(nodes) > 1:
        raise Error(f"it is defined at line {nodes[0].lineno}, and again at line {nodes[1].lineno}")
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise Error("it must be a plain function, with no `async` or `yield`")
    cases, name_counts = [], Counter[str]()
    check_points = sum(_iterate_literal_points(nodes[0])) if nodes else 0
    for keywords in getattr(function, CASES_ATTRIBUTE, [{}]):
        table = {"name": name, **({"points": check_points} if check_points else {}), **keywords}
        parameters = table.pop("parameters", None)
        keys = _read_python_keys(table, "files")
        for number, item in enumerate([()] if parameters is None else parameters, 1):
            arguments = item if isinstance(item, tuple) else (item,)
            _check_signature(function, arguments)
            is_hidden = keys.get("hidden", shared_keys.get("hidden"))  # a name would show them
            label = f"#{number}" if is_hidden else ", ".join(map(repr, arguments))[:60]
            title = keys["name"] if parameters is None else f"{keys['name']}[{label}]"
            name_counts[title] += 1
            title += f" ({name_counts[title]})" if name_counts[title] > 1 else ""
            cases.append(FunctionCase(function, arguments, keys | read_keys({"name": title})))
    return cases


def _check_signature(function: Callable[..., object], arguments: tuple[Any, ...]) -> None:
    try:
        inspect.signature(function).bind(None, *arguments)
    except TypeError as error:
        message = "it is called with a machine, and the values in `@case(parameters=...)`"
        raise Error(f"{message}: {error}") from None


def _iterate_literal_points(definition: ast.FunctionDef) -> Iterator[float]:
    """Yield the points of each `check(NAME, POINTS)` that the function spells out."""
    for node in ast.walk(definition):
        call = node.context_expr if isinstance(node, ast.withitem) else None
        if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] == "check":
            keywords = (keyword.value for keyword in call.keywords if keyword.arg == "points")
            points = next(iter([*call.args[1:], *keywords]), ast.Constant(1))
            if isinstance(points, ast.Constant) and isinstance(points.value, int | float):
                yield points.value
