"""Investigate: the model works through the runbooks on an alert's card, with the channel's tools."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection

from app.chat.actions import Action, SkillName
from app.chat.vocabulary import Click, Place
from app.skills.view import SkillView
from app.turn.asker import Asker
from app.turn.history import History, Question
from app.turn.lookup.answer import Lookup
from app.turn.outcomes import Answer, NoAnswer
from app.turn.progress import Turn
from app.turn.triggers import Investigation
from app.work.intake import Intake
from app.work.kinds import encode
from state.records import inbox
from state.records.inbox import Ticket

_DOUBLE_CLICK_S = 30
_PROMPT = """\
Investigate the alert in this thread. Follow its runbook, which comes next: run the checks that your tools allow, then \
say what you found, what it likely means, and what to do next. Say which steps you could not take. A runbook may \
cover many problems: follow only this alert's section, and say so if it has none."""


class Investigate(Action, key="investigate"):
    names: tuple[SkillName, ...]

    @property
    def value(self) -> str:
        return " ".join(self.names)

    @classmethod
    def parse(cls, value: str) -> Self | None:
        return cls._validated({"names": value.split() or None})


@dataclass(repr=False)
class Investigator:
    intake: Intake
    history: History
    asker: Asker
    lookup: Lookup

    async def store(self, click: Click, button: Investigate) -> None:
        if not (click.place and click.ts):
            return
        asked = Investigation(click.place.channel, click.ts, click.place.thread or click.ts, click.user, button.names)
        theirs, lane = f"investigate:{asked.channel}:{asked.ts}:{asked.author}:", Place(asked.channel, asked.thread)

        def unless_doubled(connection: Connection) -> Ticket | None:
            if inbox.is_recent(connection, theirs, _DOUBLE_CLICK_S):
                return None
            return self.intake.store(connection, theirs + click.id, lane, encode(asked), asked.author)

        await self.intake.write(unless_doubled)

    async def answer(self, turn: Turn, view: SkillView, asked: Investigation) -> Answer:
        history = await turn.job.unless_stopped(self.history.read(turn, whole=True))
        turn.progress.notes["asked by"] = f"@{turn.access.actor.id} pressed Investigate."
        named = [name for name in asked.names if name in view.skills]
        card = next((each for each in history if each.is_card and each.ts == asked.ts), None)
        given = zip(card.read, card.sections, strict=False) if card else ()
        anchors = [(name, f"#{anchor}") for name, anchor in given if anchor and name in named]
        told = "".join(f"\nThe alert's section of {name} is {anchor}." for name, anchor in anchors)
        question = Question(_PROMPT + told, history, named=named, sections=dict(reversed(anchors)))
        answer = await self.asker.ask(turn, view, question)
        return await self.lookup.answer(turn, view, question, answer) if isinstance(answer, NoAnswer) else answer
