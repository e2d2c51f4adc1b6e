"""A message's files as skills, when that is what was asked."""

import asyncio
from contextlib import suppress

from app.chat.commands import Save, is_bare, save_in
from app.chat.vocabulary import CANVAS, Chat, File, Message, UnreadableFileError
from app.skills.edits import ANY, Put, Refused, Unchanged
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from app.skills.view import SkillView
from app.turn import editor
from app.turn.attachments import MAX_FILES
from app.turn.outcomes import Answer
from app.turn.progress import Turn
from skills_store.disk.supporting import MAX_FILE_MIB, MIB
from skills_store.format import edits
from skills_store.format.kept_metadata import with_metadata_of
from skills_store.format.sameness import same_text
from skills_store.imports.formats import UPLOADS
from skills_store.imports.runbooks import with_header_of
from skills_store.imports.uploads import ONLY_TEXT, from_upload
from skills_store.problems import UnusableError

HOW_TO_SAVE = "No file was saved. To make one a skill, send it with “save this” or “save this as NAME”."


def could_be_saved(file: File) -> bool:
    return file.name.lower().endswith(UPLOADS)


class Uploads:
    def __init__(self, chat: Chat, library: Library, policy: ChangePolicy) -> None:
        self._chat = chat
        self._library = library
        self._policy = policy

    async def asked(self, turn: Turn, message: Message) -> Save | None:
        """The command to save the message's files. Any other word beside it means no, since a save replaces a skill."""
        if not message.files:
            return None
        if not is_bare(message):
            save = save_in(message)
            return save if save and save.is_alone and not (save.name and message.files[1:]) else None
        for file in message.files:
            with suppress(UnreadableFileError):
                if could_be_saved(await self._chat.describe(file, turn.access.channel.id)):
                    continue
            return None
        return Save()

    async def save(self, turn: Turn, view: SkillView, files: tuple[File, ...], chosen: str | None) -> Answer:
        progress = turn.progress
        if len(files) > MAX_FILES:
            return Answer(f"I take {MAX_FILES} files at a time. `skillbook skills import` takes any number.", "upload")
        accepted: set[str] = set()
        for number, file in enumerate(files):
            try:
                origin, edit = await self._as_skill(turn, view, file, chosen)
                if (name := edit.name) in accepted:
                    raise UnusableError("exists", f"Another of these files is already named {name}.")
            except UnusableError as error:
                progress.add_outcome(file.name, Refused.of(error))
                continue
            outcome = await editor.submit(self._policy, turn, edit, f"file{number}", f"Uploaded {origin}")
            if isinstance(outcome, Unchanged):
                progress.notes[name] = f"{name} already reads that way, so nothing was changed."
            elif not isinstance(outcome, Refused):
                accepted.add(name)
        read = "the file as a skill" if len(files) == 1 else f"{len(accepted)} of {len(files)} files as skills"
        waits = " Nothing changes until an approver clicks." if progress.held_changes else ""
        return Answer(f"I read {read}.{waits}" if accepted else "Nothing was saved.", "upload")

    async def _as_skill(self, turn: Turn, view: SkillView, file: File, chosen: str | None) -> tuple[str, Put]:
        """The file's name, and the edit that saves it."""
        origin, uploaded = await self._fetch(turn, file)
        name, raw, source = await asyncio.to_thread(from_upload, origin, uploaded, view.skills)
        if chosen and chosen != name:
            name, raw = chosen, edits.rename(raw, chosen)
        with suppress(UnusableError):  # a broken file has nothing to keep
            if previous := await self._library.open(view, name):
                raw = await asyncio.to_thread(with_header_of, previous.raw, raw, source)
                raw = await asyncio.to_thread(with_metadata_of, previous.raw, raw)
                raw = previous.raw if same_text(raw, previous.raw) else raw
        return origin, Put(name, raw, ANY, given=source)

    async def _fetch(self, turn: Turn, file: File) -> tuple[str, bytes]:
        turn.progress.untrusted = True  # a message that only links to a canvas does not count as foreign
        try:
            file = await self._chat.describe(file, turn.access.channel.id)
            if file.not_text not in (None, CANVAS):
                raise UnusableError("kind", f"It is {file.not_text}. {ONLY_TEXT}")
            if not (file.not_text or could_be_saved(file)):
                raise UnusableError("kind", ONLY_TEXT)
            raw = await self._chat.download(file, MAX_FILE_MIB * MIB)
        except UnreadableFileError as error:
            raise UnusableError("upload", f"I could not read it: {error}.") from error
        if len(raw) > MAX_FILE_MIB * MIB:  # its text has a lower limit, once its pictures are left out
            raise UnusableError("size", f"The file is too large: the limit is {MAX_FILE_MIB} MiB.")
        return (file.name.replace("/", " ") + ".md" if file.not_text == CANVAS else file.name), raw
