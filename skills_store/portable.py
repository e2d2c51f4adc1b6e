"""The filter between a channel and a laptop: a skill leaves as words for a model, and nothing that a CLI acts on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from skills_store.document import FILE_NAME, MAX_DESCRIPTION, decode, parse
from skills_store.header import new_header, read_header, split_lines
from skills_store.names import check_name
from skills_store.problems import UnusableError

MANUAL = "disable-model-invocation"
# Codex ignores the header's key, and reads this file instead.
POLICY_FILE, _POLICY = "agents/openai.yaml", b"policy:\n  allow_implicit_invocation: false\n"

# Claude Code wants a space before the inline form; opencode, which reads the same folders, does not.
_COMMAND = re.compile(r"!`|```!")
# Claude Code attaches the file that a mention names, from anywhere on the disk, without asking.
_MENTIONS = (re.compile(r"(?<![!-~])(@[^ \t\r\n]+)"), re.compile(r'(?<![!-~])(?=(@"[^"]+)")'))
_PRIVATE_PATH = re.compile(r'@(?:"\s*+)?(?:[~/\\]|[A-Za-z]:[/\\])|(?:[/\\]|@(?:"\s*+)?)\.(?:\.(?!\.)|\w)')
_PLACEHOLDER = re.compile(r"\$(?:ARGUMENTS(?:\[\d*\])?|\d+|\{(?:CLAUDE_|user_config\.)\w*\})", re.ASCII)
_UNSEEN = re.compile("[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\U000e0000-\U000e007f]")
_NESTING = 4


@dataclass(frozen=True, slots=True)
class Portable:
    name: str
    description: str
    manual: bool  # only a person may call it up
    text: str

    @property
    def files(self) -> dict[str, bytes]:
        """What its folder holds, in the order in which to write it."""
        return ({POLICY_FILE: _POLICY} if self.manual else {}) | {FILE_NAME: self.text.encode()}


def portable(name: str, raw: bytes) -> Portable:
    """The skill under a new header of at most three keys, with its body unchanged. Raises `UnusableError`."""
    check_name(name)
    text = decode(raw)
    document = parse(text)
    _check_body(document.body, first_line=len(split_lines(text[: len(text) - len(document.body)])) + 1)
    manual = read_header(text).text_of(MANUAL).lower() in ("true", "yes", "on", "1")
    description = " ".join("".join(c if c.isprintable() else " " for c in document.description).split())
    description = description[:MAX_DESCRIPTION].rstrip() or name
    header = new_header({"name": name, "description": description} | ({MANUAL: True} if manual else {}))
    # Some CLIs end a header at any `---`, which would make a body of the rest. That text is always in quotes here.
    return Portable(name, description, manual, re.sub("(?<=.)---", r"--\\x2d", header) + document.body)


def _check_body(body: str, first_line: int) -> None:
    for text in _readings(body):
        for rule, at, message in _hazards(text):
            raise UnusableError(rule, message, first_line + len(split_lines(text[:at] + ".")) - 1)


def _readings(body: str) -> Iterator[str]:
    """The body as it is, and as it is once a CLI has dropped what is unseen and filled placeholders with nothing."""
    yield body
    bare = _UNSEEN.sub("", body)
    if bare != body:
        yield bare
    for _ in range(_NESTING):  # a CLI fills each kind in turn, so filling one can spell another
        bare, filled = _PLACEHOLDER.subn("", bare)
        if not filled:
            return
        yield bare


def _hazards(text: str) -> Iterator[tuple[str, int, str]]:
    if found := _COMMAND.search(text):
        yield (
            "runs-on-load",
            found.start(),
            "A coding CLI would run a command on loading it, because a ! touches a backtick. Put a space between them.",
        )
    for found in (each for pattern in _MENTIONS for each in pattern.finditer(text)):
        if _PRIVATE_PATH.search(found[1]):
            yield (
                "reads-on-load",
                found.start(),
                "A coding CLI would send a hidden file, or one outside the project, to its model on loading it, "
                "because an @ starts a path. Put a quote or a backtick right before the @.",
            )
