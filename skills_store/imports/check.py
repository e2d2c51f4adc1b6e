"""What `check` finds in a file: all that an import would, and the links that lead nowhere."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from skills_store.format.document import decode
from skills_store.guard import mask
from skills_store.imports.candidates import Candidate
from skills_store.markdown.links import Pages, links_in
from skills_store.problems import Problem, UnusableError


class Checker:
    def __init__(self, candidates: Sequence[Candidate]) -> None:
        # Two files may ask for one name, so here a skill goes by its file.
        self._origins = {each.origin for each in candidates}
        self._pages = Pages((origin, origin) for origin in sorted(self._origins))
        self._known = self._origins | {each.name for each in candidates}

    def problems(self, candidate: Candidate) -> list[Problem]:
        found = candidate.examine()
        for path, cause in candidate.bring(None).causes.items():
            found.append(Problem("warning", cause.rule, None, f"{path} would be left behind: {cause}"))
        with suppress(UnusableError):  # which `examine` has reported
            found += self._broken_links(candidate)
        return found

    def _broken_links(self, candidate: Candidate) -> Iterator[Problem]:
        text = decode(candidate.source())
        for link in links_in(text):
            if link.path.startswith("/") and not link.is_page:
                continue  # a site's own file
            if candidate.alone and (link.kind == "name" or link.path.startswith("/")):
                continue  # only its whole tree could tell
            beside = candidate.path.parent / link.path.lstrip("/")
            # A name counts only for a link by name: an import would know the file of every one of these skills.
            if self._pages.resolve(link, candidate.origin, self._known if link.kind == "name" else self._origins):
                continue
            if not any(os.path.exists(f"{beside}{ending}") for ending in ("", ".md", ".rst")):
                message = f"The link to {mask(link.target)[:200]} leads nowhere."
                yield Problem("warning", "broken-link", text.count("\n", 0, link.start) + 1, message)
