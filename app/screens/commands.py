"""The slash command, and the buttons that only open a page or a form."""

from dataclasses import dataclass

from app.access.permissions import DeniedError, Permissions, Trust
from app.access.resolver import Access, AccessResolver
from app.chat.aliases import Aliases
from app.chat.layout import Action, Card, Form, Mono, line, note, notice
from app.chat.vocabulary import Click, Command, Place
from app.review.cards import HERE
from app.review.complaints import FORGOTTEN
from app.screens.alert_setup import AlertSetup
from app.screens.connect import Connect
from app.screens.editor import Editor
from app.screens.health import HealthPages
from app.screens.paging import number_in
from app.screens.proposals import ProposalPages
from app.screens.reasons import rejection_form, wrong_form
from app.screens.skills import SkillPages
from app.skills.edits import Delete
from app.work.intake import Intake
from app.work.job import finished
from app.work.kinds import Move, Request
from skills_store.names import is_name
from state.db.database import Database
from state.records import usage

USAGE = {
    "list": "the skills here",
    "show NAME": "one skill",
    "search WORDS": "the best matches",
    "history NAME": "its revisions, to view or restore; a deleted skill's too",
    "pending": "the proposals that wait",
    "health": "what is flagged, overdue, doubled or missing",
    "new": "add a skill",
    "edit NAME": "change one",
    "delete NAME": "delete one; this can be undone",
    "rename NAME NEW": "rename one, with its history",
    "move NAME #channel": "move one, with its history",
    "connect": "a token that brings these skills to your coding agent; also connect propose, list or revoke ID",
    "alerts": "the bots that post here, and the setting that puts a runbook under their alerts",
    "help": "this",
}
_RECORDED_S = 10  # what an answer came from is recorded just after it is posted
_NOT_OURS = "I do not know that button, so nothing was changed."


