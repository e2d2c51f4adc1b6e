"""The button that offers a skill by its name: a close match, or another channel's of the same name."""

from typing import Self

from app.chat.actions import Action, SkillName
from app.chat.vocabulary import Click, Place
from app.turn.triggers import ChosenSkill
from app.work.intake import Intake


class Choose(Action, key="choose"):
    name: SkillName
    scope: str | None = None  # if several have a skill of that name
    section: str = ""  # an anchor

    @property
    def value(self) -> str:
        return f"{f'{self.scope}/' if self.scope else ''}{self.name} {self.section}".rstrip()

    @classmethod
    def parse(cls, value: str) -> Self | None:
        skill, _, section = value.partition(" ")
        scope, _, name = skill.rpartition("/")
        return cls._validated({"name": name, "scope": scope or None, "section": section})


async def store_choice(intake: Intake, click: Click, button: Choose) -> None:
    if click.place and click.ts:
        channel, thread = click.place.channel, click.place.thread or click.ts
        key = f"chosen:{channel}:{click.ts}:{button.value}:{click.user}"  # a double click shows it once
        chosen = ChosenSkill(channel, click.ts, thread, click.user, button.name, button.scope, button.section)
        await intake.add(key, Place(channel, thread), chosen, click.user)
