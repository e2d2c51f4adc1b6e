"""A folder's record of what `pull` wrote into it, and from which channel."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from adapters.client.connection import ClientError
from skills_store.document import FILE_NAME
from skills_store.names import is_name
from skills_store.supporting import digest_of_file

RECORD = ".skillbook.json"


class Written(BaseModel):
    scope: str
    channel: str
    digests: list[str]  # of its files; while a pull is under way, of both the old and the new
    paths: list[str] = []  # of its supporting files, likewise
    name: str | None = None  # in its channel, if it has a prefix here

    def has(self, path: Path) -> bool:
        """Whether the file is as `pull` wrote it."""
        with suppress(OSError), path.open("rb") as file:
            return digest_of_file(file) in self.digests
        return False


Record = dict[str, Written]
RECORDS = TypeAdapter(Record)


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
    """Those that are still there. Of a damaged record, `pull` speaks."""
    try:
        return {name: written for name, written in read_record(root).items() if (root / name / FILE_NAME).exists()}
    except (ClientError, OSError):
        return {}
