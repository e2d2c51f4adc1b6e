"""A page without what its readers never see."""

import re
from bisect import bisect
from itertools import accumulate

from skills_store.markdown.parser import code_lines

_OPENER = re.compile(r"<!--|\{/\*|<%|<style|<script|%%|\]: *+(?:#|<>)|\{\{ *page\.|\{frontMatter|\{% *comment")
_MARK = re.compile(r"^[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)]) ++)?[<{%\[]|[`\\<{%]", re.MULTILINE)  # where either may start
_HIDDEN = re.compile(
    r"""
      (?P<code>\\[`<]|(?<!`)(?P<ticks>`++)
        (?:[^`\n]++|\n(?![ \t>]*+(?:\n|<!--|[-*#]|\d+\.))|(?!(?P=ticks)(?!`))`++){1,40}+(?P=ticks)(?!`))
    | (?P<title><%=\ *current_page\.data\.title\ *-?%>|\{\{\ *page\.title\ *\}\}|\{frontMatter\.title\})
    | ^(?P<margin>[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)])\ ++)?)(?:
        # A generated table of contents, with its title and its credit
          <!--\ *(?:START\ doctoc|markdown-toc\ start|toc\ *-->)(?:(?!<!--\ *(?:START|markdown-toc\ s|toc\b)|\n\#).)*?
          <!--\ *(?:END\ doctoc|markdown-toc\ end|tocstop)[^>]{0,200}>
        | <!--.*?(?:(?<=--)>|\Z) | \{/\*.*?(?:\*/\ *\}|\Z) | <%\#.*?(?:%>|\Z)
        | <(?P<tag>style|script)[ >](?:(?!<(?P=tag)).)*?</(?P=tag)>
        | %%(?=\s)(?:(?!%%).)*+%%(?!\w)
        | \[[^\[\]\n]{1,100}\]:\ *+(?:\#|<>)(?![^\s("'])[^\n]*+
      )[ \t]*+
    | (?P<inline>
          <!--(?:(?!<!--).)*?--> | \{/\*(?:(?!\{/\*).)*?\*/\ *\} | <%\#(?:(?!<%).)*?%>
        | \{%\ *comment\ *%\}(?:(?!\{%\ *comment).)*?\{%\ *endcomment\ *%\}
        # Not `100%%`, a batch file's `%%i` or a template's `%%host%%`
        | (?<![^\s.])%%(?![\w.-]*+%%)(?:(?!%%|\n[ \t]*+\n).)*+%%(?!\w)
      )
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


def without_comments(text: str, title: str = "") -> str:
    """The same number of lines, with no comment outside code, and with the title where a template asks for it."""
    last = max((found.end() for found in _OPENER.finditer(text)), default=0)
    if not last:
        return text
    code, kept, done, at = _code_offsets(text, last), [], 0, 0
    while (mark := _MARK.search(text, at, last)) is not None:
        if (place := bisect(code, mark.start())) % 2:
            at = code[place]
            continue
        found = _HIDDEN.match(text, mark.start()) or _HIDDEN.match(text, mark.end() - 1)
        at = found.end() if found else mark.end()
        if found and not found["code"] and not (found["inline"] and bisect(code, at - 1) % 2):
            shown = title if found["title"] else (found["margin"] or "") + "\n" * found[0].count("\n")
            kept += [text[done : found.start()], shown]
            done = at
    return "".join([*kept, text[done:]])


def _code_offsets(text: str, last: int) -> list[int]:
    """Where each block of code starts and stops, up to the last comment."""
    start = text[: text.find("\n", max(text.find("-->", last), last)) + 1 or None]
    if not any(mark in start for mark in ("```", "~~~", "    ", "\t", "highlight")):
        return []
    starts = [0, *accumulate(len(line) + 1 for line in start.split("\n"))]
    return [starts[line] for span in code_lines(start) for line in (span.start, span.stop)]
