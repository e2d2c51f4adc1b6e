"""Clicks, commands, forms and the shortcut. Slack sends each once, so a change is stored before the ack."""

import asyncio
import hashlib
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

import structlog

from adapters.slack import blocks
from adapters.slack.background import Background, with_retries
from adapters.slack.chat import content
from adapters.slack.manifest import SAVE_THREAD
from adapters.slack.text_in import command_words
from adapters.slack.web_api import Json, WebApi
from app.access.permissions import DeniedError
from app.chat.layout import Card, Page, RichText, notice
from app.chat.vocabulary import Chat, ChatError, ChatUnavailableError, Click, Command, Place, Submission
from app.dispatch import Dispatch
from app.screens.commands import Commands
from app.turn.save.shortcut import SaveShortcut
from app.turn.triggers import SaveThread
from skills_store.format.document import encodable
from state.errors import DatabaseError

log = structlog.get_logger()

PATIENCE_S = 1.5  # an ack, and the right to open a modal, both last 3 s
_DOWN = "My database or its disk is not answering, so nothing was done. Please try again in a minute."
_SLACK_DOWN = "Slack is not answering my lookups, so I cannot show this. Please try again in a minute."
_NOT_OPENED = "Slack did not let me open the form, so nothing was changed. Please try again."
_POST_S = 1.0  # what is left of the ack's time

_VALUE = re.compile(r"[^\0-\x1f\x7f\ud800-\udfff]{1,1000}")  # all that our buttons carry, with an anchor in any script

Making = asyncio.Task[Page | None]


@dataclass(repr=False)
class Interactions:
    api: WebApi
    chat: Chat
    dispatch: Dispatch
    commands: Commands
    shortcut: SaveShortcut
    background: Background

    async def handle(self, body: Json) -> Json | None:
        """Stores or starts what was asked for, and gives what the ack is to carry."""
        trigger = body.get("trigger_id") or ""
        match body:
            case {"command": str(), "user_id": str(user), "channel_id": str(channel)}:
                words = command_words(encodable(body.get("text") or ""))
                return await self._command(Command(trigger, user, channel, words))
            case {"type": "view_submission", "user": {"id": str(user)}, "view": dict(view)}:
                return await self._submission(user, view)
            case {"type": "block_actions", "user": {"id": str(user)}, "actions": [dict(action), *_]}:
                await self._clicked(_click(user, action, body), trigger, body.get("view") or {})
            case {
                "type": "message_action",
                "user": {"id": str(user)},
                "channel": {"id": str(channel)},
                "message": {"ts": str(ts)},
            }:
                if body.get("callback_id") == SAVE_THREAD:
                    save = SaveThread(channel, ts, body["message"].get("thread_ts") or ts, user)
                    if show := await self.shortcut.store(body.get("action_ts") or trigger, save):
                        presenting = self._present(_started(show), trigger, None, user, Place(channel), _POST_S)
                        self.background.start(presenting)
        return None

    async def _clicked(self, click: Click, trigger: str, view: Json) -> None:
        after = await self.dispatch.click(click)
        if after and after.in_place:
            self.background.start(with_retries(after.show))
        elif after:
            modal = view.get("id") if view.get("type") == "modal" else None
            making = _started(after.show)
            self.background.start(self._present(making, trigger, modal, click.user, click.place, PATIENCE_S))

    async def _command(self, command: Command) -> Json | None:
        try:
            if await self.commands.store(command):
                return None
        except DatabaseError:
            return _private(notice(_DOWN))
        answer, place = _started(partial(self.commands.answer, command)), Place(command.channel)
        await asyncio.wait([answer], timeout=PATIENCE_S)
        if not answer.done() or not isinstance(card := answer.result(), Card) or card.window:
            self.background.start(self._present(answer, command.id, None, command.user, place, patience=0))
            return None
        first, *rest = blocks.pages(card)
        if rest:
            more = Card("(continued)", tuple(part for page in rest for part in page.parts))
            self.background.start(with_retries(partial(self.chat.post_ephemeral, place, command.user, more)))
        return _private(first)

    async def _submission(self, user: str, view: Json) -> Json | None:
        fields = ((view.get("state") or {}).get("values") or {}).items()
        values = {field: _typed(each) for field, inputs in fields for each in inputs.values()}
        # The same form with the same text is the same submission, sent again after a slow ack.
        whole = json.dumps([view.get("id"), view.get("private_metadata"), values])
        key = hashlib.sha256(whole.encode()).hexdigest()[:32]
        try:
            errors = await self.dispatch.submit(
                Submission(key, user, view.get("callback_id") or "", view.get("private_metadata") or "", values)
            )
        except DatabaseError:
            errors = dict.fromkeys(list(values)[:1], _DOWN)
        if not errors:
            return None
        return {"response_action": "errors", "errors": {field: text[:1000] for field, text in errors.items()}}

    async def _present(
        self, making: Making, trigger: str, modal: str | None, user: str, place: Place | None, patience: float
    ) -> None:
        """Shows the page in a modal, which opens before the page is made if that takes longer than `patience`."""
        await asyncio.wait([making], timeout=patience)
        try:
            if not making.done() and modal is None:
                waiting = blocks.modal(notice("One moment…"))
                modal = (await self.api.once("views.open", trigger_id=trigger, view=waiting))["view"]["id"]
            page = await making
            if modal:
                view = blocks.modal(page or notice("You can close this."))
                await with_retries(partial(self.api.call, "views.update", view_id=modal, view=view))
            elif page:
                await self.api.call("views.open", trigger_id=trigger, view=blocks.modal(page))
        except ChatError as error:  # the right to open one does not outlast Slack's trouble
            log.warning("modal_not_shown", cause=str(error))
            if (page := await making) and error.code != "not_found":  # they have closed it
                card = page if isinstance(page, Card) else notice(_NOT_OPENED)
                await with_retries(partial(self.chat.post_ephemeral, place, user, card))


