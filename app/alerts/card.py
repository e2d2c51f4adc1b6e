"""An alert's card: each runbook's name, what it is for, its first steps or its outline, and its age."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from app.alerts.steps import first_steps, is_quoted, is_said
from app.chat.layout import Bold, Button, Card, Menu, Part, Prose, buttons, footer, line, note
from app.health.wrong import Wrong
from app.review import cards
from app.runs.buttons import StartRun
from app.screens.sections import keys_of, labels_of, worth_opening
from app.screens.skill_text import jump_buttons, section_menu
from app.screens.skills import Show
from app.skills.catalog import shortened
from app.turn.investigate import Investigate
from app.turn.lookup.pages import Page
from app.turn.lookup.reply import start_of, unwrapped
from skills_store.format.excerpts import warnings_for
from skills_store.markdown.inline import as_markdown
from skills_store.markdown.links import with_skill_names
from skills_store.markdown.outline import PATH_MARK, Outline, Section, joined
from skills_store.phrases import plural
from skills_store.search.alert_sections import holds_many
from state.records.alerts import AlertEntry

STEPS = 3
DESCRIBED = 3  # runbooks on one card; the others get a name and a button
_PURPOSE_CHARS = 240
_PREFACE_CHARS = 1500
_HEADING_CHARS = 80
_RUN_SECTIONS = 50  # so that the card stays one message
_HEADINGS_A_STEP = 5  # an outline has this many lines where there would be a step


@dataclass(frozen=True, slots=True)
class Runbook:
    """A skill, and the part of it that is an alert's."""

    page: Page
    section: Section | None  # the opening if all the page is, and none if no section surely is
    fired: tuple[AlertEntry, ...] = ()

    @property
    def name(self) -> str:
        return self.page.name

    @property
    def anchor(self) -> str:
        return self.section.anchor if self.section and self.section.number else ""

    @property
    def is_unsure(self) -> bool:
        """Whether the alert's steps cannot be told from the others, so that the card lists headings."""
        return self.section is None or bool(self.section.number and holds_many(self.page.outline, self.section))

    @property
    def label(self) -> str:
        return PATH_MARK.join([self.name, *(self.section.path if self.section else ())])


def alert_card(
    runbooks: Sequence[Runbook],
    notes: Sequence[str],
    channel: str,
    key: str,
    last: Sequence[Part] = (),
    *,
    has_model: bool,
) -> Card:
    names, several = list(dict.fromkeys(each.name for each in runbooks)), len(runbooks) > 1
    shows = [Button("Show", Show(channel, each.name, section=each.anchor)) for each in runbooks]
    counts = Counter(each.name for each in runbooks)
    cited = {it.name: it.page.file.citation(it.section if counts[it.name] == 1 else None) for it in runbooks}
    actions = [
        Button(
            f"Run {it.label}" if several else "Run", StartRun(it.name, it.anchor), None if it.is_unsure else "primary"
        )
        for it in runbooks[:DESCRIBED]
    ]
    actions += [] if several else shows
    actions += [Button("Investigate", Investigate(tuple(names[:DESCRIBED])))] if has_model else []
    parts = cards.warning_lines(
        tuple(dict.fromkeys(warning for each in runbooks for warning in each.page.file.warnings(each.name)))
    )
    # One piece of prose, since a second would start a second message.
    parts.append(Prose(text := "\n\n".join(summary(each, 1 if several else STEPS) for each in runbooks[:DESCRIBED])))
    if not several:
        outline, opens = runbooks[0].page.outline, partial(Show, channel, runbooks[0].name)
        if runbooks[0].is_unsure:
            top = runbooks[0].section or outline.opening
            parts += [*section_menu(outline, top, opens), *_run_menu(runbooks[0].name, outline, top)]
        parts += jump_buttons(outline, text, opens)
    parts += [line(Bold(it.label), button=show) for it, show in zip(runbooks, shows, strict=True) if several]
    parts += [*last, *map(note, notes), footer("Mention me here to ask more.")]
    parts.append(cards.read_note(cited))
    parts.append(buttons(*actions, Button("Wrong", Wrong(key))))
    return Card(f"{plural(len(names), 'Runbook')}: {', '.join(names)}", tuple(parts))


def summary(runbook: Runbook, steps: int) -> str:
    """What the card says of one runbook, as Markdown."""
    outline, section = runbook.page.outline, runbook.section or runbook.page.outline.opening
    purpose = "" if runbook.anchor else shortened(runbook.page.description, _PURPOSE_CHARS)
    if runbook.is_unsure:
        if purpose and any(is_quoted(part, purpose) for each in outline.sections[1:] for part in each.content):
            purpose = as_markdown(shortened(outline.title, _PURPOSE_CHARS))  # the rest is about another problem
        texts = [_contents(outline, section, steps * _HEADINGS_A_STEP)]
    else:
        first = first_steps(outline, section, steps, purpose)
        warnings = [it for it in warnings_for(outline, section) if it.text not in first and not is_said(it, purpose)]
        warnings.sort(key=lambda part: part.kind != "callout")  # so that a cut spares them
        texts = [start_of(unwrapped(joined(warnings)), _PREFACE_CHARS), first]
    text = with_skill_names(outline.with_definitions("\n\n".join(filter(None, texts))), runbook.page.links)
    return f"**{as_markdown(runbook.label)}**{purpose and ': '}{purpose}\n\n{text}".strip()


def _run_menu(name: str, outline: Outline, top: Section) -> list[Part]:
    """The sections below `top`, to run one with the alert's labels. Of very many, it has the highest."""
    last = outline.within(top)[-1].number
    below = [each for each in outline.listed if top.number < each.number <= last and each.step is None]
    shown = sorted(sorted(below, key=lambda each: len(each.path))[:_RUN_SECTIONS], key=lambda each: each.number)
    keys = keys_of(outline)
    picks = [Button(label, StartRun(name, keys[it.number])) for label, it in zip(labels_of(shown), shown, strict=True)]
    return [Menu("Run one section", tuple(picks))] if picks else []


def _contents(outline: Outline, top: Section, most: int) -> str:
    """The headings below `top`, to the deepest level at which they all fit."""
    last = outline.within(top)[-1].number
    sections = [each for each in worth_opening(outline) if top.number < each.number <= last]
    has_content = any(each.content or not each.parts for each in sections)
    why = "I cannot tell which section is for this alert." if has_content else "Its sections hold only links."
    depths = sorted({len(each.path) for each in sections}) or [0]
    levels = [[each for each in sections if len(each.path) <= depth] for depth in depths]
    fitting = [level for level in levels if len(level) <= most] or levels[:1]
    shown = levels[len(fitting)] if len(fitting[-1]) < 3 and levels[len(fitting) :] else fitting[-1]
    rows = [
        f"{'    ' * depths.index(len(it.path))}- {as_markdown(shortened(it.heading, _HEADING_CHARS))}" for it in shown
    ]
    more = f"\n\n… and {len(rows) - most} more" if rows[most:] else ""
    return f"_{why} **Show** opens them:_\n\n" + "\n".join(rows[:most]) + more
