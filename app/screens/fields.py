"""The fields that several forms have, and what comes back from them."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

from app.access.resolver import Access
from app.chat.layout import FIELD_CHARS, MOST_OPTIONS, Choice, Field, fits_field, width
from app.skills.view import SkillView
from skills_store.format.form_edits import Passage
from skills_store.format.header import Value
from skills_store.format.metadata import FINDS, OWNER, REVIEW_DAYS, value_in
from skills_store.guard.allowlist import concealed
from skills_store.markdown.cuts import split_text
from skills_store.search.finds import written_in

REASON = Field("reason", "Why", hint="Kept in the history, and shown to the approver.", optional=True)
NAME_HINT = "Lower-case letters, digits, dots, dashes and underscores."
NAMED = "named:"  # as a choice: the skill in the field `name`. No skill's name has a colon
ELSEWHERE = " (posted in its channel)"
_PASSAGE = "text:"


def description_field(description: str, *, optional: bool = False) -> Field:
    hint = "What it does and when to use it. This is how it is found."
    return Field("description", "Description", description, hint, multiline="\n" in description, optional=optional)


def steps_field(body: str) -> Field:
    hint = f"Markdown. Up to {FIELD_CHARS:,} characters. For more, send me a .md file."
    return Field("content", "Steps", body, hint, multiline=True)


def finds_field(lines: Sequence[str], *, optional: bool = True) -> Field:
    hint = "The alerts and questions that must find this skill, one a line. * stands for anything."
    return Field(FINDS, "Found by", "\n".join(lines), hint, multiline=True, optional=optional)


def metadata_fields(fields: Mapping[str, Value], finds: Sequence[str] = ()) -> list[Field]:
    lines = [*written_in(fields), *finds]
    owner, days = (" ".join(value_in(fields, key).split()) for key in (OWNER, REVIEW_DAYS))
    found = [
        *([finds_field(lines)] if lines else []),
        Field(OWNER, "Owner", owner, "An @handle, who is told when it is marked as wrong, or any text.", optional=True),
        Field(
            REVIEW_DAYS,
            "Review days",
            days,
            "After so many days with no change or check, it is overdue.",
            optional=True,
        ),
    ]
    return [each for each in found if fits_field(each.value)]


def metadata_in(values: Mapping[str, str]) -> dict[str, str]:
    return {key: values[key] for key in (OWNER, REVIEW_DAYS, FINDS) if key in values}


def boxes_of(text: str, start: int = 0) -> list[tuple[int, int]]:
    """Where each box of a long text starts and stops, if the text is at `start`. Each has room for more. Blocks."""
    pieces = split_text(text, 2000 if width(text) - len(text) < 500 else 1400)
    return list(pairwise(accumulate(map(len, filter(None, pieces)), initial=start)))


def box_fields(body: str, boxes: Sequence[tuple[int, int]], heading: str = "", first: int = 1) -> list[Field]:
    """A field for each box. Its id says which part of the text it holds."""
    fields = []
    for number, (start, stop) in enumerate(boxes, first):
        if (text := body[start:stop].strip("\r\n")).strip():
            label = (
                f"Section {number}" if not heading else f"{heading} (continued, {number})" if number > 1 else heading
            )
            fields.append(Field(f"{_PASSAGE}{start}:{stop}", label, concealed(text), multiline=True, optional=True))
    return fields


def passages_in(values: Mapping[str, str]) -> tuple[Passage, ...]:
    places = ((key.split(":"), text) for key, text in values.items() if key.startswith(_PASSAGE))
    return tuple((int(start), int(stop), text) for (_, start, stop, *_), text in places)


def skill_choice(
    access: Access,
    view: SkillView,
    close: Sequence[str | None],
    label: str,
    lead: Mapping[str, str],
    chosen: str | None,
) -> Choice:
    """The skills that can be changed from here, the closest first."""
    named = dict.fromkeys([*filter(None, close), *view.skills])
    scopes = {name: source.scope for name in named if (source := view.source_of(name))}
    names = [name for name, scope in scopes.items() if scope in access.changes]
    labels = {
        name: name if scopes[name] == access.own else f"{name[:45]}{ELSEWHERE}"
        for name in names[: MOST_OPTIONS - len(lead) - 1]
    }
    options = {**lead, **labels}
    if len(options) < len(lead) + len(names):
        options[NAMED] = "Another skill, by the name below"
    return Choice("skill", label, tuple(options.items()), chosen if chosen in options else None)


def skill_in(values: Mapping[str, str]) -> str:
    return values.get("name", "").strip() if values.get("skill") == NAMED else values.get("skill", "")
