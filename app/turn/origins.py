"""Says whose skill an answer came from, where the reader could take it for another's, and offers the others."""

from collections.abc import Mapping
from contextlib import suppress

from app.access.resolver import Access
from app.chat.layout import Button, Part, Span, buttons, note
from app.chat.vocabulary import ChatRefusedError, Directory
from app.review import cards
from app.skills.citations import Citation
from app.turn.lookup.choices import Choose
from skills_store.scopes import Scope

_SKILLS_SHOWN = 5
_OTHERS_SHOWN = 20  # a row holds 25 buttons


async def origins(read: Mapping[str, Citation], access: Access, directory: Directory) -> list[Part]:
    archived = {scope.key for scope in access.archived}
    unclear = [(name, it) for name, it in read.items() if set(it.also_in) - archived or it.scope in archived]
    parts: list[Part] = []
    for name, citation in unclear[:_SKILLS_SHOWN]:
        # An archived channel's is no choice beside a live one's.
        others = [
            scope for scope in map(Scope, citation.also_in) if scope in access.reads and scope.key not in archived
        ]
        said: list[Span] = [f"This {name} is from ", _where(citation.scope, access)]
        said += [", which is archived, so it may be out of date"] if citation.scope in archived else []
        parts.append(note(*said, ". There is another of that name:" if others else "."))
        offered = [
            Button(f"{name} in {await _label(scope, access, directory)}", Choose(name, scope.key))
            for scope in others[:_OTHERS_SHOWN]
        ]
        parts += [buttons(*offered)] if offered else []
    return parts


def _where(scope: str, access: Access) -> Span:
    return "this conversation" if scope == access.own.key and access.channel.kind != "channel" else cards.where(scope)


async def _label(scope: Scope, access: Access, directory: Directory) -> str:
    if scope == access.own:
        return "this conversation"
    if not scope.channel_id:
        return scope.key
    with suppress(ChatRefusedError):
        channel = await directory.channel(scope.channel_id)
        if scope in access.joined or not channel.private:  # its name is for its members
            return f"#{channel.name}"
    return "another channel"
