"""Wildcards in file arguments on Windows, whose shells leave their expansion to the program."""

import copy
import glob
import os
from typing import Any

import click

from lc3hw.errors import Error


def expand_path(path: str) -> list[str]:
    """Expand `~`, `*` and `?`, unless `path` exists as typed. Square brackets are literal."""
    if os.path.lexists(path) or os.path.lexists(path := os.path.expanduser(path)):
        return [path]
    if "*" not in path and "?" not in path:
        return [path]
    if matches := glob.glob(path.replace("[", "[[]"), recursive=True):
        return sorted(matches)
    raise Error(f"no file matches {path}")


def add_wildcard_expansion(command: click.Command) -> click.Command:
    """Return a copy of `command` that expands its positional arguments, which are all files."""
    command = copy.copy(command)
    command.params = [
        _wrap_argument(param) if isinstance(param, click.Argument) else param
        for param in command.params
    ]
    return command


def _wrap_argument(argument: click.Argument) -> click.Argument:
    def expand_value(ctx: click.Context, param: click.Parameter, value: Any) -> Any:
        if isinstance(value, tuple):
            value = tuple(path for pattern in value for path in expand_path(pattern))
        elif value is not None:
            paths = expand_path(value)
            if len(paths) > 1:
                raise click.BadParameter(f"{value} matches {len(paths)} files, expected one")
            value = paths[0]
        return argument.callback(ctx, param, value) if argument.callback else value

    wrapped = copy.copy(argument)
    wrapped.callback = expand_value
    return wrapped
