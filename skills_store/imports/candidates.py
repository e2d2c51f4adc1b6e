"""A file that may become a skill, with the other files of its folder."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from skills_store.disk.entries import dangling_links
from skills_store.disk.file_store import FileStore
from skills_store.disk.pointers import check_not_pointer
from skills_store.disk.supporting import MAX_FILE_MIB, MIB, Files, SupportingFile, check_sizes, guarded
from skills_store.encoding import strict_text
from skills_store.format.document import FILE_NAME, MAX_FILE_BYTES, check_size
from skills_store.format.validation import DEFAULT_MAX_CHARS, validate
from skills_store.imports.formats import ENDINGS, RST, format_of, is_converted
from skills_store.imports.html.pages import html_as_markdown
from skills_store.imports.rst.pages import rst_as_markdown
from skills_store.imports.runbooks import as_skill, runbook_names, without_page_id
from skills_store.imports.trees import DISK_TREE, Tree
from skills_store.markdown.pictures import without_pictures
from skills_store.names import Spellings, conforming, name_from_folder, spellings_of_name, spellings_of_title
from skills_store.problems import Problem, UnusableError

_KIND = "Only a Markdown, reStructuredText, text or HTML file (.md, .rst, .txt, .html) can become a skill."


@dataclass(slots=True)
class Brought:
    files: dict[str, SupportingFile] = field(default_factory=dict)
    refused: dict[str, Problem] = field(default_factory=dict)

    def over(self, earlier: Files) -> Files:
        """These files, with the earlier version of each whose new one is refused."""
        return {path: earlier[path] for path in self.refused if path in earlier} | self.files

    @property
    def causes(self) -> dict[str, Problem]:
        """Each problem once, under its first file: a folder past its limit would give a thousand."""
        first = {id(problem): path for path, problem in reversed(self.refused.items())}
        return {path: self.refused[path] for path in sorted(first.values())}


@dataclass
class Candidate:
    """A skill file or a runbook. Nothing is read until it is asked for."""

    path: Path
    tree: Tree = DISK_TREE
    problem: Problem | None = None  # why it cannot be read at all
    others: list[str] = field(default_factory=list)  # the files that come with it, by path within its folder
    left_behind: list[str] = field(default_factory=list)
    alone: bool = False  # it was named without its folder, which may as well be someone's Downloads
    max_chars: int = MAX_FILE_BYTES  # past which a page is not converted

    @property
    def is_runbook(self) -> bool:
        return not is_skill_file(self.path)

    @cached_property
    def origin(self) -> str:
        return self.tree.origin(self.path)

    @cached_property
    def spellings(self) -> Spellings:
        try:
            return _spellings_of(Path(self.origin), self.source() if self.is_runbook else b"")
        except UnusableError:  # it is reported when it is read
            return runbook_names(Path(self.origin), b"")

    @cached_property
    def name(self) -> str:
        return self.spellings.name

    def source(self) -> bytes:
        """The file as Markdown, before it gets a header."""
        found = self.problem or (self._converted if is_converted(self.path.name) else self._source())
        if isinstance(found, Problem):
            raise UnusableError(found.rule, found.message, found.line)
        return found

    def read(self, name: str | None = None) -> bytes:
        """The skill file that it would be under that name."""
        return skill_of(self.path, self.source(), name or self.name)

    def examine(
        self, name: str | None = None, *, max_chars: int = DEFAULT_MAX_CHARS, secrets: Sequence[str] = ()
    ) -> list[Problem]:
        """What an import would find, errors first, by the lines of the file as its owner has it."""
        name = name or self.name
        try:
            source = self.source()
            skill = skill_of(self.path, source, name)
            problems = validate(skill, name, max_chars=max_chars, secrets=secrets, imported=True, vouched=True)
            if not self.is_runbook:
                return problems + (dangling_links(self.path.parent) if self.tree is DISK_TREE else [])
            own = validate(source, name, max_chars=max_chars, secrets=secrets, imported=True, vouched=True)
        except UnusableError as error:
            return [error.problem]
        refused_for = {problem.rule for problem in own if problem.level == "error"}
        others = [problem for problem in problems if problem.level == "error" and problem.rule not in refused_for]
        return others + [problem for problem in own if problem.rule != "no-description"]

    def bring(
        self,
        store: FileStore | None,
        secrets: Sequence[str] = (),
        known: Callable[[str], SupportingFile | None] = lambda _: None,
        admit: Callable[["Candidate"], None] = lambda _: None,
    ) -> Brought:
        """Takes its other files through the guard, but for those that are `known`. With no store, it only checks.

        `admit` raises `UnusableError` for one that is to stay out whatever it holds.
        """
        brought, folder, statuses = Brought(), self.path.parent, {}
        for path in self.others:
            try:
                admit(Candidate(folder / path, self.tree))
                statuses[path] = self.tree.status(folder / path)
            except UnusableError as error:
                brought.refused[path] = error.problem
        try:
            check_sizes([status.size for status in statuses.values()])
        except UnusableError as error:
            return Brought(refused=dict.fromkeys(self.others, error.problem))
        for path, (size, executable) in statuses.items():
            try:
                brought.files[path] = known(path) or self._bring_one(store, path, size, executable, secrets)
            except UnusableError as error:
                brought.refused[path] = error.problem
        return brought

    def longer_names(self) -> Iterator[str]:
        """What to call it when its name is taken: with its folder in front, then the one above, and so on."""
        return self._longer(self.spellings.former)

    def possible_names(self) -> Iterator[str]:
        """The names that an earlier import may have given it, the shortest first."""
        yield from self.spellings
        for own in dict.fromkeys(self.spellings[1:]):
            yield from self._longer(own)
            yield from self._behind(own, Path(self.origin).parent.parts[1:])

    def _longer(self, own: str) -> Iterator[str]:
        return map(conforming, self._behind(own, list(map(without_page_id, Path(self.origin).parent.parts[1:]))))

    def _behind(self, own: str, folders: Sequence[str]) -> Iterator[str]:
        name = own
        if folders and own in (name_from_folder(folders[-1]), spellings_of_title(folders[-1]).former):
            folders = folders[:-1]
        for folder in reversed(folders):
            name = f"{spellings_of_title(folder).former}-{name}"
            yield name_from_folder(name)
        yield name_from_folder(f"{own}-{hashlib.sha256(self.origin.encode()).hexdigest()[:6]}")

    @cached_property
    def _converted(self) -> bytes | Problem:
        """A converted page's Markdown. It is kept, since it is asked for several times and is slow to make."""
        return self._source()

    def _source(self) -> bytes | Problem:
        try:
            if self.is_runbook and format_of(self.path) not in (*ENDINGS, ""):
                raise UnusableError("kind", _KIND)
            check_size(self.tree.status(self.path).size, MAX_FILE_MIB * MIB if self.is_runbook else MAX_FILE_BYTES)
            with self.tree.open(self.path) as file:
                return source_of(self.path, file.read(), self.max_chars)
        except UnusableError as error:
            return error.problem

    def _bring_one(
        self, store: FileStore | None, path: str, size: int, executable: bool, secrets: Sequence[str]
    ) -> SupportingFile:
        check_size(size, MAX_FILE_MIB * MIB)
        with self.tree.open(self.path.parent / path) as file:
            chunks = guarded(path, file, secrets)
            if store:
                return store.add(chunks, executable=executable)
            made = hashlib.sha256()
            for chunk in chunks:
                made.update(chunk)
        return SupportingFile(made.hexdigest(), size, executable)


def is_skill_file(path: Path) -> bool:
    return path.name.lower() == FILE_NAME.lower()


def source_of(path: Path, raw: bytes, max_chars: int = MAX_FILE_BYTES) -> bytes:
    check_not_pointer(raw)
    raw = raw if is_skill_file(path) else without_pictures(raw)
    if is_converted(path.name):
        convert = rst_as_markdown if format_of(path) == RST else html_as_markdown
        raw = convert(strict_text(raw), max_chars).encode()
    check_size(len(raw), MAX_FILE_BYTES)
    return raw


def name_of(origin: Path, source: bytes) -> str:
    return _spellings_of(origin, source).name


def _spellings_of(origin: Path, source: bytes) -> Spellings:
    return spellings_of_name(origin.parent.name) if is_skill_file(origin) else runbook_names(origin, source)


def skill_of(path: Path, source: bytes, name: str) -> bytes:
    return source if is_skill_file(path) else as_skill(source, name, path)
