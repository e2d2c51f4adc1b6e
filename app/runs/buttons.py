"""The buttons and forms of a run. Each names the step or the event that its user saw."""

from app.chat.actions import Action, Number, SkillName


class StartRun(Action, key="run"):
    name: SkillName
    section: str = ""  # an anchor


class OnRun(Action):
    run: str


class OnStep(OnRun):
    step: Number  # from 1, or 0 for the run as a whole


class OnEvent(OnRun):
    event: str


class Done(OnStep, key="run_done"): ...


class Skip(OnStep, key="run_skip"):
    """A button, and the form that it opens. So are the next four."""


class Fail(OnStep, key="run_fail"): ...


class Note(OnStep, key="run_note"): ...


class FillIn(OnStep, key="run_values"): ...


class Finish(OnRun, key="run_finish"): ...


class TakeOver(OnRun, key="run_take"): ...


class TakeBack(OnEvent, key="run_undo"): ...


class TickOff(OnEvent, key="run_to_do"): ...


class ShowRun(OnRun, key="run_show"):
    page: Number = 1


class ShowStep(OnStep, key="run_step"):
    page: Number = 1
