"""The tools that change a skill: from the model's arguments to an edit, and from its outcome to the result."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from app.access.permissions import DeniedError
from app.access.resolver import Access
from app.chat.vocabulary import ChatRefusedError, Directory, Message
from app.model.transcript import ToolCall
from app.skills.checks import who_can_restore
from app.skills.edits import Applied, Delete, Edit, HeldChange, Patch, Put, Refused, Rename, Unchanged, Wait, Write
from app.skills.missing import was_moved
from app.skills.past import past_of
from app.skills.policy import ChangePolicy
from app.skills.view import SkillView
from app.turn import editor
from app.turn.facts import remember
from app.turn.outcomes import SkillOutcome
from app.turn.progress import Turn
from app.turn.tools import repeats
from app.turn.tools.skill_arguments import (
    NO_OWNER,
    Change,
    DeleteSkill,
    PatchSkill,
    RenameSkill,
    RestoreSkill,
    WriteSkill,
)
from skills_store.format.document import decode, parse
from skills_store.format.metadata import OWNER, REVIEW_DAYS
from skills_store.guard import mask
from skills_store.guard.masking import masked
from skills_store.names import is_name
from skills_store.problems import UnusableError
from state.records import revisions
from state.records.outputs import ToolOutput

_MENTIONS = 20
_LOOKUP_S = 5  # to list a large workspace takes minutes, and goes on without the turn
_READ_IN_PART = Refused("Only a part of it was read, so replacing it would lose the rest.", "read-in-part")
_INSTEAD = "Change a passage with skill_patch. Or read all of it, with `section` set to *, and then write it."
_NO_COPY = "A rename cannot be proposed, and a copy would lose the history. They can ask an approver."
_UNKNOWN_OWNER = "I found no one person or group of that name, so the owner may not be told of flags."
_THEMSELVES = "They can press Approve on its card themselves."
_WAITS = {
    Wait.NO_APPROVER: "The asker is not an approver here, so an approver must press Approve on its card.",
    Wait.ELSEWHERE: "The skill belongs to another channel or is shared, so its card goes to its own approvers.",
    Wait.UNTRUSTED: f"The asker is an approver, but this thread holds text that no approver wrote. {_THEMSELVES}",
    Wait.ALWAYS: f"The asker is an approver, but the settings have every change confirmed. {_THEMSELVES}",
    Wait.DRAFTED: "It is a draft, which the asker must see first, and then send.",
    None: "It is a part of your earlier proposal.",
}
_HANDLE = re.compile(r"[\w.-]*\w")
_ID = re.compile(r"<?@?([UW](?=[A-Z]*\d)[A-Z0-9]{2,20})(?:\|[^>]*)?>?")


@dataclass(repr=False)
class ChangeTools:
    policy: ChangePolicy
    directory: Directory
    secrets: Sequence[str]

    async def run(self, turn: Turn, view: SkillView, call: ToolCall, asked: Change) -> str:
        metadata, notes = await self._metadata(turn, asked)
        edit = await self._edit(turn, view, asked, metadata)
        if isinstance(edit, Refused):
            turn.progress.add_outcome(asked.name, edit)
            return await self._refused(turn, call, asked, edit)
        reason = asked.reason if isinstance(asked, WriteSkill | PatchSkill | DeleteSkill) else None
        reason = f"Restore revision {asked.revision}" if isinstance(asked, RestoreSkill) else reason
        match outcome := await editor.submit(self.policy, turn, edit, turn.progress.position, reason):
            case Refused():
                return await self._refused(turn, call, asked, outcome)
            case Applied(revision, warnings):
                what = f"renamed from {revision.from_name}" if revision.from_name else revision.action
                said = [f"Done: {revision.name} is at revision {revision.number} ({what}).", *warnings[:5]]
            case HeldChange(is_change=False):
                said = [f"That takes back your proposal for {edit.name}, so nothing waits."]
            case HeldChange(warnings=warnings, why=why):
                waits = "It is not saved yet: it is a proposal, and waits for a click."
                said = [f"The change to {edit.name} is valid.", waits, _WAITS[why], "Tell the user so.", *warnings[:5]]
            case Unchanged():
                said = [f"{edit.name} already reads that way, so nothing was changed."]
        repeats.note_made(turn.progress, call)
        return " ".join([*said, *notes])

    async def _edit(
        self, turn: Turn, view: SkillView, asked: Change, metadata: dict[str, str]
    ) -> Edit | Rename | Refused:
        progress, name = turn.progress, asked.name
        match asked:
            case WriteSkill() if name in progress.read_in_part:
                return _READ_IN_PART
            case WriteSkill(description=description, content=content, finds=finds):
                return Write(name, description, content, progress.seen.get(name), False, metadata, tuple(finds))
            case PatchSkill(old_text=old, new_text=new, finds=finds):
                return Patch(name, old or "", new or "", bool(asked.replace_all), metadata, tuple(finds))
            case RenameSkill():
                return Rename(name, asked.new_name)
            case RestoreSkill():
                return await self._restoring(turn.access, view, asked)
        if name in progress.read_in_part and progress.outcomes.get(name, SkillOutcome()).rule == _READ_IN_PART.rule:
            return _READ_IN_PART  # or it would be a way round that refusal
        return await self._renames_by_copy(turn, view, name) or Delete(name)

    async def _renames_by_copy(self, turn: Turn, view: SkillView, name: str) -> Refused | None:
        """Refuses to delete a skill whose text this turn has just saved, or proposed, under a new name."""
        progress, database = turn.progress, self.policy.database
        if not (name in progress.seen and progress.outcomes.keys() - {name}):
            return None
        new = {other: each.after for other, each in progress.held_changes.items() if each.before is None}
        for each in await database.read(revisions.of_work, turn.job.key):
            if each.action == "create" and each.name in view.skills:
                new[each.name] = await database.read(revisions.content, each)
        with suppress(UnusableError):
            if name not in new and (old := await self.policy.library.open(view, name)):
                for other in (other for other, raw in new.items() if raw and _words(raw) == _words(old.raw)):
                    why = f"{other} is a copy of it, and lacks its history. Delete the copy, and rename it instead."
                    return Refused(why, "copy")
        return None

    async def _restoring(self, access: Access, view: SkillView, asked: RestoreSkill) -> Put | Refused:
        database, name = self.policy.database, asked.name
        try:
            past = await database.read(past_of, access, access.own, view, name)
        except DeniedError as denial:
            return Refused(f"{denial} Restore it in the channel that owns it.", "read-only")
        if not past:
            return Refused(await self.policy.library.no_such_skill(view, name), "missing")
        if past[-1].name != name:
            return Refused(was_moved(name, past[-1].name), "missing")
        return await database.run(self.policy.writer.earlier_text, access.own, name, asked.revision)

    async def _metadata(self, turn: Turn, asked: Change) -> tuple[dict[str, str], list[str]]:
        """The keys that are to be set, of which an empty one is removed, and what the model should know of them."""
        if not isinstance(asked, WriteSkill | PatchSkill):
            return {}, []
        days = {} if asked.review_days is None else {REVIEW_DAYS: str(asked.review_days or "")}
        if not asked.owner or asked.owner.casefold() == NO_OWNER:
            return ({OWNER: ""} if asked.owner else {}) | days, []
        found = await self._reachable(turn, asked.owner)
        is_unknown = not found and asked.owner.count("@") < 2
        return {OWNER: found or asked.owner} | days, [_UNKNOWN_OWNER] * is_unknown

    async def _reachable(self, turn: Turn, owner: str) -> str | None:
        """The person or group that the text names, written as a flag can find them: an @handle, or else an @id."""
        if given := _ID.fullmatch(owner):
            return f"@{given[1]}"
        name, found = owner.removeprefix("@"), None
        with suppress(ChatRefusedError, TimeoutError):
            async with asyncio.timeout(_LOOKUP_S):
                found = await self.directory.id_of(name)
        if found:
            return f"@{name if _HANDLE.fullmatch(name) else found}"
        # The model got each mention as a name, which two people may share.
        mentioned = _ID.findall(turn.trigger.text)[:_MENTIONS] if isinstance(turn.trigger, Message) else []
        for user in (f"@{each}" for each in (*mentioned, turn.access.actor.id)):
            if (await self.directory.with_names(user)).casefold() == f"@{name}".casefold():
                return user
        return None

    async def _refused(self, turn: Turn, call: ToolCall, asked: Change, refusal: Refused) -> str:
        what = f"{call.name} {asked.name}" if is_name(asked.name) else call.name
        await self.policy.database.write(remember, turn, ToolOutput(mask(what, self.secrets), "refused", None))
        advice = _INSTEAD if refusal is _READ_IN_PART else None
        if isinstance(asked, RestoreSkill):
            advice = who_can_restore(refusal.rule)
        elif isinstance(asked, RenameSkill) and refusal.rule == "permission":
            advice = _NO_COPY
        return await masked(f"Refused, and nothing was changed. {refusal.reason} {advice or ''}".strip(), self.secrets)


def _words(raw: bytes) -> list[str]:
    return parse(decode(raw)).body.split()
