"""The part of a page that is an alert's: one section, the whole of a page about one problem, or none."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from skills_store.markdown.blocks import read_blocks
from skills_store.markdown.links import last_word
from skills_store.markdown.outline import Outline, Part, Section
from skills_store.search.alerts import Firing, linking_part, pasted_in
from skills_store.search.index.names import squash
from skills_store.search.linked import Linked, addresses_in
from skills_store.search.words import humps, stems, stems_in, words

_MOST_SIDES = 6  # sections of one problem, such as its meaning, its impact, its diagnosis and its cure
_ENOUGH_SIGNS = 2
_SENTENCE_WORDS = 3  # a shorter title may name a thing, and not what is wrong with it

Branch = list[Section]  # a section and those below it
IsCommon = Callable[[str], bool]  # whether many pages have this heading


def section_named(outline: Outline, name: str, text: str, linked: Linked) -> Section | None:
    """The section that a message names by a link's anchor or an alert's name.

    That is the opening if it names none, and None if it links to one that is gone.
    """
    pasted = pasted_in(text)
    anchor = _anchor(outline, name, linking_part(text, pasted), linked)
    names = [*(each for alert in pasted.alerts for each in _names(alert)), *pasted.possible_names]
    found = (outline.find(anchor) if anchor else None) or _headed(outline, name, names)
    return found or (None if anchor and outline.sections[1:] else outline.opening)


def section_for(
    outline: Outline, name: str, alert: Firing, linked: Linked, is_common: IsCommon, *, is_claimed: bool = False
) -> Section | None:
    """The alert's section. That is the opening if all the page is the alert's, and None if that cannot be told.

    The page `is_claimed` if it lists the alert under `finds`.
    """
    anchor = _anchor(outline, name, alert.text, linked)
    anchored = outline.find(anchor) if anchor else None
    if anchored and anchored.number and not holds_many(outline, anchored):
        return anchored
    if found := _headed(outline, name, _names(alert)) or (anchored if anchored and anchored.number else None):
        return found
    if _is_named_for(outline, name, _names(alert)):
        return outline.opening
    if anchor and not anchored and outline.sections[1:]:  # its section is gone
        return None
    return outline.opening if _is_one_problem(outline, name, alert, is_common, is_claimed=is_claimed) else None


def sides_of(branch: Branch) -> list[Branch]:
    """The sections next below the first, each with its own."""
    sides: list[Branch] = []
    for each in branch[1:]:
        if not sides or each.level <= sides[-1][0].level:
            sides.append([])
        sides[-1].append(each)
    return sides


def branches(outline: Outline, top: Section, *, empty_too: bool = False) -> list[Branch]:
    """The sections next below `top` that have content, each with its own. One that only holds others is opened."""
    found = sides_of(outline.within(top))
    full = [branch for branch in found if any(each.content for each in branch) or branch[0].step is not None]
    if len(full) == 1 and full[0][1:] and not full[0][0].content:
        return branches(outline, full[0][0], empty_too=empty_too)
    blank = [it for it in found if empty_too and it[0].step is None and not any(each.parts for each in it)]
    return sorted([*full, *blank], key=lambda branch: branch[0].number)


def holds_many(outline: Outline, top: Section) -> bool:
    """Whether what is below a heading is plainly several problems, or too many sections for one."""
    sides = [branch for branch in branches(outline, top) if branch[0].step is None]
    return len(sides) > _MOST_SIDES or are_problems(outline.within(top)[1:], sides)


def are_problems(headed: Iterable[Section], sides: Iterable[Branch]) -> bool:
    """Whether several headings are named as alerts are, or the branches are each laid out alike."""
    inner = Counter(heading for branch in sides for heading in {each.heading for each in branch[1:]})
    named = sum(is_an_alerts_name(each.heading) for each in headed if each.step is None)
    return named > 1 or sum(count > 1 for count in inner.values()) > 1


def has_steps(branch: Branch) -> bool:
    return any(each.step is not None or any(part.step is not None for part in each.parts) for each in branch)


def has_code(branch: Branch) -> bool:
    return any(is_code(part) for each in branch for part in each.parts)


def is_code(part: Part) -> bool:
    """Whether it is a block of code, or introduces one."""
    return any(block.kind == "code" for block in read_blocks(part.text))


def _is_one_problem(outline: Outline, name: str, alert: Firing, is_common: IsCommon, *, is_claimed: bool) -> bool:
    """Whether a page that is not named for the alert reads as one problem."""
    if holds_many(outline, outline.opening) or _is_an_index(outline):
        return False
    title = outline.title or name
    is_another_alerts = is_an_alerts_name(outline.title) and len(stems_in(title)) >= _SENTENCE_WORDS
    if is_another_alerts or _says_the_same(f"{outline.title} {name}", alert):
        return True
    return _signs_of_many(outline, title, is_common) < _ENOUGH_SIGNS + is_claimed


def _signs_of_many(outline: Outline, title: str, is_common: IsCommon) -> int:
    """How much suggests that the page's sections are several problems, and not the stages of one."""
    sides = [side for side in branches(outline, outline.opening) if side[0].step is None]
    doing = [side for side in sides if is_doing(side)]
    for side in (each for each in doing[:1] or sides if not is_doing(each[:1])):
        if sum(is_doing(case) or not doing for case in branches(outline, side[0]) if case[0].step is None) > 1:
            return _ENOUGH_SIGNS + 1  # the first steps would be those of one case among several
    verbs = {word for step in outline.steps(outline.opening) for word in words(step.text)[1:2]}

    def is_a_stage(heading: str) -> bool:
        """Whether it is a command, or from the team's template. Pages may share a problem too, but explain none."""
        return heading in verbs or (is_common(heading) and (" " not in heading or not is_doing(sides[0])))

    own = [side for side in sides if not is_a_stage(side[0].heading)]
    if any(side not in own for side in doing):  # so mere prose is a remark on those steps
        own = [side for side in own if side in doing]
    signs = sum(map(_has_a_subject, own))
    if len(doing) != 1 and len(sides) > 1 and (signs or len(own) > 1):
        signs += all(side in doing or _has_a_list(side) for side in sides)  # none only explains
        signs += max(0, _SENTENCE_WORDS - sum(len(humps(word)) for word in words(title)))
    return signs


