"""A skill as it was drafted from a thread, until its author has seen it. Its names and fields are a stored format."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from app.skills.edits import ANY, Revise, Write
from app.skills.thread_sources import ThreadSource
from skills_store.format.form_edits import END
from skills_store.search.profiles import SOURCE

REASON = "Saved from a thread"
ERASED = "That draft is gone: it is over a week old, or a message or a skill that it came from was erased."


@dataclass(frozen=True, slots=True)
class Rewrite:
    """The model's change to a skill: the draft's text stands for this part of its body."""

    base: str
    start: int
    stop: int
    diff: str


@dataclass(frozen=True, slots=True)
class ThreadDraft:
    author: str
    channel: str
    thread: str
    link: str  # which also says which of its messages these are
    name: str  # for a new skill
    description: str
    text: str  # empty if there is nothing to save
    skill: str | None = None  # the one to add it to
    rewrite: Rewrite | None = None
    close: tuple[str, ...] = ()
    note: str = ""
    doubtful: bool = False  # so the note comes first, and the form only on request
    holds: tuple[str, ...] = ()  # the skills whose text may be in here, by which a purge finds it

    def edit(self, skill: str | None, name: str, description: str, text: str) -> Write | Revise:
        """The edit that saves this draft, with what its author chose and typed."""
        source = SOURCE + self.link
        if skill is None:
            return Write(name, description, f"{text.rstrip()}\n\n{source}", None, typed=True)
        if skill == self.skill and (part := self.rewrite):
            return Revise(skill, part.base, description or None, ((part.start, part.stop, text), (END, END, source)))
        return Revise(skill, ANY, None, ((END, END, f"## Notes from a thread\n\n{text.strip()}\n\n{source}"),))


def added_by(edit: Revise) -> ThreadSource | None:
    """The thread that an edit adds to the end of a skill."""
    ends = (text.rpartition("\n")[2] for start, _, text in edit.passages if start == END)
    return next((ThreadSource.of(end.removeprefix(SOURCE)) for end in ends if end.startswith(SOURCE)), None)


THREAD_DRAFT = TypeAdapter(ThreadDraft)
