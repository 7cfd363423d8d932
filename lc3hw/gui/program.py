"""Which files make up a tab's program, and loading them from the editor's text."""

from collections.abc import Mapping, Sequence
from typing import Any

from lc3hw.errors import Error
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.extensions.loader import get_builtin_names, load_builtin_extension, resolve_extensions
from lc3hw.gui.text_files import decode_file
from lc3hw.gui.workspace import Workspace, is_object_file
from lc3hw.sim.runtime.machine_config import create_config
from lc3hw.sim.runtime.run_config import RunConfig
from lc3hw.toolchain.assembler.lexer import encode_text
from lc3hw.toolchain.objects.image import Image

SETTINGS = ("edition", "protect", "strict", "randomize")  #: those that a tab may change


class ProgramSources:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.texts: dict[str, str] = {}  #: by name, the files that are open in the editor

    def read_content(self, name: str) -> str | bytes:
        """Return the text that the editor has or would have, or the bytes of an object file."""
        data = self.workspace.read_file(name)
        if data and is_object_file(name, data):
            return data
        if name in self.texts:
            return self.texts[name]
        if data is None:
            raise Error(f"{name} does not exist")
        return decode_file(data).text

    def has_changed(self, contents: Mapping[str, str | bytes]) -> bool:
        try:
            return any(self.read_content(name) != content for name, content in contents.items())
        except Error:
            return True

    def load_images(
        self, contents: Mapping[str, str | bytes], extensions: ExtensionSet
    ) -> list[Image]:
        files = [(name, self._encode_content(name, content)) for name, content in contents.items()]
        return self.workspace.load_images(files, extensions)

    def _encode_content(self, name: str, content: str | bytes) -> bytes:
        """Strings get the bytes that they would have if the file were saved."""
        if isinstance(content, bytes):
            return content
        try:
            return self.workspace.get_text_file(name).encode_text(content)
        except Error:  # a character that the encoding lacks is reported on saving
            return encode_text(content)


def describe_settings(config: RunConfig) -> dict[str, Any]:
    options = create_config(config.options)
    enabled = [source.lower() for source in options.extensions if isinstance(source, str)]
    return {
        **{name: getattr(options, name) for name in SETTINGS},
        "extensions": {name: name in enabled for name in get_builtin_names()},
    }


def apply_settings(
    config: RunConfig, settings: Mapping[str, Any], extensions: Sequence[str]
) -> RunConfig:
    """A tab can name only built-in extensions, since loading a file would run its Python."""
    options = {**config.options, **{name: settings[name] for name in SETTINGS}}
    options["extensions"] = [
        *(source for source in options.get("extensions", ()) if not isinstance(source, str)),
        *(load_builtin_extension(name).name for name in extensions),
    ]
    if not options["strict"]:
        options["allow"] = ()
    resolve_extensions(create_config(options).extensions)
    return config._replace(options=options)