@dataclass(repr=False)
class Commands:
    _command: str
    _database: Database
    _aliases: Aliases
    _permissions: Permissions
    _resolver: AccessResolver
    _intake: Intake
    _skills: SkillPages
    _proposals: ProposalPages
    _editor: Editor
    _health: HealthPages
    _connect: Connect
    _alerts: AlertSetup

    async def store(self, command: Command) -> bool:
        """Stores a command that changes a skill, and says whether it was one. It is checked when its turn comes."""
        change: Delete | Move
        match _verb(command), _arguments(command):
            case "delete", (name,):
                change = Delete(name)
            case "rename", (name, new) | (name, "to", new):
                change = Move(name, new)
            case "move", (name, channel) | (name, "to", channel) if channel[1:].isupper() and channel[0] == "#":
                change = Move(name, name, channel[1:])
            case _:
                return False
        request = Request(command.user, Place(command.channel), change, Trust.TRUSTED)
        await self._intake.request(f"command:{command.user}:{command.id}", request)
        return True

    async def answer(self, command: Command) -> Card | Form:
        try:
            if _verb(command) == "help":
                await self._permissions.admit(command.user)
                return self._help()
            access = await self._resolver.resolve(command.user, command.channel)
            return await self._answer(access, _verb(command), _arguments(command))
        except DeniedError as denial:
            return notice(str(denial))

    async def open(self, click: Click) -> Card | Form | None:
        """What a click shows, if anything. One that changes something has been stored by now."""
        try:
            match click.action, click.value.split():
                case Action.REJECT, [approval] if await self._proposals.may_reject(click.user, approval, click.place):
                    return rejection_form(approval, click.place)
                case Action.APPROVE | Action.REJECT | Action.WITHDRAW | Action.DISMISS | Action.CHOOSE, [_]:
                    return None if click.place else await self._proposals.result(click)
                case Action.CONFIRM, [_, name] if is_name(name):
                    return None if click.place else await self._proposals.result(click)
                case Action.WRONG, [turn] if click.place and click.ts:
                    access = await self._resolver.resolve(click.user, click.place.channel)
                    key = self._aliases.first(click.place.channel)
                    await finished(self._database, turn, _RECORDED_S)
                    read = await self._database.read(usage.read_in, turn, key)
                    return wrong_form(access, key, click, read) if read else notice(FORGOTTEN)
                case Action.DRAFT, [work]:
                    return await self._editor.thread(click.user, work)
                case Action.INVESTIGATE, [_, *_] if click.place:
                    return None
                case Action.UNDO | Action.RESTORE, [_, number] if number.isdecimal() and len(number) < 18:
                    return None if click.place else await self._proposals.result(click)
                case Action.APPROVE | Action.REJECT | Action.WITHDRAW | Action.WRONG | Action.UNDO | Action.RESTORE, _:
                    pass
                case Action.REVIEW, [approval, *page]:
                    return await self._proposals.review(click.user, approval, number_in(page))
                case action, [channel, *rest]:
                    channel = click.place.channel if channel == HERE and click.place else channel
                    vouched = click.place is not None and click.place.channel == channel
                    access = await self._resolver.resolve_named(click.user, channel, vouched=vouched)
                    return await self._open(access, action, rest)
        except DeniedError as denial:
            return notice(str(denial))
        return notice(_NOT_OURS)

    async def drafted(self, user: str, work: str) -> Card | Form | None:
        """What the shortcut shows, once its work is done."""
        try:
            return await self._editor.when_drafted(user, work)
        except DeniedError as denial:
            return notice(str(denial))

    async def _answer(self, access: Access, verb: str, words: tuple[str, ...]) -> Card | Form:
        match verb, words:
            case "list", () | (_,):
                return await self._skills.listing(access, number_in(words))
            case "show", (name, *page):
                return await self._skills.show(access, name, number_in(page))
            case "search", (_, *_):
                return await self._skills.search(access, " ".join(words))
            case "history", (name, *page):
                return await self._skills.history(access, name, number_in(page))
            case "pending", () | (_,):
                return await self._proposals.pending(access, number_in(words))
            case "health", () | (_,):
                return await self._health.page(access, number_in(words))
            case "new", _:
                return await self._editor.new(access, "-".join(words).lower())
            case "edit", (name,):
                return await self._editor.edit(access, name)
            case "alerts", _:
                return await self._alerts.page(access)
            case "connect", _:
                return await self._connect.answer(access, words)
        if verb == "move" and len(words) > 1 and words[-1].startswith("#"):  # Slack would have sent its id
            how = "Choose it from the list that Slack offers as you type. Nothing was moved."
            return Card("Move", (line("I know of no channel ", Mono(words[-1][:80]), f". {how}"),))
        if known := next((each for each in USAGE if each.split()[0] == verb), None):
            return Card("Usage", (line("Use it like this: ", Mono(f"{self._command} {known}")),))
        return Card("Help", (line("I do not know ", Mono(verb[:40]), "."), *self._help().parts))

    async def _open(self, access: Access, action: Action, words: list[str]) -> Card | Form:
        match action, words:
            case Action.LIST, page:
                return await self._skills.listing(access, number_in(page))
            case Action.SHOW, [name, *page]:
                return await self._skills.show(access, name, number_in(page))
            case Action.HISTORY, [name, *page]:
                return await self._skills.history(access, name, number_in(page), number_in(page[1:], 0))
            case Action.REVISION, [revision, *page]:
                return await self._skills.revision(access, number_in([revision], 0), number_in(page))
            case Action.PENDING, page:
                return await self._proposals.pending(access, number_in(page))
            case Action.NEW, []:
                return await self._editor.new(access)
            case Action.NEW, [work]:
                return await self._editor.as_typed(access, work)
            case Action.EDIT, [name, *part]:
                return await self._editor.edit(access, name, number_in(part, 0))
            case Action.HEALTH, page:
                return await self._health.page(access, number_in(page))
            case Action.WRITE, [gap]:
                return await self._editor.new(access, gap=await self._health.gap(access, gap))
            case Action.TIE, [gap]:
                return await self._editor.tie(access, await self._health.gap(access, gap))
            case Action.REPLACE, [name]:
                return await self._editor.replace(access, name)
        return notice(_NOT_OURS)

    def _help(self) -> Card:
        spans = [span for verb, does in USAGE.items() for span in (Mono(f"{self._command} {verb}"), f"  {does}\n")]
        tips = (
            "Mention me to ask or to teach. $name loads a skill, a .md or .txt file adds one, and “stop” ends my turn."
        )
        return Card("Help", (line(*spans), note(tips)))


def _verb(command: Command) -> str:
    return command.words[0].lower() if command.words else "help"


def _arguments(command: Command) -> tuple[str, ...]:
    """A skill is `$name` in a message, so people type that here too."""
    return tuple(word.removeprefix("$") or word for word in command.words[1:])
