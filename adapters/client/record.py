"""A folder's record of what `pull` wrote into it, and from which channel."""

import codecs
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from adapters.client.connection import ClientError
from skills_store.disk.supporting import MAX_FILE_MIB, MIB, digest_of_file
from skills_store.format.document import FILE_NAME, digest
from skills_store.format.sameness import normalized
from skills_store.names import is_name

RECORD = ".skillbook.json"

_HEADER = re.compile(rb"(?:---\n.*?\n---\n)?", re.DOTALL)


class PulledSkill(BaseModel):
    scope: str
    channel: str
    digests: list[str]  # of its files; while a pull is under way, of both the old and the new
    paths: list[str] = []  # of its supporting files, likewise
    name: str | None = None  # in its channel, if it has a prefix here

    def has(self, path: Path) -> bool:
        """Whether the file has a text that `pull` wrote."""
        with suppress(OSError):
            return digest_among(self.digests, path) in self.digests
        return False


Record = dict[str, PulledSkill]
RECORDS = TypeAdapter(Record)


def digest_among(known: Container[str], path: Path) -> str:
    """The known digest of the same text as this file's, or else the file's own."""
    with path.open("rb") as file:
        own = digest_of_file(file)
        if own in known or file.tell() > MAX_FILE_MIB * MIB:
            return own
    return next((each for each in map(digest, _forms(path.read_bytes())) if each in known), own)


def _forms(raw: bytes) -> Iterator[bytes]:
    """The usual ways to save this text. A supporting file's record, and an older one, has only the bytes' digest."""
    text = normalized(raw).removesuffix(b"\n")
    for ending, mark, last in product((b"\n", b"\r\n"), (b"", codecs.BOM_UTF8), (b"\n", b"", b"\n\n")):
        body = _HEADER.sub(b"", whole := text + last, count=1)
        yield mark + whole.replace(b"\n", ending)
        yield mark + whole.removesuffix(body) + body.replace(b"\n", ending)  # the filter's header has line feeds


def read_record(root: Path) -> Record:
    try:
        record = RECORDS.validate_json((root / RECORD).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise ClientError(f"Cannot read {root / RECORD}: {error.strerror}.") from error
    except ValidationError:
        raise ClientError(
            f"{root / RECORD} is damaged, so I cannot tell which skills are yours. "
            "Delete it and the skills that were pulled, then pull again."
        ) from None
    return {name: written for name, written in record.items() if is_name(name)}


def pulled_into(root: Path) -> Record:
    """The pulled skills that are still there. A damaged record has none, and `pull` reports it."""
    try:
        return {name: written for name, written in read_record(root).items() if (root / name / FILE_NAME).exists()}
    except (ClientError, OSError):
        return {}
