"""Shell completion of file names, which click offers only for its own type of path."""

import click
from click.shell_completion import CompletionItem

FILE_METAVARS = ("FILE", "OUT", "DIR", "SPEC")


def add_file_completion(command: click.Command) -> None:
    """Let every argument of `command`, and each option that names a file, complete as one."""
    for parameter in command.params:
        names_file = any(word in (parameter.metavar or "") for word in FILE_METAVARS)
        if names_file or isinstance(parameter, click.Argument):
            parameter.shell_complete = _complete_file_name  # type: ignore[method-assign]


def _complete_file_name(ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    return [CompletionItem(incomplete, type="file")]
