"""Keeps a purged skill's file out of a round, until the operator names it."""

from collections.abc import Collection, Sequence

from app.git.branch import Branch
from app.git.pairs import Pair
from app.imports.applier import Applier, RefusedError
from app.imports.purged import is_named, kept_out, why_kept_out
from skills_store.imports.candidates import Candidate
from state.records import tracking


class PurgedFiles:
    """Such a file has a record with no skill, which follows it through renames and holds each blob that it had."""

    def __init__(self, branch: Branch, applier: Applier, overwrite: Collection[str]) -> None:
        self._branch, self._applier, self.overwrite = branch, applier, overwrite
        self._pairs: dict[str, Pair] = {}  # by key

    def claim(self, pairs: Sequence[Pair], free: dict[str, Candidate], others: Collection[str]) -> list[Pair]:
        """The pairs, and a new one for each purged file, which is taken out of `free`. `others` is as in `kept_out`."""
        followed = {pair.name for pair in pairs if pair.row.purged and pair.file}
        found = kept_out([*free.values()], self._applier.purges, others, followed)
        paths = {path: found[file.origin].names[0] for path, file in free.items() if file.origin in found}
        new = [Pair.new(name, file=free.pop(path)).with_row(purged=True) for path, name in paths.items()]
        return [self._follow(pair) if pair.row.purged else pair for pair in [*pairs, *new]]

    def wanted(self) -> dict[str, Candidate]:
        """The purged files that the operator wants back, by path."""
        named = (it.file for it in self._pairs.values() if it.file and self._is_wanted(it.name, it.file))
        return {file.path.as_posix(): file for file in named}

    def admit(self, file: Candidate) -> bool:
        """Whether this is a purged text that is hereby let in. Raises `RefusedError` if it must stay out."""
        blob, path = self._branch.blob(file), file.path.as_posix()
        name = next((pair.name for pair in self._pairs.values() if blob in pair.row.blobs.split()), None)
        if name is None:
            return False
        if not self._is_wanted(name, file):
            raise RefusedError(why_kept_out(name))
        self._applier.check(file, file.name)
        for pair in [*self._pairs.values()]:  # its older blobs stay out
            left = pair.with_row(path=None, in_branch=False, blob=None) if pair.row.path == path else pair
            self._save(pair, left.with_row(blobs=" ".join(each for each in pair.row.blobs.split() if each != blob)))
        for purge in (each for each in self._applier.purges if name in each.names):
            self._applier.lift(purge, file)
        return True

    def _is_wanted(self, name: str, file: Candidate) -> bool:
        return is_named(file, name, self._applier.purges, self.overwrite)

    def _follow(self, pair: Pair) -> Pair:
        if pair.file is None:
            return self._save(pair, pair)
        blob = self._branch.blob(pair.file)
        blobs = " ".join(dict.fromkeys([*pair.row.blobs.split(), blob]))
        return self._save(pair, pair.with_row(path=pair.file.path.as_posix(), in_branch=True, blob=blob, blobs=blobs))

    def _save(self, before: Pair, after: Pair) -> Pair:
        if after.row != before.row:
            self._applier.store(tracking.save, self._branch.remote, after.row, None)
        self._pairs[after.row.key] = after
        return after
