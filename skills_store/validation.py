"""Everything that is wrong with a skill file, as errors and warnings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from skills_store.conflicts import conflict_in
from skills_store.document import MAX_DESCRIPTION, Document, decode, parse
from skills_store.guard import scan
from skills_store.header import as_text, read_header
from skills_store.metadata import metadata_problems
from skills_store.names import check_name
from skills_store.portable import laptop_warnings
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
) -> list[Problem]:
    """Errors first. `imported` bytes were not written by us, so their form is judged as it is on load."""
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
    problems = [*_form_problems(document, name, before, imported=imported), *_findings(text, secrets)]
    problems += laptop_warnings(text, document)
    if conflict := conflict_in(text):  # a file that has several can still be mended one at a time
        inherited = before and previous and conflict_in(decode(previous))
        problems.append(replace(conflict, level="warning") if inherited else conflict)
    return sorted(problems, key=lambda problem: problem.level != "error")


def _form_problems(document: Document, name: str, before: Document | None, *, imported: bool) -> Iterator[Problem]:
    """A fault that we would be writing is an error; one that is there already is a warning."""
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


def _findings(text: str, secrets: Sequence[str]) -> list[Problem]:
    """YAML's escapes and folding can hide from the file's lines what a reader of the header would get."""
    found = scan(text, secrets)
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
