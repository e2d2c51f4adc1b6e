"""Lookup mode: with no answer from a model, a turn ends with what it had done, a form, a skill, or an honest no."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from app.chat.chatter import is_pleasantry, is_status, seeks_help
from app.skills.library import Library
from app.skills.linked import linked_skills
from app.skills.missing import was_moved
from app.skills.view import SkillView
from app.turn import prompt, remarks
from app.turn.change_wording import ChangeAsked
from app.turn.help import asks_for_help, help_answer
from app.turn.history import Question
from app.turn.lookup import selection
from app.turn.lookup.follow_up import FollowUp, follow_up
from app.turn.lookup.headings import by_heading
from app.turn.lookup.pages import Page, open_page
from app.turn.lookup.reply import path_of, start_of
from app.turn.outcomes import QUIET, Answer, NoAnswer
from app.turn.progress import Turn
from app.turn.triggers import ChosenSkill, Clicked
from skills_store.guard import mask
from skills_store.markdown.outline import PATH_MARK
from skills_store.phrases import counted
from skills_store.search.index import Match

_SO_FAR = "I got as far as this; please check whether it is all."
_READ_SHOWN = 3
_BRIEF_WORDS = 2


class Lookup:
    def __init__(self, library: Library, command: str, secrets: Sequence[str], *, has_model: bool) -> None:
        self._library = library
        self._command = command
        self._secrets = secrets
        self._has_model = has_model

    async def answer(
        self, turn: Turn, view: SkillView, question: Question, change: ChangeAsked | None, cause: NoAnswer
    ) -> Answer:
        answer = await self._without_model(turn, view, question, change, cause)
        return replace(answer, text=remarks.before(turn.progress.steps, answer.text))

    async def _without_model(
        self, turn: Turn, view: SkillView, question: Question, change: ChangeAsked | None, cause: NoAnswer
    ) -> Answer:
        progress, why, form = turn.progress, cause.why, None
        if progress.saved_a_skill or progress.held_changes:
            return Answer(f"{why}. {_SO_FAR}", "failed")
        if change and turn.access.reads:
            form = change.name or ""
            why = f"Nothing was saved or changed, but the button below opens a form that needs no model. {why}"
        if progress.outputs and not (progress.read or cause.stuck):
            return Answer(f"{why}. {_SO_FAR}", "failed", form=form)
        if form is not None and change and change.plainly and not progress.read:  # a match would pass for the answer
            return Answer(f"{why} (lookup mode).", "lookup", form=form)
        return replace(await self._skills(turn, view, question, replace(cause, why=why)), form=form)

    async def chosen(self, turn: Turn, view: SkillView, chosen: ChosenSkill) -> Answer:
        name, wanted, source = chosen.name, chosen.scope, view.source_of(chosen.name)
        if wanted and not (source and source.scope and source.scope.key == wanted):
            return Answer(f"That channel has no `{name}` that you can read here any more.", "failed")
        if name not in view.skills and (moved := await self._library.moved(view, name)):
            turn.progress.notes["moved"], name = was_moved(name, moved[1]), moved[1] or name
        if page := await self._open(view, name):
            return Answer(
                page.give(turn.progress, await page.whole() or await page.at_anchor(chosen.section)), "lookup"
            )
        return Answer(f"There is no skill called `{name}` here any more.", "failed")

    def help(self, view: SkillView) -> Answer:
        return help_answer(self._command, len(view.skills), has_model=self._has_model)

    async def _skills(self, turn: Turn, view: SkillView, question: Question, cause: NoAnswer) -> Answer:
        """The answer that gives skills: those named, the best match, or what the model had read if it chose well."""
        why, named, read = f"{cause.why} (lookup mode)", question.named, list(turn.progress.read)[-_READ_SHOWN:]
        found, asked = Match(), question.text
        if not (named or (read and not cause.stuck)):
            found, asked = await self._match(view, question)
            if not read and (answer := await self._in_conversation(turn, view, question, found, why)):
                return answer
        chosen = dict.fromkeys([*named, *filter(None, [found.given]), *read])
        pages = [page for name in chosen if (page := await self._open(view, name))]
        shown = [page.give(turn.progress, await self._selected(turn, page, question, asked)) for page in pages]
        close = [name for name in found.close if name not in chosen]
        if shown:
            best = (
                "the section that fits best" if turn.progress.read[pages[0].name].section else "the best-matching skill"
            )
            what = "what you asked for" if named else best if found.given else "what I had read"
            return self._offering("\n\n".join([f"_{why}, so here is {what}._", *shown]), close, found)
        if turn.progress.outputs:
            return Answer(f"{cause.why}. {_SO_FAR}", "failed")
        if close:
            return self._offering(f"{why}, and I am not sure that any skill here fits.", close, found)
        return Answer(f"{why}, and {self._nothing(turn, view, found)}", "lookup", gap=True)

    async def _selected(self, turn: Turn, page: Page, question: Question, asked: str) -> selection.Selection:
        """The section that the model had read or that a card gave, or else what fits the text that was `asked`."""
        cited = turn.progress.read.get(page.name)
        if anchor := question.sections.get(page.name) or (cited and cited.anchor):
            return await page.at_anchor(anchor)
        if isinstance(turn.trigger, Clicked):  # its question is our own prompt
            asked = prompt.subject(question.history, "").strip()
        return await page.for_message(asked, named=page.name in question.named)

    def _offering(self, text: str, close: Sequence[str], found: Match) -> Answer:
        """An answer with a button for each close skill. That of a long one leads to the section that fits."""
        places = {hit.name: (hit.anchor, _place(hit.path)) for hit in found.hits if hit.name in close and hit.path}
        safe = {
            name: (anchor, label) for name, (anchor, label) in places.items() if mask(label, self._secrets) == label
        }
        return Answer(text, "lookup", close=tuple(close), close_sections=safe)

    async def _match(self, view: SkillView, question: Question) -> tuple[Match, str]:
        """The skill that fits, by the message and, until a skill has been given, by the thread; and by which text."""

        async def matched(text: str) -> tuple[Match, str]:
            found = await view.match(text, await linked_skills(self._library, view, text))
            return await asyncio.to_thread(by_heading, found, text, await view.indexes()), text

        own, _ = by_message = (Match(), question.text) if asks_for_help(question.text) else await matched(question.text)
        others = [each for each in question.history if each.speaker]
        if own.exact or own.is_alert or not others or question.thread_skill:
            return by_message
        first_answer = len(others) == len(question.history)
        if not (first_answer or own.given or question.addressed):
            return by_message
        thread, _ = by_thread = await matched(prompt.subject(question.history, question.text).strip())
        # The skill that an alert names beats one that shares a word with "is there a runbook for this?".
        if thread.exact:
            return by_thread if first_answer or not own.given else by_message
        if own.given and thread.is_alert:  # words that only repeat the alert must not match it by likeness
            alike = [hit.name for hit in await view.search(prompt.subject(question.history, "").strip(), 1)]
            return (Match(None, (own.given, *own.close)), question.text) if alike == [own.given] else by_message
        is_enough = own.given or (own.close and not (thread.given or thread.close or thread.is_alert))
        return by_message if is_enough else by_thread

    async def _in_conversation(
        self, turn: Turn, view: SkillView, question: Question, found: Match, why: str
    ) -> Answer | None:
        """Silence, help, or a part of the thread's skill. None if the message is a question of its own."""
        name = question.thread_skill
        if asks_for_help(question.text) and not found.given and not question.files:
            return self.help(view)
        if is_pleasantry(question.text) and not (found.given or question.files or question.optional):
            return Answer("Noted. Ask me whenever you need a runbook.", "help")
        page = await self._open(view, name) if name else None
        stays = None
        if page:
            last_post = next(each.text for each in reversed(question.history) if each.read)
            thread = (page, question.thread_section, last_post, await view.meaning())
            stays = await asyncio.to_thread(follow_up, question.text, found, *thread)
        # With a model that has failed, even "restart it" needs to be told so.
        if question.optional and not self._has_model and not seeks_help(question.text):
            has_news = not (stays or is_status(question.text)) and (found.given or (found.close and not name))
            return None if has_news else QUIET
        if not (page and stays):
            return None
        close = [each for each in [found.given] if each and each != name and not stays.is_sure]
        if stays.elsewhere:
            chosen = await (page.at(stays.section) if stays.section else page.for_message(question.text))
            text = f"_{why}, so here is the section that fits best._\n\n{page.give(turn.progress, chosen)}"
        elif stays.parts:
            page.cite(turn.progress, stays.cited)
            parts = await asyncio.to_thread(_labelled, page, stays)
            text = f"_{why}, so here is the part that fits best._\n\n{parts}"
        elif question.only_on_a_card:
            alert, anchor = prompt.subject(question.history[:1], "").strip(), question.thread_section
            chosen = await (page.at_anchor(anchor) if anchor else page.for_message(alert))
            text = f"_{why}, so here is the alert's runbook._\n\n{page.give(turn.progress, chosen)}"
        else:
            page.cite(turn.progress, stays.cited)
            close += [hit.name for hit in found.hits if hit.name == name and hit.anchor != question.thread_section]
            text = f"_{why}._\n\n{_no_part(page, stays)}"
        return self._offering(text, close, found)

    async def _open(self, view: SkillView, name: str) -> Page | None:
        return await open_page(self._library, view, name, self._secrets)

    def _nothing(self, turn: Turn, view: SkillView, found: Match) -> str:
        if found.is_alert and view.skills:
            tie = "If one is its runbook, add the alert's name to that skill's `metadata.finds`."
            return f"no skill here matches that alert. An alert is matched only by its name or its link. {tie}"
        if view.skills:
            return f"no skill here matches that. `{self._command} list` shows them all."
        if turn.access.reads:
            return f"there are no skills here yet. `{self._command} new` or an uploaded `.md` file adds one."
        return "skills are switched off (`skills.enabled`)."


def _place(path: Sequence[str]) -> str:
    """A section's heading. A brief one, such as `Possible causes`, says little without the one above it."""
    return PATH_MARK.join(path[-2:] if len(path[-1].split()) <= _BRIEF_WORDS else path[-1:])


def _labelled(page: Page, stays: FollowUp) -> str:
    texts = []
    for each in stays.parts:
        step = f"step {each.step}" if each.step and each.section.step is None else ""
        where = ", ".join(filter(None, [f"**{page.name}**", PATH_MARK.join(path_of(page.outline, each.section)), step]))
        texts.append(f"{where}:\n\n{start_of(each.text, selection.ROOM // len(stays.parts))}")
    return page.outline.with_definitions("\n\n".join(texts))


def _no_part(page: Page, stays: FollowUp) -> str:
    steps = f"It has {counted(stays.steps, 'step')}. Ask about one." if stays.steps else ""
    has = selection.sections_in(page.outline, page.outline.opening) if len(page.outline.listed) > 1 else steps
    whole = "**Show** opens all of it." if stays.cited else f"Send `${page.name}` to see all of it again."
    return " ".join(filter(None, [f"No one part of **{page.name}** answers that.", has, whole]))
