"""Unsaved text, which is written to disk at every edit so that it outlasts the tab and server."""

import json
import os
import re
from contextlib import suppress
from typing import NamedTuple

from lc3hw.errors import Error, UsageError
from lc3hw.files import read_bytes, translate_os_errors, write_output
from lc3hw.gui.workspace import Workspace
from lc3hw.toolchain.assembler.parser import MAX_SOURCE_SIZE

DRAFT_DIRECTORY = ".lc3hw-drafts"
MAX_DRAFT_SIZE = 8 * MAX_SOURCE_SIZE  #: bytes; JSON may take six for a character
_KEY = re.compile("[0-9a-f-]{1,36}")


class Draft(NamedTuple):
    name: str
    text: str
    version: str | None  #: of the file that was edited


class DraftStore:
    """Each draft has a key of its own, so two tabs that edit one file never share a draft."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.owners: dict[str, object] = {}  #: by key, the open tab that is editing it
        self._unwritten: dict[str, Draft] = {}  #: those that the directory could not take

    def _get_path(self, key: str) -> str:
        if not _KEY.fullmatch(key):
            raise UsageError(f"`key` must be a UUID, got {key!r}")
        path = self.workspace.root / DRAFT_DIRECTORY / f"{key}.json"
        if self.workspace.resolve_path(str(path)) != path:
            raise Error(f"{DRAFT_DIRECTORY} must neither be nor hold a symbolic link")
        return str(path)

    def write_draft(self, key: str, draft: Draft, owner: object) -> bool:
        """Return whether the draft reached the disk. If not, it is kept in memory."""
        self.owners[key], self._unwritten[key] = owner, draft
        with suppress(Error):
            path = self._get_path(key)
            with translate_os_errors("write", path):
                os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            write_output(path, json.dumps(draft._asdict()).encode(), force=True)
            del self._unwritten[key]
        return key not in self._unwritten

    def delete_draft(self, key: str) -> None:
        if self.owners.pop(key, None):
            self._unwritten.pop(key, None)
            with suppress(Error, OSError):
                os.remove(path := self._get_path(key))
                os.rmdir(os.path.dirname(path))  # fails while other drafts remain

    def claim_drafts(self, owner: object) -> dict[str, Draft]:
        """Give `owner` every draft that no open tab has, and return them by key."""
        drafts = {}
        with suppress(Error, OSError):
            for path in sorted(self.workspace.resolve_path(DRAFT_DIRECTORY).glob("*.json")):
                with suppress(Error, ValueError, TypeError):  # a damaged draft is left alone
                    if os.path.isfile(checked_path := self._get_path(path.stem)):
                        draft = Draft(**json.loads(read_bytes(checked_path, MAX_DRAFT_SIZE)))
                        if isinstance(draft.name, str) and isinstance(draft.text, str):
                            drafts[path.stem] = draft
        drafts = {k: v for k, v in (drafts | self._unwritten).items() if k not in self.owners}
        self.owners |= dict.fromkeys(drafts, owner)
        return drafts

    def release_drafts(self, owner: object) -> None:
        self.owners = {key: other for key, other in self.owners.items() if other is not owner}