def _has_a_subject(side: Branch) -> bool:
    """Whether its heading says what it is about. A stage's, such as Impact, is one word that its text does not use."""
    terms = stems_in(side[0].heading)
    said = (word for each in side for part in each.content for word in words(part.text) if word.islower())
    return len(terms) > 1 or any(list(stems(word)) == terms for word in said if terms)


def _has_a_list(branch: Branch) -> bool:
    return any(part.kind == "item" for each in branch for part in each.parts)


def is_doing(branch: Branch) -> bool:
    """Whether it says what to do, by steps or by code."""
    return has_steps(branch) or has_code(branch)


def _is_an_index(outline: Outline) -> bool:
    """Whether the page has little to say before two sections that open with links, or has only links."""
    kinds = [each.parts[0].kind for each in outline.sections[1:] if each.parts]
    if not any(each.content for each in outline.sections):
        return bool(kinds)
    return kinds[:2] == ["links", "links"] and len(outline.opening.content) < 2 and not is_doing([outline.opening])


def _says_the_same(title: str, alert: Firing) -> bool:
    """Whether a title has two of the alert's words, and not only its first ones, which name what is ill."""
    titled, named = stems_in(title), stems_in(alert.name)
    shared = [stem for stem in dict.fromkeys(named) if stem in titled]
    return len(shared) > 1 and (shared != named[: len(shared)] or set(named) <= set(titled))


def _anchor(outline: Outline, name: str, text: str, linked: Linked) -> str:
    """The anchor of the text's link to this skill, if there is one."""
    if name in linked.anchors:
        return linked.anchors[name]
    for address in () if name in linked.namesakes else addresses_in(text):
        page = squash(last_word(address.path))
        is_its_name = page and (squash(name).endswith(page) or page == squash(outline.title))
        may_be_its = address.is_runbook and address.anchor and outline.find(address.anchor)
        if address.anchor and address not in linked.placed and (is_its_name or may_be_its):
            return address.anchor
    return ""


def _headed(outline: Outline, name: str, names: Sequence[str]) -> Section | None:
    """The section whose heading is one of the names, else the only one whose heading has it as a word."""
    sections, wanted = outline.sections[1:], list(dict.fromkeys(filter(None, map(squash, names))))
    spelled = [{squash(each.heading), *map(squash, each.anchors)} for each in sections]
    for each in wanted:
        if found := next((it for it, spellings in zip(sections, spelled, strict=True) if each in spellings), None):
            return found
    if _is_named_for(outline, name, names):
        return None
    whole = {squash(each) for each in names if is_an_alerts_name(each)}
    holding = [each for each in sections if not whole.isdisjoint(map(squash, _tokens(each.heading)))]
    return holding[0] if holding and holding[-1] in outline.within(holding[0]) else None


def _is_named_for(outline: Outline, name: str, names: Iterable[str]) -> bool:
    return not {squash(name), squash(outline.title)}.isdisjoint(filter(None, map(squash, names)))


def _names(alert: Firing) -> list[str]:
    return [alert.name, *alert.names]


def _tokens(heading: str) -> list[str]:
    return [*heading.split(), *words(heading)]


def is_an_alerts_name(text: str) -> bool:
    """Whether it is one word made of several, as `DiskFull` and `disk_full` are, and `PostgreSQL` is not."""
    parts = [part for word in words(text) for part in humps(word)]
    return " " not in text and len(parts) > 1 and (len(parts) > 2 or not parts[-1].isupper())
