"""Which file of the branch each skill is now, after whatever was renamed on either side."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

from app.git.history import History
from app.git.records import Record, Sent
from app.git.tree import GitTree
from app.imports.pairing import ImportedText
from skills_store.imports.candidates import Candidate
from skills_store.problems import UnusableError

_MOST_COMPARISONS = 250_000


class Matching:
    """From the surest sign to the least sure. Each file and each record is taken once."""

    def __init__(self, records: Sequence[Record], files: Mapping[str, Candidate], tree: GitTree) -> None:
        self.paths: dict[str, str] = {}  # by the record's key
        self.free = dict(files)
        self._records = sorted(records, key=lambda it: it.row.purged)  # a purged skill's path may be another's now
        self._tree = tree

    def by_path(self, history: History) -> None:
        self._claim(lambda it: [path for path in _present(it) if self._blob(path) == it.row.blob])
        self._claim(lambda it: [sent.path for sent in _sent(it) if sent.blob and self._blob(sent.path) == sent.blob])
        self._claim(lambda it: [history.renames[path] for path in _present(it) if path in history.renames])
        self._claim(_present)
        self._claim(lambda it: [history.renames.get(sent.path, sent.path) for sent in _sent(it) if sent.blob])

    def by_content(self) -> None:
        """For a rewritten history, and for renames that git does not see."""
        if not (self.free and self._records):
            return
        by_blob, by_name = defaultdict(list), defaultdict(list)
        for path, file in self.free.items():
            by_blob[self._blob(path)].append(path)
            for name in set(file.spellings):
                by_name[name].append(path)
        self._claim(lambda it: [path for blob in _blobs(it) for path in by_blob.get(blob, ())])
        self._claim(lambda it: [it.row.path] if it.row.path else [])
        self._claim(lambda it: by_name.get(it.name, ()) if it.row.blob is not None or it.live else ())
        gone = [each for each in self._records if each.row.blob is not None and not each.row.purged]
        if 0 < len(gone) * len(self.free) <= _MOST_COMPARISONS:
            self._by_likeness(gone)

    def _by_likeness(self, gone: list[Record]) -> None:
        texts = {}
        for path, file in self.free.items():
            with suppress(UnusableError):
                texts[path] = ImportedText.of(path, file.source())
        pairs = []
        for record in gone:
            for version in filter(None, [record.texts.base, *record.texts.sent]):
                old = ImportedText.of(version.path, version.raw or b"")
                pairs += [(len(old.lines ^ new.lines), record, path) for path, new in texts.items() if old.is_like(new)]
        for _, record, path in sorted(pairs, key=lambda pair: pair[0]):
            if record.row.key not in self.paths and path in self.free:
                self.paths[record.row.key] = path
                del self.free[path]

    def _claim(self, choices: Callable[[Record], Iterable[str]]) -> None:
        for record in self._records if self.free else ():
            if path := next((each for each in choices(record) if each in self.free), None):
                self.paths[record.row.key] = path
                del self.free[path]
        self._records = [each for each in self._records if each.row.key not in self.paths]

    def _blob(self, path: str) -> str | None:
        entry = self._tree.files.get(path)
        return entry.blob if entry else None


def _present(record: Record) -> list[str]:
    return [record.row.path] if record.row.path and record.row.blob is not None else []


def _sent(record: Record) -> list[Sent]:
    return record.texts.sent[::-1] if record.row.waits else []


def _blobs(record: Record) -> list[str]:
    """A purged text is known under any name, and however old."""
    return record.row.blobs.split() if record.row.purged else [record.row.blob] if record.row.blob else []
