"""`connect`: a token for the terminal, and the list of tokens. These cards are for one person's eyes."""

import shlex
from datetime import UTC, datetime

from app.access.permissions import DeniedError
from app.access.resolver import Access
from app.chat.layout import Bold, Card, ChannelLink, Code, Line, Mono, Part, Person, line, note, notice
from app.settings import Settings
from app.settings.values import local_origin
from app.terminal.tokens import Token, Tokens, label_of
from skills_store.phrases import counted

LISTED = 40
_ONLY_LOCAL = (
    "Plain HTTP is spoken only to your own machine, so this works only where the bot runs. "
    "For other machines, an operator sets http.public_url to an https:// address."
)


class Connect:
    def __init__(self, settings: Settings, tokens: Tokens) -> None:
        self._http = settings.http
        self._command = f"{settings.slack.command} connect"
        self._tokens = tokens

    async def answer(self, access: Access, words: tuple[str, ...]) -> Card:
        try:
            match [word.strip("`").lower() for word in words]:
                case [] | ["propose"]:
                    return await self._issue(access, proposes=bool(words))
                case ["list"]:
                    return self._list(await self._tokens.visible(access))
                case ["revoke", which]:
                    return await self._revoke(access, which)
                case _:
                    return self._usage()
        except DeniedError as error:
            return notice(str(error))

    async def _issue(self, access: Access, *, proposes: bool) -> Card:
        token, secret = await self._tokens.issue(access, proposes=proposes)
        url = self._http.public_url or local_origin(self._http.host, self._http.published_port or self._http.port)
        parts: list[Part] = [
            line(Bold(f"Use the skills of {label_of(access)} in your terminal")),
            line("1. Run this on your machine:"),
            Code(f"skillbook connect {shlex.quote(url)}"),
            line("2. Paste this token when it asks. It is shown only now, and only to you:"),
            Code(secret),
            line("3. Run ", Mono("skillbook pull"), " to hand the skills to Claude Code, Codex and pi."),
        ]
        if proposes:
            sends = " sends your fix here, and so can your coding agent, over "
            parts.append(line("4. ", Mono("skillbook propose PATH"), sends, Mono("skillbook mcp"), "."))
        can = ("can read, and propose changes under your name. Each waits for an approver",)
        cannot = ("can only read; ", Mono(f"{self._command} propose"), " makes one that can also propose changes")
        until = f". It works until {_day(token.expires_at)}, while you are in this channel. "
        sooner = ("To end it sooner: ", Mono(f"{self._command} revoke {token.id}"))
        parts.append(note("The token ", *(can if proposes else cannot), until, *sooner))
        if not url.startswith("https://"):
            parts.append(note(_ONLY_LOCAL))
        return Card("Your token for the terminal", tuple(parts))

    def _list(self, tokens: list[Token]) -> Card:
        if not tokens:
            return Card("No tokens", (line("There are no tokens to show. ", Mono(self._command), " makes one."),))
        more = f"{len(tokens) - LISTED} older ones are not shown. " if len(tokens) > LISTED else ""
        hint = note(f"{more}To end one: ", Mono(f"{self._command} revoke ID"))
        return Card("Tokens", (line(Bold("Tokens")), *map(_row, tokens[:LISTED]), hint))

    async def _revoke(self, access: Access, which: str) -> Card:
        revoked = await self._tokens.revoke(access, None if which == "all" else which)
        if not revoked:
            # What was typed is not repeated: it may be the secret itself.
            cause = "no token for this channel" if which == "all" else "no token with that id"
            hint = (Mono(f"{self._command} list"), " shows the ones that you can, with their ids.")
            return Card("Nothing was revoked", (line(f"There is {cause} that you can revoke. ", *hint),))
        summary = f"Revoked {counted(len(revoked), 'token')}"
        kept = note("Skills that were already pulled stay on their machines.")
        return Card(summary, (line(Bold(summary)), *(_row(token, ended=True) for token in revoked[:LISTED]), kept))

    def _usage(self) -> Card:
        uses = {
            "": "a read-only token for this channel's skills",
            " propose": "a token that can also propose changes, under your name",
            " list": "your tokens; for an approver, also everybody's for this channel",
            " revoke ID": "end one of those",
            " revoke all": "end all of those that are for this channel",
        }
        return Card("How to connect", tuple(line(Mono(self._command + how), f": {what}") for how, what in uses.items()))


def _row(token: Token, *, ended: bool = False) -> Line:
    dates = f" · made {_day(token.at)}" + ("" if ended else f" · expires {_day(token.expires_at)}")
    rights = " · can propose" if token.proposes else " · read-only"
    return line(Mono(token.id), " · ", Person(token.owner), " · ", ChannelLink(token.channel), rights, dates)


def _day(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).date().isoformat()
