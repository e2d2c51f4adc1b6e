"""The slash command: hands each verb to the feature that lists it, and gives the help."""

from collections.abc import Iterable

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.chat.layout import Card, Mono, Page, Part, line, note
from app.chat.vocabulary import Command
from app.feature import Verb, Words

_TIPS = "Mention me to ask or to teach. $name loads a skill, a .md or .txt file adds one, and “stop” ends my turn."


class Commands:
    def __init__(self, verbs: Iterable[Verb], *, name: str, permissions: Permissions, resolver: AccessResolver) -> None:
        self._verbs = {each.usage.split()[0]: each for each in (*verbs, Verb("help", "this"))}
        self._name = name
        self._permissions = permissions
        self._resolver = resolver

    async def store(self, command: Command) -> bool:
        """Stores a command that changes a skill, and says whether it was one."""
        typed, words = _parsed(command)
        verb = self._verbs.get(typed)
        return bool(verb and verb.store and await verb.store(command, words))

    async def answer(self, command: Command) -> Page:
        typed, words = _parsed(command)
        if typed == "help":
            await self._permissions.admit(command.user)
            return self._help()
        access = await self._resolver.resolve(command.user, command.channel)
        if (verb := self._verbs.get(typed)) is None:
            return self._help(line("I do not know ", Mono(typed[:40]), "."))
        fits = verb.usage.count(" ") <= len(words) <= (verb.most_words or len(words))
        page = await verb.answer(access, words) if verb.answer and fits else None
        return page or Card("Usage", (line("Use it like this: ", Mono(f"{self._name} {verb.usage}")),))

    def _help(self, *lead: Part) -> Card:
        spans = [span for it in self._verbs.values() for span in (Mono(f"{self._name} {it.usage}"), f"  {it.does}\n")]
        return Card("Help", (*lead, line(*spans), note(_TIPS)))


def _parsed(command: Command) -> tuple[str, Words]:
    """The verb and its arguments. A skill is `$name` in a message, so people type that here too."""
    verb, *words = command.words or ("help",)
    return verb.lower(), tuple(word.removeprefix("$") or word for word in words)
