"""The code in a page that a site's build would run. We never run it, and none that is written in chat may reach git."""

from pathlib import PurePath

import regex

from skills_store.format.sameness import normalized
from skills_store.imports.formats import MDX, format_of

_ERB = regex.compile(r"<%(?!%).*?(?:(?<!%)%>|\Z)", regex.DOTALL)
# Only MDX's own parser can tell what is inline code, so braces count there too.
_JAVASCRIPT = r"""
    (?(DEFINE)
        (?P<braces>\{(?:[^{}]++|(?&braces))*+(?:\}|\Z))
        (?P<brackets>[{(\[](?:[^{}()\[\]]++|(?&brackets))*+(?:[})\]]|\Z))
        (?P<tag><(?:"[^"]*+"|'[^']*+'|(?&braces)|[^>])*+(?:>|\Z))
        (?P<lead>(?:[ \t>*+-]|\d++[.)])*+)
    )
    (?P<code>
        ^(?:import|export)\b(?:(?&brackets)|`[^`]*+`|.|\n(?![ \t]*+\n))*+
      | (?:^(?&lead)(?&tag)|(?&braces))(?:[ \t]*+(?&tag))*+
    )
"""
_FENCE = r"""
      ^(?P<margin>\ *+)(?P<fence>`{3,}+|~{3,}+)(?!.*mdx-code-block)[^`\n]*+\n
        (?:(?![ \t]*+(?P=fence))(?:(?P=margin).*+)?\n)*+
        (?P=margin)\ *+(?P=fence)[ \t]*+$
    # After any other fence, MDX may not agree with us on what is inside one.
    | ^(?&lead)(?:```|~~~|\$\$)(?P<rest>(?s:.*+))
"""


def added_code(path: PurePath, text: bytes, earlier: bytes) -> str | None:
    """The first piece of code that the page has and did not have, or None."""
    if format_of(path) != MDX and not format_of(path).endswith(".erb"):
        return None
    find = _in_mdx if format_of(path) == MDX else _ERB.findall
    new, old = (find(normalized(each).decode(errors="replace")) for each in (text, earlier))
    known = set(old)
    return next((each for each in new if each not in known), None)


def _in_mdx(text: str, pattern: str = f"{_JAVASCRIPT}|{_FENCE}") -> list[str]:
    pieces = []
    for found in regex.finditer(f"(?xm){pattern}", text):
        if code := found["code"]:
            pieces.append(code.strip())
        elif rest := found["rest"]:
            pieces += _in_mdx(rest, _JAVASCRIPT)
    return pieces
