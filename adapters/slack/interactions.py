"""Clicks, commands, forms and the shortcut. Slack sends each once, so a change is stored before the ack."""

import asyncio
import hashlib
import json
import re
import time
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
from app.chat.vocabulary import (
    Chat,
    ChatError,
    ChatRefusedError,
    ChatUnavailableError,
    Click,
    Command,
    Place,
    Submission,
)
from app.dispatch import Dispatch
from app.screens.commands import Commands
from app.turn.save.shortcut import SaveShortcut
from app.turn.triggers import SaveThread
from skills_store.format.document import encodable
from state.errors import DatabaseError

log = structlog.get_logger()

PATIENCE_S = 1.5  # from a request's arrival: an ack, and the right to open a modal, both last 3 s
_POST_S = 1.0  # for a draft, which is seldom ready in time
OPEN_S = 5.0  # for Slack to open a modal. By then that right is gone, however long a rate limit says to wait
_DOWN = "My database or its disk is not answering, so nothing was done. Please try again in a minute."
_SLACK_DOWN = "Slack is not answering my lookups, so I cannot show this. Please try again in a minute."
_NOT_OPENED = "Slack did not let me open the form, so nothing was changed. Please try again."
_REFUSED = "Slack refused one of my lookups ({}), so I cannot show this."
_BROKE = "I ran into an error, so I cannot show this. Whoever runs me will find it in my log."
_STOPPING = "I am restarting, so I cannot show this. Please try again in a minute."
_OPENED_BEFORE = ("exchanged_trigger_id", "duplicate_external_id")  # by a try whose answer was lost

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

    async def handle(self, body: Json, arrived: float) -> Json | None:
        """Stores or starts what was asked for, and gives what the ack is to carry. `arrived` is a monotonic time."""
        trigger, due = body.get("trigger_id") or "", arrived + PATIENCE_S
        match body:
            case {"command": str(), "user_id": str(user), "channel_id": str(channel)}:
                words = command_words(encodable(body.get("text") or ""))
                return await self._command(Command(trigger, user, channel, words), due)
            case {"type": "view_submission", "user": {"id": str(user)}, "view": dict(view)}:
                return await self._submission(user, view)
            case {"type": "block_actions", "user": {"id": str(user)}, "actions": [dict(action), *_]}:
                await self._clicked(_click(user, action, body), trigger, body.get("view") or {}, due)
            case {
                "type": "message_action",
                "user": {"id": str(user)},
                "channel": {"id": str(channel)},
                "message": {"ts": str(ts)},
            }:
                if body.get("callback_id") == SAVE_THREAD:
                    save = SaveThread(channel, ts, body["message"].get("thread_ts") or ts, user)
                    if show := await self.shortcut.store(body.get("action_ts") or trigger, save):
                        due = arrived + _POST_S
                        self.background.start(self._present(_started(show), trigger, None, user, Place(channel), due))
        return None

    async def _clicked(self, click: Click, trigger: str, view: Json, due: float) -> None:
        try:
            after = await self.dispatch.click(click)
        except DatabaseError:  # it gets no ack, for which Slack shows only a warning sign
            tell = partial(self.chat.post_ephemeral, click.place, click.user, notice(_DOWN))
            self.background.start(with_retries(tell))
            raise
        if after and after.in_place:
            self.background.start(self._tell(_started(after.show), click.user, click.place))
        elif after:
            modal = view.get("id") if view.get("type") == "modal" else None
            making = _started(after.show)
            self.background.start(self._present(making, trigger, modal, click.user, click.place, due))

    async def _command(self, command: Command, due: float) -> Json | None:
        try:
            if await self.commands.store(command):
                return None
        except DatabaseError:
            return _private(notice(_DOWN))
        answer, place = _started(partial(self.commands.answer, command)), Place(command.channel)
        await asyncio.wait([answer], timeout=due - time.monotonic())
        if not answer.done() or not isinstance(card := answer.result(), Card) or card.window:
            self.background.start(self._present(answer, command.id, None, command.user, place, due))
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
        self, making: Making, trigger: str, modal: str | None, user: str, place: Place | None, due: float
    ) -> None:
        """Shows the page in a modal, which opens before the page is made if it is not ready when `due`."""
        await asyncio.wait([making], timeout=due - time.monotonic())
        try:
            if modal:
                await self._fill({"view_id": modal}, making)
            elif not making.done():
                await self._fill(await self._open(trigger, notice("One moment…")), making)
            elif page := making.result():
                await self._open(trigger, page)
        except ChatError as error:  # the right to open one does not outlast Slack's trouble
            log.warning("modal_not_shown", cause=str(error))
            if error.code != "not_found":  # they have closed it
                await self._tell(making, user, place)

    async def _open(self, trigger: str, page: Page) -> Json:
        """Opens a modal, and gives what names it in an update. A trigger works once, so a retry opens no second."""
        name = {"external_id": hashlib.sha256(trigger.encode(errors="replace")).hexdigest()[:32]}
        try:
            async with asyncio.timeout(OPEN_S):
                opened = await self.api.call("views.open", trigger_id=trigger, view=blocks.modal(page) | name)
        except TimeoutError:
            raise ChatUnavailableError("timeout") from None
        except ChatRefusedError as error:
            if error.code in _OPENED_BEFORE:
                return name
            raise
        return {"view_id": opened["view"]["id"]}

    async def _fill(self, modal: Json, making: Making) -> None:
        try:
            view = blocks.modal(await making or notice("You can close this."))
        except asyncio.CancelledError:  # or "One moment…" would stay for ever
            await self.api.once("views.update", patient=False, view=blocks.modal(notice(_STOPPING)), **modal)
            raise
        await with_retries(partial(self.api.call, "views.update", view=view, **modal))

    async def _tell(self, making: Making, user: str, place: Place | None) -> None:
        """Shows the page, if there is one, in a private message. That cannot hold a form."""
        if page := await making:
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
        except ChatRefusedError as error:
            log.warning("page_not_made", cause=str(error))
            return notice(_REFUSED.format(error.code))
        except Exception:
            log.exception("page_not_made")
            return notice(_BROKE)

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
