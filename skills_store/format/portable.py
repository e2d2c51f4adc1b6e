"""The filter between a channel and a laptop: a skill leaves as words for a model, and nothing that a CLI acts on."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from skills_store.format.document import FILE_NAME, MAX_DESCRIPTION, Document, decode, parse
from skills_store.format.header import new_header, read_header
from skills_store.lines import split_lines
from skills_store.names import check_name
from skills_store.printable import visible
from skills_store.problems import Problem, UnusableError

MANUAL = "disable-model-invocation"
# Codex ignores the header's key, and reads this file instead.
POLICY_FILE, _POLICY = "agents/openai.yaml", b"policy:\n  allow_implicit_invocation: false\n"

# Claude Code wants a space before the inline form; opencode, which reads the same folders, does not.
_COMMAND = re.compile(r"!`|```!")
# Claude Code attaches the file that a mention names, from anywhere on the disk, without asking.
_MENTIONS = (re.compile(r"(?<![!-~])(@[^ \t\r\n]+)"), re.compile(r'(?<![!-~])(?=(@"[^"]+)")'))
_PRIVATE_PATH = re.compile(r'@(?:"\s*+)?(?:[~/\\]|[A-Za-z]:[/\\])|(?:[/\\]|@(?:"\s*+)?)\.(?:\.(?!\.)|\w)')
_PLACEHOLDER = re.compile(r"\$(?:ARGUMENTS(?:\[\d*\])?|\d+|\{(?:CLAUDE_|user_config\.)\w*\})", re.ASCII)
# What Claude Code takes for an argument: not $2.50, $1,000, US$1, $2x or \$2.
_ARGUMENT = re.compile(r"\$(?<!\w\$)(?<![^\\]\\\$)(0|[1-9]\d{0,2})(?!\w|[.,]\d)", re.ASCII)
_NESTING = 4
_RUNS = "A coding CLI would run a command on loading it, because a ! touches a backtick. Put a space between them."
_READS = (
    "A coding CLI would send a hidden file, or one outside the project, to its model on loading it, "
    "because an @ starts a path. Put a quote or a backtick right before the @."
)


@dataclass(frozen=True, slots=True)
class Portable:
    name: str
    description: str
    manual: bool  # only a person may call it up
    text: str
    warning: Problem | None = None

    @property
    def files(self) -> dict[str, bytes]:
        """The files of its folder, in the order in which to write them."""
        return ({POLICY_FILE: _POLICY} if self.manual else {}) | {FILE_NAME: self.text.encode()}


def portable(name: str, raw: bytes, made_up: str = "") -> Portable:
    """The skill under a new header of at most three keys, with its body unchanged. Raises `UnusableError`.

    `made_up` is its description if it has none, in place of the one that this release would make up.
    """
    check_name(name)
    text = decode(raw)
    document = parse(text)
    if found := next(_hazards(text, document.body), None):
        raise UnusableError(found.rule, found.message, found.line)
    own = read_header(text)
    manual = own.text_of(MANUAL).lower() in ("true", "yes", "on", "1")
    description = portable_description(own.text_of("description") or made_up or document.description) or name
    header = new_header({"name": name, "description": description} | ({MANUAL: True} if manual else {}))
    # Some CLIs end a header at any `---`, which would make a body of the rest. That text is always in quotes here.
    header = re.sub("(?<=.)---", r"--\\x2d", header)
    return Portable(name, description, manual, header + document.body, next(_filled_in(text, document), None))


def portable_description(description: str) -> str:
    """The description as a laptop gets it. A pulled copy is known by its digest, so the result must never change."""
    return " ".join("".join(c if c.isprintable() else " " for c in description).split())[:MAX_DESCRIPTION].rstrip()


def laptop_warnings(text: str, document: Document) -> Iterator[Problem]:
    """A warning for each line that would keep a skill from coding agents, or be changed on its way."""
    for found in dict.fromkeys(_hazards(text, document.body)):
        yield replace(found, level="warning", message=f"`skillbook pull` will skip this skill. {found.message}")
    yield from dict.fromkeys(_filled_in(text, document))


def _hazards(text: str, body: str) -> Iterator[Problem]:
    for reading in _readings(body):
        line_at = _line_finder(text, body, reading)
        for found in _COMMAND.finditer(reading):
            yield Problem("error", "runs-on-load", line_at(found.start()), _RUNS)
        for found in (each for pattern in _MENTIONS for each in pattern.finditer(reading)):
            if _PRIVATE_PATH.search(found[1]):
                yield Problem("error", "reads-on-load", line_at(found.start()), _READS)


def _filled_in(text: str, document: Document) -> Iterator[Problem]:
    """A warning for each `$1` that Claude Code would fill in, unless an `argument-hint` shows that it is meant."""
    if "argument-hint" in document.fields:
        return
    line_at = _line_finder(text, document.body, document.body)
    for found in _ARGUMENT.finditer(document.body):
        number = found[1]
        message = (
            f"Claude Code puts a word of the request in place of ${number}. "
            f"Write an amount as ${number}.00, and a variable as ${{{number}}} for a shell or $({number}) for awk."
        )
        yield Problem("warning", "filled-on-load", line_at(found.start()), message)


def _line_finder(text: str, body: str, reading: str) -> Callable[[int], int]:
    """A function from an offset in a reading of the body to its line in the file."""
    first = len(split_lines(text[: len(text) - len(body)])) + 1
    ends = list(accumulate(map(len, split_lines(reading))))
    return lambda at: first + bisect(ends, at)


def _readings(body: str) -> Iterator[str]:
    """The body as it is, and as it is once a CLI has dropped what is unseen and filled placeholders with nothing."""
    yield body
    bare = visible(body)
    if bare != body:
        yield bare
    for _ in range(_NESTING):  # a CLI fills each kind in turn, so filling one can spell another
        bare, filled = _PLACEHOLDER.subn("", bare)
        if not filled:
            return
        yield bare
