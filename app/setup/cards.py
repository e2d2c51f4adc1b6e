"""What a channel is told of its set-up and of its grants."""

from collections.abc import Iterable

from app.chat.layout import Bold, Button, Card, ChannelLink, Line, Mono, Part, Person, Span, buttons, line, note
from app.review.cards import who
from app.setup.buttons import AllowGrant, EndGrant
from skills_store.phrases import counted
from state.records.setups import Grant, Kind, Status

LABELS = {
    "alerts": "Alerting bots",
    "also_read": "Also read the skills of",
    "trigger": "In the channel, answer",
    "thread_trigger": "In my threads, answer",
    "instructions": "Instructions",
    "digest": "Weekly digest",
    "approvers": "Approvers",
    "tools": "Tools",
    "readers": "Channels that read these skills",
}
TRIGGERS = {"mention": "Only mentions", "message": "Every message"}
PEOPLE_NAMED = 5
_RESTORED = "I was restored from a backup, and cannot know what was taken back since. "


def listed(spans: Iterable[Span]) -> list[Span]:
    return [each for span in spans for each in (", ", span)][1:]


def audience(*, private: bool, members: int | None = None) -> str:
    """Who can read the skills that a channel reads, to follow the channel's name."""
    if not private:
        return " is public, so everyone in this workspace, and any guest in it,"
    now = "its members" if members is None else f"its {counted(members, 'member')}"
    return f" is private, so {now} and anyone whom they add, guests too,"


def news(grant: Grant) -> Line:
    """Where a grant stands, for the channel that it is granted to."""
    by = who(grant.by or grant.asker)
    if grant.kind is Kind.CONSENT:
        source = ChannelLink(grant.names[0])
        said: dict[Status, tuple[Span, ...]] = {
            Status.ASKED: (by, " has asked an approver in ", source, " to let me read its skills here."),
            Status.LIVE: ("I now read the skills of ", source, " here, with the consent of ", by, "."),
            Status.SUSPENDED: (_RESTORED, "An approver in ", source, " must let me read its skills here again."),
            Status.ENDED: ("I do not read the skills of ", source, " here, as ", by, " decided."),
            Status.LAPSED: ("This channel has become public or shared, so I do not read the skills of ", source, "."),
        }
        return line(*said[grant.status])
    what = _what(grant)
    if grant.status is Status.SUSPENDED:
        decider = "An approver" if grant.kind is Kind.PATTERN_TOOLS else "An admin"
        return line(_RESTORED, "So I have ", Bold("suspended"), " ", *what, f". {decider} can resume that.")
    if grant.status is Status.LAPSED:
        return line("This channel has been renamed, so the tools that its name gave it are off.")
    return line(by, " turned on " if grant.status is Status.LIVE else " turned off ", *what, ".")


def grant_card(channel: str, grant: Grant, members: int | None, deciders: list[str]) -> Card:
    """The card on which a grant is decided: in the skills' own channel for a consent, and else in `channel`."""
    allow, end = AllowGrant(channel, grant.id), EndGrant(channel, grant.id)
    choices = {
        Status.ASKED: (Button("Allow", allow, "primary"), Button("Refuse", end)),
        Status.LIVE: (Button("Take back", end),) if grant.kind is Kind.CONSENT else (),
        Status.SUSPENDED: (Button("Resume", allow, "primary"), Button("End", end)),
    }.get(grant.status)
    parts = _consent(channel, grant, members) if grant.kind is Kind.CONSENT else [news(grant)]
    parts += [note("Can decide: ", *listed(map(Person, deciders)))] if deciders else []
    summary = "Consent to read this channel's skills" if grant.kind is Kind.CONSENT else "This channel's set-up"
    return Card(f"{summary}: {grant.status}", (*parts, *([buttons(*choices)] if choices else [])))


def _consent(channel: str, grant: Grant, members: int | None) -> list[Part]:
    reader, by, asker = ChannelLink(channel), who(grant.by or grant.asker), Person(grant.asker)
    said: dict[Status, tuple[Span, ...]] = {
        Status.ASKED: (asker, " asks to let ", reader, " read this channel's skills. An approver here decides."),
        Status.LIVE: (by, " has let ", reader, " read this channel's skills."),
        Status.SUSPENDED: (_RESTORED, reader, " reads this channel's skills again once an approver here resumes."),
        Status.ENDED: (reader, " does not read this channel's skills, as ", by, " decided."),
        Status.LAPSED: (reader, " has become public or shared, so it does not read this channel's skills."),
    }
    can = f" {'can' if grant.status is Status.LIVE else 'will be able to'} read all of them."
    reach = [] if grant.is_over else [line(reader, audience(private=grant.private, members=members), can)]
    return [line(*said[grant.status]), *reach]


def _what(grant: Grant) -> list[Span]:
    if grant.kind is Kind.PATTERN_TOOLS:
        return ["the tools that this channel's name gives it"]
    if grant.kind is Kind.APPROVERS:
        return ["this channel's own list of approvers: ", *listed(map(Person, grant.names))]
    return ["these tools here: ", *listed(map(Mono, grant.names))]
