"""Submits a turn's edits, and keeps what became of them for its answer."""

from dataclasses import replace

from app.skills.edits import Applied, Edit, HeldChange, Outcome, Put, Rename, Unchanged, Write, digest_of
from app.skills.policy import ChangePolicy
from app.skills.writer import Source
from app.turn.outcomes import SkillOutcome
from app.turn.progress import Progress, Turn
from state.records import revisions
from state.records.revisions import Revision

_LOST = "It replaces a longer skill that was read only in part. The rest of that is now only in the history."


async def submit(policy: ChangePolicy, turn: Turn, edit: Edit | Rename, step: str, reason: str | None) -> Outcome:
    access, progress, name, held_changes = turn.access, turn.progress, edit.name, turn.progress.held_changes
    restores = isinstance(edit, Put) and edit.restores
    vouches = restores and await policy.approves(access, access.own)
    source = Source(access.actor.id, reason, claim=turn.job.claim, step=step, vouches=vouches)
    if isinstance(edit, Rename):
        outcome = await policy.rename(access, edit, turn.trust, source, held_changes)
    else:
        outcome = await policy.submit(access.only_own() if restores else access, edit, turn.trust, source, held_changes)
    for scope in access.reads.keys() | access.changes:  # even a refused edit quotes its skill
        progress.add_copy(scope.key, name[:100])
    if isinstance(edit, Rename) and isinstance(outcome, Applied):
        _follow(progress, edit, await policy.database.read(revisions.previous, outcome.revision), outcome.revision)
        progress.add_outcome(edit.new_name, outcome)
        return outcome
    if isinstance(edit, Write) and isinstance(outcome, Applied) and progress.outcomes.get(name, SkillOutcome()).lost:
        outcome = replace(outcome, effects=(_LOST, *outcome.effects))
    progress.add_outcome(name, outcome)
    match outcome:
        case Applied(revision):
            progress.cautions.pop(name, None)  # they were about the text before
            base, now = revision.base, revision.digest
        case HeldChange():
            held = held_changes[name].after if name in held_changes else None
            base, now = digest_of(held or outcome.before), digest_of(outcome.after)
        case _:
            return outcome
    # Neither a restore nor a patch to a text that the model has not read makes that text known.
    known = (progress.seen.pop(name, None) == base and not restores) or isinstance(edit, Write)
    if now and known:
        progress.seen[name] = now
    if not now:  # its name is free for a new one
        progress.outcomes[name] = replace(progress.outcomes[name], lost=name in progress.read_in_part)
        progress.forget(name)
    return outcome


def _follow(progress: Progress, edit: Rename, before: Revision | None, moved: Revision) -> None:
    """Files what the turn knows of a skill under its new name."""
    old, new = edit.name, edit.new_name
    progress.add_outcome(old, Unchanged())
    progress.add_copy(moved.scope, new)
    progress.forget(new)
    if (is_known := before is not None and progress.seen.get(old) == before.digest) or old in progress.read_in_part:
        progress.add_reading(new, moved.digest or "", is_whole=is_known)
    progress.forget(old)
    progress.read = {new if name == old else name: each for name, each in progress.read.items()}
    progress.cautions = {new if name == old else name: each for name, each in progress.cautions.items()}
