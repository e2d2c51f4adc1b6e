"""Hands a turn's edits in, and keeps what became of them for its answer."""

from app.skills.edits import Applied, Draft, Edit, Outcome, Patch, Refused, Unchanged, digest_of
from app.skills.policy import ChangePolicy
from app.turn.progress import Turn


async def submit(policy: ChangePolicy, turn: Turn, edit: Edit, step: str, reason: str | None) -> Outcome:
    progress, name = turn.progress, edit.name
    before = progress.drafts[name].after if name in progress.drafts else None
    outcome = await policy.submit(turn.access, edit, turn.trust, turn.source(step, reason), progress.drafts)
    for scope in filter(None, (turn.access.own, turn.access.propose_to)):  # even a refused edit quotes its skill
        progress.add_copy(scope.key, name[:100])
    match outcome:
        case Refused(why):
            progress.refusals[name[:64]] = why
            return outcome
        case Applied(revision, warnings):
            progress.warnings[name] = warnings
            base, now = revision.base, revision.digest
        case Draft():
            base, now = digest_of(before or outcome.before), digest_of(outcome.after)
            progress.drafts[name] = outcome
        case Unchanged():
            progress.refusals.pop(name, None)
            return outcome
    progress.refusals.pop(name, None)
    # A patch to a text that the model has not read does not make it known.
    known = progress.seen.pop(name, None) == base or not isinstance(edit, Patch)
    if now and known:
        progress.seen[name] = now
    return outcome
