"""Results as sequences of parts, so that those whose inputs did not change are copied.

The last files themselves hold the parts. An index beside them says where each one lies.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

INDEX = ".comnsense.parts"


class Part(NamedTuple):
    key: str | None
    """A digest of all that its text depends on, if that is known."""
    render: Callable[[], str]


Piece = str | Part


def part(render: Callable[[], str], revision: str, *inputs: object) -> Part:
    """The text may depend only on a level's `revision`, and on the `repr` of the `inputs`."""
    digest = blake2b(ascii((revision, inputs)).encode(), digest_size=12)
    return Part(digest.hexdigest() if revision else None, render)


def separated(separator: str, pieces: Iterable[Piece]) -> Iterator[Piece]:
    for count, piece in enumerate(pieces):
        yield from (separator, piece) if count else (piece,)


def text_of(pieces: Iterable[Piece]) -> str:
    return "".join(one if isinstance(one, str) else one.render() for one in pieces)


def written_parts(file: Path) -> dict[str | None, memoryview]:
    """By key. A file that has changed since it was indexed has none."""
    with suppress(OSError, LookupError, TypeError, ValueError):
        checksum, spans = json.loads(file.with_name(INDEX).read_bytes())[file.name]
        if zlib.crc32(content := memoryview(file.read_bytes())) == checksum:
            return {key: content[start:end] for key, start, end in spans}
    return {}


def assembled(files: Mapping[str, Iterable[Piece]], folder: Path) -> dict[str, bytes]:
    """The contents of the files that are to replace those in the folder, and of their index."""
    contents, index = {}, {}
    for name, pieces in files.items():
        earlier = written_parts(folder / name)
        chunks: list[bytes | memoryview] = []
        spans, size = [], 0
        for piece in pieces:
            if isinstance(piece, str):
                chunks.append(piece.encode())
            else:
                chunks.append(earlier.get(piece.key) or piece.render().encode())
                if piece.key:
                    spans.append((piece.key, size, size + len(chunks[-1])))
            size += len(chunks[-1])
        contents[name] = b"".join(chunks)
        index[name] = zlib.crc32(contents[name]), spans
    return contents | {INDEX: json.dumps(index).encode()}
