"""The commands that a piece of Markdown shows, as the words that a shell would pass on. Nothing here runs them."""

import re
import shlex

from skills_store.markdown.fences import tokenize

MOST_CHARS = 1000  # of one command

Argv = tuple[str, ...]

# `shlex` does not say what was quoted, so this first makes sure that a shell would do nothing but split the line.
_WORD = r"""(?![#~])(?:
    '[^']*+'
  | "(?:[^"\\$`!]|\\[^$`!])*+"
  | \\.
  | \{(?![^ \t]*(?:,|\.\.))
  | (?<![=:])~
  | [^\s'"\\|&;<>()$`*?\[{~!]
)++"""
_PLAIN = re.compile(rf"[ \t]*+((?:{_WORD}[ \t]*+)++)(?:\#.*)?", re.VERBOSE)
_PROMPT = re.compile(r"[ \t]*+\$[ \t]")


def commands_in(markdown: str) -> list[list[Argv]]:
    """The commands of each block or span of code that holds nothing but plain commands."""
    pieces = []
    for token in tokenize(markdown):
        pieces += [token.content] if token.type in ("fence", "code_block") else []
        pieces += [each.content for each in token.children or () if each.type == "code_inline"]
    found = ([_split(line) for line in _lines(piece)] for piece in pieces)
    return [commands for commands in found if commands and all(commands)]


def _lines(code: str) -> list[str]:
    """Its commands, each on one line. If the first has a prompt, lines without one are what is printed."""
    lines: list[str] = []
    for line in code.rstrip("\n").split("\n"):
        last = lines[-1] if lines else ""
        # A backslash continues nothing in a comment, in single quotes, or after another backslash.
        if last.endswith("\\") and _split(last[:-1].lstrip("$ \t") + " .")[-1:] == (".",):
            lines[-1] = last[:-1] + line
        else:
            lines.append(line)
    lines = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    if lines and _PROMPT.match(lines[0]):
        return [line[found.end() :] for line in lines if (found := _PROMPT.match(line))]
    return lines


def _split(line: str) -> Argv:
    """Its words, or none if a shell would expand, redirect or chain anything."""
    found = _PLAIN.fullmatch(line) if len(line) <= MOST_CHARS else None
    return tuple(shlex.split(found[1])) if found else ()
