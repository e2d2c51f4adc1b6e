"""Pairs the skills that have no record with the files that have none: they were imported, or only share a name."""

from collections.abc import Collection, Container, Iterator
from contextlib import suppress
from dataclasses import replace

from app.git.branch import Branch
from app.git.pairs import Pair, Version
from app.git.tracker import Tracker
from app.imports import pairing
from app.imports.pairing import ImportedText, Pairing
from app.skills.ledger import DISK, GIT
from skills_store.imports.candidates import Candidate
from skills_store.problems import UnusableError
from state.records.revisions import Revision


class Adoption:
    def __init__(
        self, branch: Branch, tracker: Tracker, loose: Collection[Revision], imports: dict[int | None, Revision]
    ) -> None:
        """`loose` has each such skill's latest revision, and `imports` its last import, by the skill's id."""
        self._branch, self._tracker = branch, tracker
        loose = [each for each in loose if each.digest or (each.skill in imports and each.author != DISK)]
        self._skills = {each.name: Pair.new(each.name, each) for each in loose}
        self._imported = {each.name: imports[each.skill] for each in loose if each.skill in imports}
        self._texts: dict[str, ImportedText] = {}  # as they were imported
        for name, revision in self._imported.items():
            with suppress(UnusableError):
                self._texts[name] = ImportedText.of(revision.origin or "", tracker.content(revision) or b"")

    def pairs(self, free: dict[str, Candidate], late: Container[str]) -> list[Pair]:
        """The new pairs. Their files are taken out of `free`. One that is `late` pairs only with its own import."""
        paired = self._by_import([*free.values()])
        taken, adopted = {*paired.names.values()}, []
        for path, file in [*free.items()]:
            name = paired.names.get(file.origin)
            if path in late and not (name and (self._imported[name].origin or "").endswith(file.path.name)):
                continue
            if name is None and (name := paired.doubts.get(file.origin, file.spellings.among(self._skills))) in taken:
                continue
            if name in self._skills and (pair := self._adopt(name, file, paired)):
                adopted.append(replace(pair, file=free.pop(path)))
                taken.add(name)
        untaken = [name for name in self._imported if name not in taken and self._skills[name].live]
        for path, file in [*free.items()]:  # with no text to go by, so that its skill is known to be behind
            name = self._in_its_place(file, untaken)
            if name and name not in taken and path not in late and self._version(file) is None:
                adopted.append(replace(self._skills[name], file=free.pop(path)))
                taken.add(name)
        if not self._branch.log.is_first:
            return adopted
        return [*adopted, *self._deleted_in_git([name for name in untaken if name not in taken], adopted)]

    def _by_import(self, files: list[Candidate]) -> Pairing:
        """The skills that an import with `--replace` would take these files for."""
        by_origin = {revision.origin: name for name, revision in self._imported.items()}
        known = {each.origin: by_origin[each.origin] for each in files if each.origin in by_origin}
        # By the names that they were imported under, since that is what the files would be called.
        own = {name: name for name in known.values()}
        now_called = {self._first_name(self._skills[name]): name for name in self._texts} | own
        unknown = {was: self._texts[name] for was, name in now_called.items() if name not in own}
        found = pairing.pair(files, known, unknown, replace=True, overwrite=())
        return Pairing(*({it: now_called[name] for it, name in names.items()} for names in (found.names, found.doubts)))

    def _adopt(self, name: str, file: Candidate, paired: Pairing) -> Pair | None:
        """The skill paired with the file, or None if it came from a namesake in another tree."""
        pair, theirs = self._skills[name], self._version(file)
        if theirs is None:
            return None
        with suppress(UnusableError):  # it is reported when its turn comes
            text = self._texts.get(name)
            if file.origin in paired.names or (text and text.is_like(ImportedText.of(theirs.path, theirs.raw or b""))):
                return self._as_imported(pair, theirs)
            if pair.live and (name not in self._imported or file.origin in paired.doubts):
                pair = pair.with_row(path=theirs.path).with_base(Version(path=theirs.path, text=theirs.text))
                return pair.with_texts(unrelated=True)
        return None

    def _version(self, file: Candidate) -> Version | None:
        with suppress(UnusableError):
            return self._branch.version(file)
        return None

    def _in_its_place(self, file: Candidate, imported: list[str]) -> str | None:
        """The skill that was imported from this file in some checkout, or else a namesake that came from no file."""
        ending = f"/{file.path.relative_to(self._branch.root).as_posix()}"
        there = (name for name in imported if (self._imported[name].origin or "").endswith(ending))
        own = file.spellings.among(self._skills)
        return next(there, own if own in self._skills and own not in self._imported else None)

    def _deleted_in_git(self, names: list[str], adopted: list[Pair]) -> Iterator[Pair]:
        """The skills whose files git has deleted since they were imported from a checkout of this repository."""
        branch, origins = self._branch, {name: each.origin or "" for name, each in self._imported.items()}
        places = ((origins.get(pair.name, ""), pair.row.path or "") for pair in adopted)
        checkouts = {origin.removesuffix(path) for origin, path in places if origin.endswith(f"/{path}")}
        for name in names:
            paths = (origins[name].removeprefix(top) for top in checkouts if origins[name].startswith(top))
            for path in (each for each in paths if each not in branch.tree.files):
                blob = next(filter(None, (change.blob for change in branch.log.past(path))), None)
                if blob and (last := branch.source_at(path, blob)) is not None:
                    yield self._as_imported(self._skills[name], Version(path=path, text=last.decode(errors="replace")))
                    break

    def _as_imported(self, pair: Pair, theirs: Version) -> Pair:
        """The pair with the imported file as its base. A rename since then is Slack's change, like any other."""
        imported = self._imported[pair.name]
        pair = pair.with_row(name=self._first_name(pair), path=theirs.path, agreed=imported.id)
        base = self._tracker.in_form_of(pair, self._tracker.content(imported) or b"", theirs)
        return pair.with_base(Version(path=theirs.path, text=base.decode()))

    def _first_name(self, pair: Pair) -> str:
        renames = (each for each in self._tracker.history(pair) if each.from_scope == each.scope and each.author != GIT)
        return next((each.from_name for each in renames if each.from_name), pair.name)
