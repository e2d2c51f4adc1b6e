"""official/rlar: the actor works in one conversation, and a fresh reviewer judges each round."""

import re

from loadouts.agent import Agent
from loadouts.errors import RoundLimitError

_REVIEW = """\
Another agent has worked on the task below, in this directory. Review the result. Look at the files themselves, since \
its report may be wrong, and change nothing.

<task>
{task}
</task>

<report>
{report}
</report>

Say what is still wrong or missing. Then end with a line of its own: `VERDICT: APPROVED` if the task is done and \
nothing needs to change, or else `VERDICT: REVISE`."""

_REVISE = """\
A reviewer has looked at your work and is not satisfied yet. Deal with the review, then report on the whole task.

<review>
{review}
</review>"""

_VERDICT = re.compile(r"(?:^|[.!] )[\W_]*(verdict[\W_]+.*|approved[\W_]*)$", re.IGNORECASE | re.MULTILINE)


def run(task: str, actor: Agent, reviewer: Agent, *, rounds: int = 5) -> str:
    reviewer.check()  # before the actor has worked for an hour
    work = actor.new()
    prompt, review = task, ""
    for _ in range(rounds):
        report = work(prompt)
        review = reviewer(_REVIEW.format(task=task, report=report))
        if is_approval(review):
            return report
        prompt = _REVISE.format(review=review)
    raise RoundLimitError(
        f"The round limit ({rounds}) is reached, and the reviewer is not satisfied. It said:\n{review}"
    )


def is_approval(review: str) -> bool:
    """Only the last verdict counts, since a review may quote one, and only if it has no reservation."""
    verdicts = _VERDICT.findall(review)
    return bool(verdicts) and re.findall("[a-z]+", verdicts[-1].lower()) in (["verdict", "approved"], ["approved"])
