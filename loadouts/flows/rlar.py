"""official/rlar: the actor works in one conversation, and a fresh reviewer, who may only read, judges each round."""

from loadouts.agent import Agent
from loadouts.errors import RoundLimitError
from loadouts.flows.verdict import is_approval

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


def run(task: str, actor: Agent, reviewer: Agent, *, rounds: int = 5) -> str:
    reviewer.check()  # before the actor has worked for an hour
    work = actor.new()
    prompt, review = task, ""
    for _ in range(rounds):
        report = work(prompt)
        review = reviewer.new(read_only=True)(_REVIEW.format(task=task, report=report))
        if is_approval(review):
            return report
        prompt = _REVISE.format(review=review)
    raise RoundLimitError(
        f"The round limit ({rounds}) is reached, and the reviewer is not satisfied. It said:\n{review}"
    )
