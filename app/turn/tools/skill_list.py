"""What `skill_list` gives."""

from collections.abc import Sequence
from itertools import islice

from app.skills.catalog import shortened
from app.skills.view import SkillView
from app.turn.progress import Turn
from app.turn.tools.skill_arguments import ListSkills
from skills_store.format.document import decode
from skills_store.format.document import parse as read_document
from skills_store.format.excerpts import section_note
from skills_store.guard.masking import masked
from skills_store.search.index import Hit

PAGE = 50


async def list_skills(turn: Turn, view: SkillView, asked: ListSkills, secrets: Sequence[str]) -> str:
    query, page = (asked.query or "").strip(), asked.page or 1
    start = (page - 1) * PAGE
    hits: dict[str, Hit] = {}
    if start >= len(view.skills):
        names = []
    elif query:
        hits = {hit.name: hit for hit in (await view.search(query, start + PAGE + 1))[start:]}
        names = list(hits)
    else:
        names = list(islice(view.skills, start, start + PAGE + 1))
    for name in names[:PAGE]:
        if (cached := view.source_of(name)) and cached.scope:
            turn.progress.add_copy(cached.scope.key, name)  # its description
    held_changes = turn.progress.held_changes
    listed = {name: view.skills[name].description for name in names[:PAGE] if name not in held_changes}
    if page == 1:
        listed |= {
            name: f"(proposed) {read_document(decode(each.after)).description}"
            for name, each in held_changes.items()
            if each.after
        }
    sections = {name: section_note(it.path, it.anchor, secrets) for name, it in hits.items()}
    lines = [f"- {name}: {shortened(about, 300)}{sections.get(name, '')}" for name, about in listed.items()]
    if len(names) > PAGE:
        lines.append(f"There are more: ask for page {page + 1}.")
    if not lines:
        lines.append("Nothing matches. Try other words, or no query." if query else "There are none on this page.")
    if page == 1:
        lines += [
            f"Unusable file {each.path.parent.name}/{each.path.name}: {each.problem.message}"
            for each in view.broken[:5]
        ]
    return await masked("\n".join([f"Skills here: {len(view.skills)}.", *lines]), secrets)
