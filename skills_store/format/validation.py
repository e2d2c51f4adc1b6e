"""Everything that is wrong with a skill file, as errors and warnings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from skills_store.format.document import MAX_DESCRIPTION, Document, decode, parse
from skills_store.format.header import as_text, read_header
from skills_store.format.metadata import metadata_problems
from skills_store.format.portable import laptop_warnings
from skills_store.guard import first_of_each, scan, scan_all
from skills_store.guard.allowlist import allowlisted, losses
from skills_store.lines import split_lines
from skills_store.markdown.conflict_markers import conflict_in
from skills_store.names import check_name
from skills_store.problems import Problem, UnusableError

DEFAULT_MAX_CHARS = 100_000


def validate(
    raw: bytes,
    name: str,
    *,
    max_chars: int = DEFAULT_MAX_CHARS,
    secrets: Sequence[str] = (),
    previous: bytes | None = None,
    imported: bool = False,
    vouched: bool = False,
) -> list[Problem]:
    """The file's problems, errors first. A warning that `previous` had on an unchanged line is left out.

    `imported` bytes were not written by us, so their form is judged as it is on load. `vouched` bytes come from git,
    the operator or the history, so all their pragmas count. Otherwise only those count that `previous` needed.
    """
    try:
        check_name(name)
        text = decode(raw)
        document = parse(text)
    except UnusableError as error:
        return [error.problem]
    before = _parsed(previous)
    size = len(document.body.strip())
    # A file that was put on disk too long can still be cut down, step by step.
    if size > max_chars and not (before and size <= len(before.body.strip())):
        message = f"The text has {size:,} characters; the limit is {max_chars:,} (skills.max_chars). Split it up."
        return [Problem("error", "size", None, message)]
    earlier = decode(previous) if before and previous else ""
    allowlist = split_lines(text) if vouched else allowlisted(earlier)
    found = [*_form_problems(document, name, before, imported=imported), *_findings(text, secrets, allowlist)]
    for_laptops = list(laptop_warnings(text, document))
    if before and (found or for_laptops):
        had = [*_form_problems(before, name, None, imported=True), *_findings(earlier, secrets, allowlist)]
        found = list(_news(found, text, had, earlier))
        for_laptops = list(_news(for_laptops, text, laptop_warnings(earlier, before), earlier))
    problems = [*first_of_each(found), *first_of_each(for_laptops, 1), *(() if vouched else losses(text, earlier))]
    if conflict := conflict_in(text):  # a file that has several can still be mended one at a time
        problems.append(replace(conflict, level="warning") if conflict_in(earlier) else conflict)
    return sorted(problems, key=lambda problem: problem.level != "error")


def new_findings(text: str, earlier: str) -> list[Problem]:
    """What the guard finds in a part of a skill, but for the warnings that the skill had on the same lines."""
    return first_of_each(_news(scan_all(text), text, scan_all(earlier), earlier))


def _news(problems: list[Problem], text: str, had: Iterable[Problem], earlier: str) -> Iterator[Problem]:
    """The errors, and the warnings that the change brings."""

    def placed(problem: Problem, lines: list[str]) -> tuple[str, str]:
        return problem.message, "".join(lines[problem.line - 1 : problem.line]).strip() if problem.line else ""

    new_lines, old_lines = split_lines(text), split_lines(earlier)
    known = Counter(placed(each, old_lines) for each in had)
    for problem in problems:
        known[key := placed(problem, new_lines)] -= 1
        if problem.level == "error" or known[key] < 0:
            yield problem


def _form_problems(document: Document, name: str, before: Document | None, *, imported: bool) -> Iterator[Problem]:
    """What is wrong with the header or the shape. A new fault is an error; one that was there is a warning."""
    yield from document.problems
    yield from metadata_problems(document.fields)
    if document.fields.get("name") not in (None, name):
        yield Problem("warning", "name-mismatch", None, f"The header gives another name; the skill is called {name}.")
    if len(document.description) > MAX_DESCRIPTION:
        inherited = imported or (before is not None and before.description == document.description)
        message = f"The description has {len(document.description):,} characters; the limit is {MAX_DESCRIPTION:,}."
        advice = "The catalog cuts it." if inherited else "Shorten it, and move the detail into the text."
        yield Problem("warning" if inherited else "error", "description", None, f"{message} {advice}")
    if not document.body.strip():
        inherited = imported or (before is not None and not before.body.strip())
        yield Problem("warning" if inherited else "error", "empty", None, "The skill has no text under its header.")


def _findings(text: str, secrets: Sequence[str], allowlist: Sequence[str]) -> list[Problem]:
    """What the guard finds in the file, and in the header's values, which YAML's escapes and folding can disguise."""
    found = scan_all(text, secrets, allowlist)
    header = read_header(text)
    for entry in header.entries:
        value = as_text(entry.value)
        if value not in "".join(header.lines[entry.start : entry.stop]):
            known = {(problem.level, problem.rule) for problem in found}
            new = (problem for problem in scan(value, secrets) if (problem.level, problem.rule) not in known)
            found += [replace(problem, line=header.line_of(entry)) for problem in new]
    return found


def _parsed(raw: bytes | None) -> Document | None:
    try:
        return None if raw is None else parse(decode(raw))
    except UnusableError:
        return None
