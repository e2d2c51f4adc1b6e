"""Submits a turn's edits, and keeps what became of them for its answer."""

from app.skills.edits import Applied, Edit, HeldChange, Outcome, Patch, digest_of
from app.skills.policy import ChangePolicy
from app.skills.writer import Source
from app.turn.progress import Turn


async def submit(policy: ChangePolicy, turn: Turn, edit: Edit, step: str, reason: str | None) -> Outcome:
    progress, name, held_changes = turn.progress, edit.name, turn.progress.held_changes
    source = Source(turn.access.actor.id, reason, claim=turn.job.claim, step=step)
    outcome = await policy.submit(turn.access, edit, turn.trust, source, held_changes)
    progress.add_outcome(name, outcome)
    for scope in turn.access.changes:  # even a refused edit quotes its skill
        progress.add_copy(scope.key, name[:100])
    match outcome:
        case Applied(revision):
            progress.cautions.pop(name, None)  # they were about the text before
            base, now = revision.base, revision.digest
        case HeldChange():
            held = held_changes[name].after if name in held_changes else None
            base, now = digest_of(held or outcome.before), digest_of(outcome.after)
        case _:
            return outcome
    # A patch to a text that the model has not read does not make it known.
    known = progress.seen.pop(name, None) == base or not isinstance(edit, Patch)
    if now and known:
        progress.seen[name] = now
    if not now:  # its name is free for a new one
        progress.forget(name)
    return outcome
