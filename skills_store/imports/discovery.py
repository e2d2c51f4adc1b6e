"""Finds the skill files and runbooks in a tree."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from skills_store.disk.supporting import is_safe_path
from skills_store.format.document import MAX_FILE_BYTES, decode, unreadable
from skills_store.format.header import read_header
from skills_store.imports.candidates import Candidate, is_skill_file
from skills_store.imports.formats import (
    ENDINGS,
    HTML,
    MDX,
    RST,
    TEXT,
    UNREADABLE,
    UPLOADS,
    format_of,
    is_converted,
    stem_of,
)
from skills_store.imports.html.pages import is_contents_page
from skills_store.imports.trees import DISK_TREE, EntryKind, Tree
from skills_store.markdown.inline import plain
from skills_store.markdown.reading import read
from skills_store.problems import UnusableError

STUB = "a section's stub, with no text of its own"
NO_PAGE = "not Markdown"
_PARTIAL = "a site's partial, layout or template; name the file itself to take it"
_CANNOT_READ = "cannot be read; save as Markdown or HTML"

_IGNORED_FOLDERS = {".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__", "__MACOSX"}
_PAPERWORK = {"changelog", "code_of_conduct", "contributing", "license", "licence", "pull_request_template"}
_SITE_FOLDERS = {"layouts", "_layouts", "_includes", "overrides", "themes", "static", "public", "site", "_site"}
_GENERATORS_FOLDERS = {"_build", "_includes", "_layouts", "_partials", "_templates"}
# A team's own folder may have one of these names, or its file start with `_`, so these count only in a site's formats.
_TEMPLATE_FOLDERS = {"layouts", "partials"}
_LINKED = UnusableError("link", "Links inside a folder are not followed. Name this one itself to take it.").problem


@dataclass(slots=True)
class Discovery:
    candidates: list[Candidate] = field(default_factory=list)
    passed_over: list[tuple[Path, str]] = field(default_factory=list)  # with the reason


def discover(paths: Iterable[Path], exclude: Sequence[str] = (), *, max_chars: int = MAX_FILE_BYTES) -> Discovery:
    """The files at or below these paths, each once. Links inside a tree are not followed: they may lead anywhere."""
    found = Discovery()
    for path in paths:
        if os.path.isdir(path):
            below = walk(DISK_TREE, path, exclude, max_chars=max_chars)
            found.candidates += below.candidates
            found.passed_over += below.passed_over
        elif is_excluded(Path(path.name), path, exclude):
            found.passed_over.append((path, "excluded"))
        else:
            found.candidates.append(candidate := Candidate(path, alone=True, max_chars=max_chars))
            if is_skill_file(path):
                with suppress(OSError):
                    candidate.left_behind.extend(sorted(set(os.listdir(path.parent)) - {path.name} - _IGNORED_FOLDERS))
    once: dict[str, Candidate] = {}
    for candidate in found.candidates:
        once.setdefault(candidate.origin, candidate)
    return Discovery(list(once.values()), found.passed_over)


def walk(
    tree: Tree,
    root: Path,
    exclude: Sequence[str],
    is_known: Callable[[Path], bool] | None = None,
    *,
    max_chars: int = MAX_FILE_BYTES,
) -> Discovery:
    """The files below `root`, in sort order. One that `is_known` to be a runbook is taken unread."""
    found = Discovery()
    # Each folder, with the skill whose supporting files it holds, if any.
    stack: list[tuple[Path, Candidate | None]] = [(root, None)]
    while stack:
        folder, skill = stack.pop()
        try:
            kinds = {name: kind for name, kind in sorted(tree.entries(folder).items()) if name not in _IGNORED_FOLDERS}
        except UnusableError as error:
            found.candidates.append(Candidate(folder, tree, error.problem))
            continue
        inside = folder.relative_to(root)
        own = next((name for name in kinds if is_skill_file(Path(name))), None)
        if own and is_excluded(inside / own, folder / own, exclude):
            found.passed_over.append((folder / own, "excluded"))
            skill = Candidate(folder / own, tree)
        elif own:
            found.candidates.append(skill := _candidate(tree, folder / own, kinds[own]))
        below = []
        for name, kind in ((name, kind) for name, kind in kinds.items() if name != own and not name.startswith("._")):
            path = folder / name
            if exclude and is_excluded(inside / name, path, exclude):
                found.passed_over.append((path, "excluded"))
            elif kind is EntryKind.FOLDER:
                below.append((path, skill))
            elif skill:
                within = path.relative_to(skill.path.parent).as_posix()
                (skill.others if kind is EntryKind.FILE and is_safe_path(within) else skill.left_behind).append(within)
            elif kind is EntryKind.OTHER_LINK or (kind is EntryKind.LINK and format_of(path) in UPLOADS):
                found.candidates.append(_candidate(tree, path, kind))
            elif name.startswith("."):
                continue
            elif (reason := _why_not(inside, path, kind)) and not (reason == _PARTIAL and is_known and is_known(path)):
                found.passed_over.append((path, reason))
            else:
                candidate = Candidate(path, tree, max_chars=max_chars)
                if not (is_known and is_known(path)) and _is_stub(candidate):
                    found.passed_over.append((path, STUB))
                else:
                    found.candidates.append(candidate)
        stack += reversed(below)
    return found


def would_be_found(path: Path, root: Path, exclude: Sequence[str]) -> bool:
    """Whether a walk from `root` would take a file that was put there."""
    inside = path.relative_to(root)
    is_left_out = any(is_excluded(each, root / each, exclude) for each in (inside, *inside.parents[:-1]))
    is_taken = is_skill_file(path) or _why_not(inside.parent, path, EntryKind.FILE) is None
    return is_taken and not is_left_out and _IGNORED_FOLDERS.isdisjoint(inside.parts)


def is_unreadable(reason: str) -> bool:
    """Whether a file that was passed over for this reason is a document in a format that we cannot read."""
    return reason.endswith(_CANNOT_READ)


def is_excluded(relative: Path, path: Path, patterns: Sequence[str]) -> bool:
    """Whether a pattern matches the path as typed, or an ending of its part below the folder that was named."""
    if not patterns:
        return False
    spellings = [path.as_posix(), *("/".join(relative.parts[at:]) for at in range(len(relative.parts)))]
    wanted = [pattern.removeprefix("./").removeprefix("**/").rstrip("/") for pattern in patterns]
    return any(fnmatchcase(spelling, pattern) for spelling in spellings for pattern in wanted)


def _candidate(tree: Tree, path: Path, kind: EntryKind) -> Candidate:
    if kind in (EntryKind.FILE, EntryKind.FOLDER):
        return Candidate(path, tree)
    is_dangling = tree is DISK_TREE and not os.path.exists(path)
    return Candidate(path, tree, unreadable(path, OSError()).problem if is_dangling else _LINKED)


def _why_not(inside: Path, path: Path, kind: EntryKind) -> str | None:
    ending = format_of(path)
    if any(part.startswith(".") for part in inside.parts):
        return "in a hidden folder; name the folder itself to take it"
    if ending not in (*ENDINGS, *UNREADABLE) or kind is not EntryKind.FILE:
        return NO_PAGE
    if ending == TEXT:
        return "plain text; name the file itself to take it"
    if _is_partial(inside, path):
        return _PARTIAL
    if ending in UNREADABLE:
        return f"{ending} files {_CANNOT_READ}"
    if ending in HTML and not _SITE_FOLDERS.isdisjoint(inside.parts):
        return "a site generator's template or output; name its folder itself to take it"
    if ending in HTML and "attachments" in inside.parts:
        return "an attachment of a wiki's page"
    if path.stem.lower() in _PAPERWORK or "ISSUE_TEMPLATE" in path.parts:
        return "a repository's paperwork; name the file itself to take it"
    return None


def _is_partial(inside: Path, path: Path) -> bool:
    """Whether a site generator would put the file into other pages, or has made it from them."""
    if not _GENERATORS_FOLDERS.isdisjoint(inside.parts):
        return True
    ending, stem = format_of(path), stem_of(path).lower()
    is_sites = ending.count(".") > 1 or ending in (MDX, RST)
    return is_sites and ((stem.startswith("_") and stem != "_index") or not _TEMPLATE_FOLDERS.isdisjoint(inside.parts))


def _has_words(body: str, *, headings: bool, links: bool) -> bool:
    outline = read(body)
    texts = [plain(part.text) for section in outline.sections for part in (section.parts if links else section.content)]
    texts += [outline.title, *(section.heading for section in outline.sections)] if headings else []
    return any(map(str.isalnum, "".join(texts)))


def _is_stub(candidate: Candidate) -> bool:
    """Whether it is a page that a site needs only for its menu."""
    is_index, is_made = stem_of(candidate.path).lower() in ("index", "_index"), is_converted(candidate.path.name)
    with suppress(UnusableError):
        text = decode(candidate.source())
        header = read_header(text)
        if is_index and is_contents_page(text):
            return True
        if is_index or is_made or (header.opening and not header.text_of("description")):
            is_menu = is_index and format_of(candidate.path) == RST  # its links are its `toctree`
            return len(header.body) < 1000 and not _has_words(header.body, headings=not is_index, links=not is_menu)
    return False
