"""The editor's requests about files. They run on the event loop, so no two overlap."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from lc3hw.errors import Error
from lc3hw.example_files import read_example_files
from lc3hw.gui.drafts import Draft, DraftStore
from lc3hw.gui.text_files import decode_file
from lc3hw.gui.workspace import Workspace, get_version, is_object_file


def read_examples() -> Iterator[dict[str, str]]:
    """Yield the examples that are one source each, shortest first."""
    texts = {name: data.decode() for name, data in read_example_files() if "/" not in name}
    for name, text in sorted(texts.items(), key=lambda item: len(item[1])):
        summary = text.partition("\n")[0].lstrip("; ").partition(". ")[0].rstrip(".")
        yield {"name": name, "summary": summary, "text": text}


class FileCommands:
    """Each public method is a request of one tab."""

    def __init__(
        self, workspace: Workspace, drafts: DraftStore, on_edit: Callable[[str, str | None], None]
    ) -> None:
        """`on_edit` gets a file's name and its new text, or None when it is closed."""
        self._workspace, self._drafts, self._on_edit = workspace, drafts, on_edit

    def get_workspace(self) -> dict[str, Any]:
        return {"directory": str(self._workspace.root), "programs": self._workspace.programs}

    def list_files(self) -> dict[str, Any]:
        return {"files": self._workspace.list_files(), "examples": list(read_examples())}

    def read_file(self, name: str) -> dict[str, Any]:
        name = self._workspace.resolve_name(name)
        text, data = self._workspace.read_text(name)
        version, is_read_only = get_version(data), is_object_file(name, data)
        return {"name": name, "text": text, "version": version, "isReadOnly": is_read_only}

    def get_versions(self, names: Sequence[str]) -> list[str | None]:
        """A file that cannot be read counts as missing."""
        versions: list[str | None] = [None] * len(names)
        for index, name in enumerate(names):
            with suppress(Error):
                versions[index] = get_version(self._workspace.read_file(name))
        return versions

    def check_new_name(self, name: str, open_names: Sequence[str]) -> str:
        """Return `name` in its normal form, or raise if it is in use."""
        name = self._workspace.resolve_name(name if Path(name).suffix else f"{name}.asm")
        if name in open_names or os.path.lexists(self._workspace.root / name):
            raise Error(f"{name} exists already: choose another name")
        return name

    def find_unused_name(self, name: str, open_names: Sequence[str]) -> str:
        """Return the first of `name`, NAME-2.asm and so on that is free."""
        try:
            stem, suffix = os.path.splitext(self._workspace.resolve_name(name))
        except Error:
            stem, suffix = "recovered", ".asm"
        names = (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix for number in count(1))
        root = self._workspace.root
        return next(n for n in names if n not in open_names and not os.path.lexists(root / n))

    def edit_file(
        self, name: str, text: str, key: str, version: str | None, is_modified: bool
    ) -> bool:
        """Return False if the text is unsaved, and its draft could not be written either."""
        self._on_edit(name, text)
        if is_modified:
            return self._drafts.write_draft(key, Draft(name, text, version), self)
        self._drafts.delete_draft(key)
        return True

    def save_file(
        self, name: str, text: str, version: str | None, original_name: str | None = None
    ) -> dict[str, Any]:
        """Write `text`, unless the file has changed since `version`. Return the version on disk.

        A new file takes the encoding and line ends of `original_name`.
        """
        old_data = self._workspace.read_file(name)
        if old_data is not None and get_version(old_data) != version:
            return {"isSaved": False, "version": get_version(old_data)}
        if old_data and is_object_file(name, old_data):
            raise Error(f"{name} is an object file, which cannot be edited")
        if old_data is None and original_name:
            with suppress(Error):
                old_data = self._workspace.read_file(original_name)
        is_text = old_data is not None and not is_object_file(original_name or name, old_data)
        data = decode_file(old_data if is_text and old_data else b"").encode_text(text)
        self._workspace.write_file(name, data)
        return {"isSaved": True, "version": get_version(data)}

    def close_file(self, name: str, key: str) -> None:
        self._on_edit(name, None)
        self._drafts.delete_draft(key)

    def claim_drafts(self) -> dict[str, Any]:
        return {key: draft._asdict() for key, draft in self._drafts.claim_drafts(self).items()}

    def delete_draft(self, key: str) -> None:
        self._drafts.delete_draft(key)
