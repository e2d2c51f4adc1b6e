"""Whether a reply is meant for the bot, whether it stays with the thread's skill, and what it asks of that."""

from dataclasses import dataclass, replace

from app.skills.view import SkillView
from app.turn.lookup import steps, wording
from app.turn.lookup.headings import section_said
from app.turn.lookup.pages import Page
from app.turn.lookup.reply import holder_of
from app.turn.lookup.selection import whole_page
from app.turn.lookup.wording import LOOKED_AT, words_of
from skills_store.markdown.outline import Section
from skills_store.search.index import Match, Meaning
from skills_store.search.index.confidence import SMALL_LIBRARY
from skills_store.search.index.query import ends
from skills_store.search.linked import addresses_in
from skills_store.search.words import stems_in

_PLAIN = 2  # words, since one is often said in passing
_NEW_WORDS = 4  # for a message to have a subject of its own, if another skill fits it
_MANY_WORDS = 6  # if none does, or if it asks nothing


@dataclass(frozen=True, slots=True)
class FollowUp:
    section: Section | None  # the one that it is about, or None for a short page
    pointed: steps.Pointed | None = None  # with none, all of the section must do
    moves: bool = False  # it asks for a section of its own: this one, or else the one that fits it
    is_sure: bool = False  # it names a step or a heading of several words, or says Show
    others: tuple[str, ...] = ()  # the skills to offer on buttons
    is_rivalled: bool = False  # one of those fits it far better
    wants_all: bool = False  # it asks for the runbook itself


def follow_up(text: str, match: Match, page: Page, anchor: str, meaning: Meaning | None) -> FollowUp | None:
    """What a message asks of the thread's skill, or None if it plainly asks for something else. Blocks.

    `match` is what it finds by itself, and `anchor` names the section that the thread was given, if it was one.
    """
    outline, text, is_ours = page.outline, ends(text, LOOKED_AT), match.given == page.name
    given = outline.find(anchor) if anchor else None
    is_long = given is not None or not whole_page(outline)
    top = holder_of(outline, given) if given else outline.opening
    rivals = [each for each in (match.given, *match.close) if each and each != page.name]
    heading = section_said(text, page.name, outline, page.is_common, top, rivals) if is_long else None
    titled = set(stems_in(f"{page.name} {outline.title}"))
    known = titled | set(stems_in(f"{page.description} {outline.markdown(outline.within(top))}"))
    said = {term for term in stems_in(wording.without_steps(text)) if term.isalpha()}
    numbers, shows = wording.steps_named(text), wording.says_show(text)
    rival = set() if is_ours or heading else _rivals_words(said, known, match, page)
    spoken_of = tuple(each for each in rivals[:1] if _is_spoken_of(wording.without_nouns(text), page.view, each))
    is_called = match.is_alert or _is_named(text, match) or (shows and match.given in spoken_of)
    is_new = not (heading or numbers) and _is_new(said, known, match)
    if not is_ours and (is_called or is_new or _is_plain(text, rival, match, page, meaning)):
        return None
    if heading and heading not in outline.within(top):
        given, top = heading, holder_of(outline, heading)
    parts, stays = list(steps.pointers_in(outline, top)), FollowUp(given or (outline.opening if is_long else None))
    if numbers:
        return replace(stays, pointed=steps.by_number(numbers, wording.without_steps(text), parts), is_sure=True)
    if heading:
        pointed = steps.by_heading(heading, text, parts)
        return FollowUp(heading, pointed, moves=True, is_sure=len(stems_in(heading.heading)) >= _PLAIN)
    if rival and match.given:
        return replace(stays, others=(match.given,), is_rivalled=True)
    if shows or (wording.names_a_runbook(text) and not is_long):
        return replace(stays, wants_all=True, is_sure=shows, others=spoken_of)
    pointed = None if titled >= set(stems_in(text)) else steps.by_words(text, parts, meaning)
    others = tuple(each for each in rivals[:1] if each == match.given or each in spoken_of)
    is_elsewhere = is_ours and (match.exact or len(said - known) >= _PLAIN) if given else is_ours or pointed
    if is_long and is_elsewhere:
        return FollowUp(None, moves=True, others=others)
    has_more = given and any(hit.name == page.name and hit.anchor != anchor for hit in match.hits)
    return replace(stays, pointed=pointed, others=(*others, page.name) if has_more and not pointed else others)


def surely_matches(text: str, match: Match, view: SkillView, stays: FollowUp | None) -> bool:
    """Whether a reply that asks nothing names a step, a heading or a skill, or tells of a problem that one is for."""
    if (stays and stays.is_sure) or _is_named(text, match):
        return True
    said = words_of(text)
    is_news = match.given and not stays and len(said) >= _MANY_WORDS
    return is_news or len(said & words_of(_purpose(view, match.given))) >= _PLAIN


def _is_named(text: str, match: Match) -> bool:
    """Whether the text names the given skill, its alert or its link. A name of one word may as well be a product's."""
    return match.exact and bool(match.is_alert or "-" in (match.given or "") or addresses_in(ends(text)))


def _rivals_words(said: set[str], known: set[str], match: Match, page: Page) -> set[str]:
    """Its words that say what the matching skill is for, if they say that more than what the thread's is for."""
    theirs, ours = (said & set(stems_in(_purpose(page.view, name))) for name in (match.given, page.name))
    return theirs if len(theirs) - len(ours) >= _PLAIN and not theirs <= known else set()


def _is_plain(text: str, rival: set[str], match: Match, page: Page, meaning: Meaning | None) -> bool:
    """Whether it asks for the matching skill, and does not only wonder about it: "should I restart the service?"."""
    if not (rival and match.given):
        return False
    said, description = stems_in(text), stems_in(page.view.skills[match.given].description)
    if len(rival) > _PLAIN or ("-" in match.given and match.given in text):
        return True
    # Among many skills, some description has any two words.
    if len(page.view.skills) >= SMALL_LIBRARY and not set(said) >= set(stems_in(match.given)):
        return False
    if rival <= set(stems_in(wording.statements_in(text))):
        return True
    # A question must say nothing else, and be the task that opens the description or mean no more than its two words.
    return set(said) == rival and (said == description[:_PLAIN] or wording.means_its_keywords(text, meaning))


def _is_new(said: set[str], known: set[str], match: Match) -> bool:
    """Whether so many of its words are new to the thread that it has a subject of its own."""
    new, old = len(said - known), len(said & known)
    return new >= max(_NEW_WORDS, 2 * old) if match.given else new >= _MANY_WORDS * max(old, 1)


def _is_spoken_of(text: str, view: SkillView, name: str) -> bool:
    """Whether the text has a word of the skill's name or, among few skills, of what it is for."""
    about = _purpose(view, name) if len(view.skills) < SMALL_LIBRARY else name
    return not steps.terms_in(text).isdisjoint(steps.terms_in(about))


def _purpose(view: SkillView, name: str | None) -> str:
    return f"{name} {view.skills[name].description}" if name else ""
