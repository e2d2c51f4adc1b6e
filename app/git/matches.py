"""Which file of the branch each recorded skill is now, after whatever was renamed on either side."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from app.git.branch import Branch
from app.git.pairs import Pair, PushedVersion
from app.imports.pairing import ImportedText
from skills_store.imports.candidates import Candidate
from skills_store.problems import UnusableError

_MOST_COMPARISONS = 250_000


def match_files(branch: Branch, pairs: Sequence[Pair], free: dict[str, Candidate]) -> list[Pair]:
    """The pairs, each with its file, which is taken out of `free`. It goes from the surest sign to the least sure."""
    found: dict[str, Candidate] = {}  # by key
    ordered = sorted(pairs, key=lambda it: it.row.purged)  # a purged skill's path may be another's now
    blob_at, log = branch.tree.blob_at, branch.log

    def left() -> list[Pair]:
        return [pair for pair in ordered if pair.row.key not in found] if free else []

    def claim(paths_of: Callable[[Pair], Iterable[str]]) -> None:
        for pair in left():
            if path := next((each for each in paths_of(pair) if each in free), None):
                found[pair.row.key] = free.pop(path)

    claim(lambda it: [path for path in _present(it) if blob_at(path) == it.row.blob])
    claim(lambda it: [sent.path for sent in _sent(it) if blob_at(sent.path) == sent.blob])
    claim(lambda it: [log.renames[path] for path in _present(it) if path in log.renames])
    claim(_present)
    claim(lambda it: [log.renames.get(sent.path, sent.path) for sent in _sent(it)])
    if left():  # by content, for a rewritten history and for renames that git does not see
        by_blob, by_name = defaultdict(list), defaultdict(list)
        for path, file in free.items():
            by_blob[blob_at(path)].append(path)
            for name in set(file.spellings):
                by_name[name].append(path)
        claim(lambda it: [path for blob in _blobs(it) for path in by_blob.get(blob, ())])
        claim(lambda it: [it.row.path] if it.row.path else [])
        claim(lambda it: by_name.get(it.name, ()) if it.row.in_branch or it.live else ())
        for key, path in _alike([it for it in left() if it.row.in_branch and not it.row.purged], free):
            if key not in found and path in free:
                found[key] = free.pop(path)
    return [replace(pair, file=found.get(pair.row.key)) for pair in pairs]


def _alike(gone: list[Pair], free: dict[str, Candidate]) -> list[tuple[str, str]]:
    """The key of a pair and the path of a file wherever their texts are alike, the closest first."""
    if not 0 < len(gone) * len(free) <= _MOST_COMPARISONS:
        return []
    texts = {}
    for path, file in free.items():
        with suppress(UnusableError):
            texts[path] = ImportedText.of(path, file.source())
    alike = []
    for pair in gone:
        for version in filter(None, [pair.texts.base, *pair.texts.sent]):
            old = ImportedText.of(version.path, version.raw or b"")
            alike += [(len(old.lines ^ new.lines), pair, path) for path, new in texts.items() if old.is_like(new)]
    return [(pair.row.key, path) for _, pair, path in sorted(alike, key=lambda each: each[0])]


def _present(pair: Pair) -> list[str]:
    return [pair.row.path] if pair.row.path and pair.row.in_branch else []


def _sent(pair: Pair) -> list[PushedVersion]:
    """The files that were pushed for it, the latest first."""
    return [each for each in pair.texts.sent[::-1] if each.blob] if pair.row.waits else []


def _blobs(pair: Pair) -> list[str]:
    """The blobs that it is known by. A purged text is known however old it is."""
    return pair.row.blobs.split() if pair.row.purged else [pair.row.blob] if pair.row.blob else []
