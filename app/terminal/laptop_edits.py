"""From a file as it is on a laptop to a change of the channel's skill: only what was edited there, on today's text."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from app.imports.merge import merge
from app.skills.edits import Write
from app.skills.library import Library
from app.terminal.tokens import Grant
from skills_store.format.document import Document, decode, digest, parse
from skills_store.format.form_edits import LEADING_BLANKS
from skills_store.format.header import Header, read_header
from skills_store.format.portable import MANUAL, portable, portable_description
from skills_store.format.sameness import normalized
from skills_store.lines import same_lines
from skills_store.markdown.parser import code_lines
from skills_store.problems import UnusableError
from state.db.database import Database
from state.records import revisions

_REDO = "Keep a copy of your file, delete it, run `skillbook pull`, and make your change again."


@dataclass(frozen=True, slots=True)
class Pulled:
    """What a copy was before it was edited."""

    name: str  # on the laptop, so with any prefix
    digests: frozenset[str] = frozenset()  # among them, that of the file as the filter wrote it
    text: str | None = None  # in their place: the file as it was last proposed, if that was approved


@dataclass(frozen=True, slots=True)
class LaptopFile:
    name: str
    text: str
    pulled: Pulled | None = None  # none for a new skill
    description: str | None = None  # in place of its header's
    reason: str | None = None


@dataclass(repr=False)
class LaptopEdits:
    database: Database
    library: Library

    async def as_change(self, grant: Grant, file: LaptopFile) -> tuple[Write, list[str]]:
        """The file as an edit, and the edited keys of its header, which are left out. Raises `UnusableError`."""
        if file.pulled is None:
            if file.name in grant.view.skills:
                raise UnusableError(
                    "exists", f"{grant.label} already has {file.name}. Change that skill, or choose another name."
                )
            text = decode(file.text.encode())
            description = file.description or (await asyncio.to_thread(parse, text)).description
            return Write(file.name, description, text, None), []

        name = file.name if file.name in grant.view.skills else grant.pages.renamed.get(file.name, file.name)
        if (opened := await self.library.open(grant.view, name)) is None:
            gone = f"{grant.label} no longer has {file.name[:100]}."
            raise UnusableError("missing", f"{gone} To bring it back, propose a copy of its folder as a new skill.")
        mine = await asyncio.to_thread(read_header, decode(file.text.encode()))
        base = await self._base(grant.scope, name, opened.raw, file.pulled, mine)
        return await asyncio.to_thread(_rebased, name, base, opened.raw, mine, file.description)

    async def _base(self, scope: str, name: str, current: bytes, pulled: Pulled, mine: Header) -> Document:
        if pulled.text is not None:
            return await asyncio.to_thread(parse, decode(pulled.text.encode()))
        if found := await asyncio.to_thread(_if_pulled, current, pulled, mine):
            return found
        for revision in reversed(await self.database.read(revisions.history, scope, name)):
            raw = await self.database.read(revisions.content, revision)
            if raw and (found := await asyncio.to_thread(_if_pulled, raw, pulled, mine)):
                return found
        raise UnusableError("stale", f"Your copy was not made from any revision of today's {name}. {_REDO}")


def _if_pulled(raw: bytes, pulled: Pulled, mine: Header) -> Document | None:
    """The copy as it was pulled, if that was from this file. Another release may have made up its description."""
    with suppress(UnusableError):  # so it was never pulled
        for made_up in ("", mine.text_of("description")):
            text = portable(pulled.name, raw, made_up).text
            if pulled.digests & {digest(text.encode()), digest(normalized(text.encode()))}:
                return parse(text)
    return None


def _rebased(name: str, base: Document, current: bytes, mine: Header, given: str | None) -> tuple[Write, list[str]]:
    theirs = parse(decode(current))
    if not mine.opening:
        raise UnusableError("header", "The header, between two --- lines, is no longer at the top. Put it back there.")
    body = _merged(name, base.body, mine.body, theirs.body)
    description = theirs.description
    if (wanted := given or mine.text_of("description")) and wanted.split() != base.description.split():
        if portable_description(description) not in (base.description, portable_description(wanted)):
            raise _conflict(name)
        description = wanted
    keys = (mine.fields.keys() | {MANUAL}) - {"description"}
    left_out = sorted(key for key in keys if mine.fields.get(key) != base.fields.get(key))
    return Write(name, description, body, digest(current), typed=True), left_out


def _merged(name: str, *bodies: str) -> str:
    """The body with both sides' changes. Raises `UnusableError` if they conflict."""
    base, mine, theirs = (normalized(LEADING_BLANKS.sub("", body).rstrip().encode()) for body in bodies)
    try:
        merged = merge(base, _untrimmed(base, mine), theirs)
    except UnusableError as error:
        raise UnusableError("stale", f"{name} has changed since you pulled it. {error} {_REDO}") from error
    if merged is None:
        raise _conflict(name)
    return merged.decode()


def _untrimmed(base: bytes, mine: bytes) -> bytes:
    """The text with the spaces put back that an editor trimmed from lines of prose, unless that is the whole edit."""
    was, lines = base.splitlines(keepends=True), mine.splitlines(keepends=True)
    for old, new in same_lines(_prose_trimmed(base), _prose_trimmed(mine)):
        lines[new] = was[old]
    return mine if lines == was else b"".join(lines)


def _prose_trimmed(text: bytes) -> list[str]:
    """The text's lines, with those of prose trimmed. One that ends in a backslash is code, fenced or not."""
    code = {at for span in code_lines(text.decode()) for at in span}
    lines = enumerate(line.decode() for line in text.splitlines())
    return [line if at in code or line.rstrip().endswith("\\") else line.rstrip() for at, line in lines]


def _conflict(name: str) -> UnusableError:
    return UnusableError("stale", f"{name} has changed since you pulled it, where you changed it too. {_REDO}")
