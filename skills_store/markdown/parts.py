"""A skill's text as the parts that one can point at: steps, paragraphs and tables, each under its heading."""

import re
from dataclasses import dataclass, replace

from skills_store.markdown.fences import fence_offsets

_LONG = 600  # characters, after which a list is split between its items
_HEADING = re.compile(r"#{1,6} +(.*)")
_NUMBERED_HEADING = re.compile(r"\W*(?:step (\d{1,3})\b|(\d{1,3})[.):] )", re.IGNORECASE)
_STEP = re.compile(r" {0,1}(?:(\d{1,3})[.)] |\W{0,2}(?i:step) (\d{1,3})\b)")
_BULLET = re.compile(r"[-*+] ")


@dataclass(frozen=True, slots=True)
class Part:
    heading: str
    step: int | None
    text: str


def parts_of(body: str) -> list[Part]:
    """The parts of a skill's body, read line by line, since a full parse of a long text can take seconds."""
    body = body.replace("\r\n", "\n")
    fences, offset, in_code = set(fence_offsets(body)), 0, False
    found: list[tuple[Part, list[str]]] = [(Part("", None, ""), [])]
    heading, whole_section, size, written, number = "", 0, 0, 0, 0
    for line in body.split("\n"):
        is_fence, offset = offset in fences, offset + len(line) + 1
        in_code ^= is_fence and line.count("```") != 2
        part, lines = found[-1]
        if in_code or is_fence or not line.strip():
            pass
        elif title := _HEADING.match(line):
            level, numbered = len(line) - len(line.lstrip("#")), _NUMBERED_HEADING.match(title[1])
            if numbered or not 0 < whole_section < level:  # a step that is a heading keeps its subheadings
                heading, whole_section, written, size = title[1].strip(" #*"), level if numbered else 0, 0, 0
                found.append((Part(heading, int(numbered[1] or numbered[2]) if numbered else None, ""), []))
                continue
        elif whole_section:
            pass
        elif step := _STEP.match(line):
            # Markdown counts on by itself where every item is written `1.`
            before, written = written, int(step[1] or step[2])
            number, size = number + 1 if written == before else written, 0
            found.append((Part(heading, number, ""), []))
            line = f"{number}. {line[step.end() :]}" if step[1] else line
        elif _starts_a_part(line, lines, size, in_step=part.step is not None):
            found.append((Part(heading, None, ""), []))
            size = 0
        found[-1][1].append(line)
        size += len(line)
    return [replace(part, text=text) for part, lines in found if (text := "\n".join(lines).strip("\n")).strip()]


def _starts_a_part(line: str, before: list[str], size: int, *, in_step: bool) -> bool:
    if line[0].isspace() or not before:
        return False
    if _BULLET.match(line):
        return size > _LONG and not in_step
    introduced = len(before) > 1 and before[-2].rstrip("* ").endswith(":")
    return not before[-1].strip() and not introduced
