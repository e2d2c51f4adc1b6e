"""The two forms that ask why: behind Reject, and behind Wrong."""

from collections.abc import Mapping

from app.access.resolver import Access
from app.chat.layout import Checkbox, Choice, Field, Form, Part, note
from app.chat.vocabulary import Click, Place
from app.review.complaints import can_link

ALL = "all:"  # as a choice of skill


def rejection_form(approval: str, place: Place | None) -> Form:
    reason = Field("reason", "Reason", hint="Its author gets all of it.", multiline=True, optional=True)
    state = f"{approval} {place.channel} {place.thread or ''}" if place else approval
    return Form("Reject", (note("It waits until you press Reject."), reason), "Reject", "reject", state)


def wrong_form(access: Access, key: str, click: Click, read: Mapping[str, str]) -> Form:
    """`key` is the channel's first id, and `read` has the scope of each skill behind the answer."""
    hint = "The skill's approvers and its owner get this, with your name."
    parts: list[Part] = [Field("reason", "What was wrong?", hint=hint, multiline=True, optional=True)]
    if len(read) > 1:
        parts.append(Choice("skill", "In which skill?", ((ALL, "I cannot tell"), *((it, it) for it in read))[:50], ALL))
    if not all(can_link(access.channel, key, scope) for scope in read.values()):
        parts.append(note("They cannot open this conversation, and see nothing of it unless you share it."))
        parts.append(Checkbox("question", "Your question", "Share it with them"))
        parts.append(Checkbox("answer", "My answer", "Share it with them"))
    thread = click.place.thread if click.place else None
    return Form("Wrong", tuple(parts), "Send", "wrong", f"{click.value} {click.ts} {access.channel.id} {thread or ''}")
