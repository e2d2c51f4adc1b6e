"""The shortcut "Save as a skill": stores it, starts its turn, and shows the draft when that is done."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from app.access.permissions import UnverifiedError
from app.access.resolver import AccessResolver
from app.chat.layout import Page, notice
from app.chat.vocabulary import Chat, Place
from app.screens.draft_form import DraftForms
from app.turn.triggers import SaveThread
from app.turn.turns import Turns
from app.work.intake import Intake
from app.work.job import Job, JobResult

_NOT_THERE = "I cannot read that conversation, so nothing was saved. Invite me to it, and choose the shortcut again."


@dataclass(repr=False)
class SaveShortcut:
    chat: Chat
    resolver: AccessResolver
    intake: Intake
    turns: Turns
    forms: DraftForms

    async def store(self, moment: str, save: SaveThread) -> Callable[[], Awaitable[Page | None]] | None:
        """Stores the shortcut, and gives what makes its page, or None if it was stored before."""
        key = f"save:{save.author}:{moment}"
        is_new = await self.intake.add(key, Place(save.channel, save.thread), save, save.author)
        return partial(self.forms.when_drafted, save.author, key) if is_new else None

    async def perform(self, job: Job, save: SaveThread) -> JobResult:
        if await self._can_post_in(save.channel):
            return await self.turns.start(job, save)
        await self.chat.post_ephemeral(None, save.author, notice(_NOT_THERE))
        return JobResult()

    async def _can_post_in(self, channel: str) -> bool:
        """Whether the bot is in the conversation. Slack offers the shortcut in every one."""
        try:
            return (await self.resolver.channel(channel)).joined
        except UnverifiedError:
            return False
