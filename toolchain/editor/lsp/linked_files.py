"""Finds the sources that share a label through `.EXTERNAL`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from lc3hw.errors import Error
from lc3hw.files import read_bytes
from lc3hw.toolchain.assembler.parser import MAX_SOURCE_SIZE
from lc3hw.toolchain.editor.lsp.document import Document
from lc3hw.toolchain.loader import decode_source

MAX_SIBLING_COUNT = 200  #: sources that are searched in one directory


class LabelUsers(NamedTuple):
    """Each is a document, and the label as it is spelled there."""

    definers: list[tuple[Document, str]]
    importers: list[tuple[Document, str]]


def read_sibling_sources(path: str) -> Iterator[tuple[str, str]]:
    """Yield the path and text of the sources in the directory of `path`, if it is absolute."""
    with (
        suppress(OSError),
        os.scandir(os.path.dirname(path) if os.path.isabs(path) else "") as entries,
    ):
        sources = (e for e in entries if e.name.lower().endswith(".asm") and e.is_file())
        for entry in islice(sources, MAX_SIBLING_COUNT):
            with suppress(Error):
                yield entry.path, decode_source(read_bytes(entry.path, MAX_SOURCE_SIZE))


def find_label_users(document: Document, label: str, others: Iterable[Document]) -> LabelUsers:
    """A label that `document` defines is its own, even if `others` define the name too."""
    is_imported = label not in document.assembly.labels
    users = LabelUsers([], [])
    (users.importers if is_imported else users.definers).append((document, label))
    for other in others:
        if other_label := other.resolve_label(label):
            if other_label not in other.assembly.labels:
                users.importers.append((other, other_label))
            elif is_imported:
                users.definers.append((other, other_label))
    return users
