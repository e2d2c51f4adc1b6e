"""An alert's card: each runbook's name, what it is for, its first steps and its age."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from app.chat.layout import Bold, Button, Card, Prose, buttons, footer, line, note
from app.health.wrong import Wrong
from app.review import cards
from app.screens.skills import Show
from app.skills.catalog import shortened
from app.turn.investigate import Investigate
from skills_store.markdown.cuts import opening
from skills_store.markdown.fences import close_fence
from skills_store.markdown.links import with_skill_names
from skills_store.markdown.parts import Part as TextPart
from skills_store.markdown.parts import parts_of
from skills_store.phrases import plural
from state.records.revisions import Head

STEPS = 3
DESCRIBED = 3  # runbooks on one card; the others get a name and a button
_STEPS_CHARS = 600
_PURPOSE_CHARS = 240
_ABOUT = re.compile(r"\b(?:cause|meaning|impact|symptom|overview|background|summary|content|reference)", re.I)
_DOING = r"(?:diagnos|mitigat|step|action|resol|remed|troubleshoot|triage|procedure|check|investigat|what to do|fix)\w*"
_TO_DO = re.compile(rf"^\W*{_DOING}|\b{_DOING}\W*$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Runbook:
    """A skill as its card needs it, with credentials masked."""

    name: str
    description: str
    body: str
    head: Head | None
    warnings: tuple[str, ...] = ()
    links: Mapping[str, str] = field(default_factory=dict)


def alert_card(runbooks: Sequence[Runbook], notes: Sequence[str], channel: str, key: str, *, has_model: bool) -> Card:
    names, several = [each.name for each in runbooks], len(runbooks) > 1
    shows = [Button("Show", Show(channel, name)) for name in names]
    actions = [] if several else [*shows]
    actions += [Button("Investigate", Investigate(tuple(names[:DESCRIBED])))] if has_model else []
    parts = cards.warning_lines(tuple(warning for each in runbooks for warning in each.warnings))
    # One piece of prose, since a second would start a second message.
    parts.append(Prose("\n\n".join(_summary(each, 1 if several else STEPS) for each in runbooks[:DESCRIBED])))
    parts += [line(Bold(name), button=show) for name, show in zip(names, shows, strict=True) if several]
    parts += [*map(note, notes), footer("Mention me here to ask more.")]
    parts.append(cards.read_note({it.name: (it.head.number, it.head.at) if it.head else None for it in runbooks}))
    parts.append(buttons(*actions, Button("Wrong", Wrong(key))))
    return Card(f"{plural(len(names), 'Runbook')}: {', '.join(names)}", tuple(parts))


def first_steps(body: str, description: str, most: int) -> str:
    """The first numbered steps or the section that says what to do, whichever is earlier; else the start."""
    parts = [part for part in parts_of(body) if " ".join(part.text.split()) != " ".join(description.split())]
    doing = [part for part in parts if _TO_DO.search(part.heading) or not _ABOUT.search(part.heading)] or parts
    start = next((at for at, part in enumerate(doing) if part.step is not None or _TO_DO.search(part.heading)), 0)
    rest = doing[start:]
    steps = [part for part in rest if part.step is not None]
    chosen = steps if steps and steps[0].heading == rest[0].heading else rest
    texts: list[str] = []
    heading = parts[0].heading if parts and not _is_a_step(parts[0]) else ""  # the runbook's title, most likely
    for part in chosen[:most]:
        text = f"**{part.heading}**\n{part.text}" if part.heading != heading else part.text
        heading = part.heading
        if sum(map(len, texts)) + len(text) > _STEPS_CHARS:
            if not texts:
                # Half a command must not pass for the whole, so the cut is between lines.
                lines = opening(text, _STEPS_CHARS).rpartition("\n")[0].rstrip()
                texts.append(close_fence(lines) or _start(text))
            break
        texts.append(text)
    is_cut = texts and (len(chosen) > len(texts) or not texts[-1].endswith(chosen[len(texts) - 1].text))
    return close_fence("\n\n".join(texts)) + ("\n\n…" if is_cut else "")


def _is_a_step(part: TextPart) -> bool:
    """Whether the part's heading is a numbered step."""
    return part.step is not None and str(part.step) in part.heading and not part.text[:1].isdecimal()


def _start(paragraph: str) -> str:
    return paragraph[:_STEPS_CHARS].rpartition(". ")[0] + "." if ". " in paragraph[:_STEPS_CHARS] else ""


def _summary(runbook: Runbook, steps: int) -> str:
    purpose = shortened(runbook.description, _PURPOSE_CHARS)
    first, _ = with_skill_names(first_steps(runbook.body, runbook.description, steps), runbook.links)
    return f"**{runbook.name}**: {purpose}\n\n{first}".strip()