def _started(step: Callable[[], Awaitable[Page | None]]) -> Making:
    async def or_apology() -> Page | None:
        try:
            page = await with_retries(step)
            if isinstance(page, Card) and any(isinstance(part, RichText) for part in page.parts):
                await asyncio.to_thread(blocks.pages, page)  # parses it, which can take long, and keeps the result
            return page
        except DeniedError as denial:
            return notice(str(denial))
        except DatabaseError:
            return notice(_DOWN)
        except ChatUnavailableError:
            return notice(_SLACK_DOWN)

    return asyncio.create_task(or_apology())


def _private(card: Card) -> Json:
    return {"response_type": "ephemeral", **content(card, markdown=False)}


def _typed(field: Json) -> str:
    if chosen := field.get("selected_option"):
        return str(chosen.get("value"))
    several = [each.get("value") for each in field.get("selected_options") or ()] or field.get("selected_users") or ()
    return encodable(" ".join(map(str, several)) or field.get("value") or "")


def _click(user: str, action: Json, body: Json) -> Click:
    name = str(action.get("action_id")).partition(":")[0]
    container, message = body.get("container") or {}, body.get("message") or {}
    channel = container.get("channel_id") or (body.get("channel") or {}).get("id")
    thread = container.get("thread_ts") or message.get("thread_ts")
    ts = container.get("message_ts") or message.get("ts")
    # A message with replies names itself as the thread, but whoever clicks on it is looking at the channel.
    place = Place(channel, None if thread == ts else thread) if channel else None
    carried = str((action.get("selected_option") or action).get("value") or "")
    value = carried if _VALUE.fullmatch(carried) else ""
    moment = action.get("action_ts") or body.get("trigger_id")
    # One word, since it becomes part of the key of a turn, which a Wrong button carries.
    return Click(f"{moment}:{name}:{','.join(value[:100].split())}", user, name, value, place, ts)
