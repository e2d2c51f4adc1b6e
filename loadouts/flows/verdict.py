"""Whether a review approves. In doubt it does not: that costs a round, while a false approval ends the work."""

import re

# A block quote, or a fenced block that does not end the review.
_QUOTED = re.compile(r"^[ \t]*+>.*|^[ \t]*+```.*\n(?s:.*?)^[ \t]*+```(?=\s*+\S)", re.MULTILINE)
_VERDICT = re.compile(
    r"""(?:^|[.!][ ]) (?:[^\w\n]|_)*+ (?:(?:my|the|final|overall|review)[ ])*+ verdict  # it opens a sentence
    (?= (?:[ ]is)? (?: [ *_`]*+[:=\r\n—–-][\W_]*+ | [\W_]++(?=approved|revise|not\b) ) (.*) )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_APPROVED = re.compile(r"[*_`# ]*+approved(?:[^\w?~]|_)*+", re.IGNORECASE)
_OBJECTION = re.compile(r"\bREVISE\b|(?i:verdict.{0,80}?(?:revise|reject|not approved))")


def is_approval(review: str) -> bool:
    """Whether the reviewer's last verdict is a plain approval, with none against it and no change of mind after it."""
    own = _QUOTED.sub("", review).strip()
    verdicts = list(_VERDICT.finditer(own))
    if not verdicts:
        last = re.split(r"\n|[.!] ", own)[-1]
        return bool(_APPROVED.fullmatch(last)) and not last.startswith("* ") and not _OBJECTION.search(own)
    against = [*(f"verdict {each[1]}" for each in verdicts), own[verdicts[-1].end(1) :]]
    return bool(_APPROVED.fullmatch(verdicts[-1][1])) and not any(map(_OBJECTION.search, against))
