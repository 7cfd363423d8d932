"""The exceptions that lc3hw raises on purpose."""

from collections.abc import Sequence

lazy from lc3hw.diagnostics import Diagnostic


class Error(Exception):
    """Something is wrong with a file or a run. The message is written for the user.

    `options` lists the parameters that the message names in backticks and that are also options of
    the commands. Python callers read `key_delay`, and a command prints --key-delay.
    """

    options: Sequence[str] = ()

    def __init__(self, *args: object, options: Sequence[str] = ()) -> None:
        super().__init__(*args)
        self.options = options

    @property
    def diagnostics(self) -> Sequence[Diagnostic]:
        message = str(self)
        for name in self.options:
            message = message.replace(f"`{name}`", format_flag(name))
        return [Diagnostic("error", "", message)]

    def report(self, colour: bool = False) -> str:
        """Return the text that a command prints for this error."""
        return "\n\n".join(diagnostic.report(colour) for diagnostic in self.diagnostics)


class UsageError(Error):
    """An option or argument is invalid."""


class AssemblyError(Error):
    """A source has errors. `diagnostics` has them all, and its warnings too."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)

    def __str__(self) -> str:
        return self.report()

    @property
    def diagnostics(self) -> Sequence[Diagnostic]:
        diagnostics: Sequence[Diagnostic] = self.args[0]
        return diagnostics


def format_flag(parameter: str) -> str:
    """Return the commands' option for a parameter of the Python API."""
    return "--extension" if parameter == "extensions" else f"--{parameter.replace('_', '-')}"
