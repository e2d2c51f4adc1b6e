"""Runs, put together: their buttons, forms, slash verb and work."""

from collections.abc import Sequence

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.chat.vocabulary import Chat, Directory
from app.feature import TICK_S, Feature, OnClick, OnSubmit, OnWork, Verb
from app.model.model import Model
from app.review.call_runner import CallRunner
from app.review.feature import ReviewFeature
from app.runs import buttons
from app.runs.access import RunAccess
from app.runs.calls import ApprovedStep, CallClick, StepCalls
from app.runs.clicks import Clicks
from app.runs.commands import RunStep, StepCommands
from app.runs.drafting import Drafter, DraftRequest
from app.runs.forms import RunForms
from app.runs.idle import LOOK_S, IdleRun, IdleRuns
from app.runs.improve import Improve, ImproveForm, Improver
from app.runs.pages import RunPages
from app.runs.redraw import Redraw, Redraws
from app.runs.remarks import Remarks
from app.runs.rules import RunClick
from app.runs.start import RunRequest, Starter
from app.runs.timeline import Timelines
from app.screens.feature import ScreensFeature
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from app.tools.toolbox import Toolbox
from app.work.intake import Intake
from app.work.outbox import Outbox
from state.db.database import Database
from state.records.approval_kinds import StepCall


class RunsFeature(Feature):
    def __init__(
        self,
        *,
        database: Database,
        chat: Chat,
        resolver: AccessResolver,
        intake: Intake,
        outbox: Outbox,
        library: Library,
        policy: ChangePolicy,
        secrets: Sequence[str],
        screens: ScreensFeature,
        permissions: Permissions,
        review: ReviewFeature,
        toolbox: Toolbox,
        directory: Directory,
        model: Model | None,
        daily_tokens: int,
    ) -> None:
        access = RunAccess(database=database, resolver=resolver)
        commands = StepCommands(database=database, resolver=resolver, toolbox=toolbox)
        redraws = Redraws(database=database, chat=chat, intake=intake, outbox=outbox, access=access, commands=commands)
        calls = StepCalls(
            database=database,
            outbox=outbox,
            audience=review.audience,
            permissions=permissions,
            intake=intake,
            access=access,
            commands=commands,
            runner=CallRunner(toolbox, database, permissions, secrets),
            redraws=redraws,
        )
        review.reviews.register(StepCall, calls)
        self.starter = starter = Starter(
            database=database,
            chat=chat,
            resolver=resolver,
            intake=intake,
            outbox=outbox,
            library=library,
            finder=screens.editor.finder,
            redraws=redraws,
            secrets=secrets,
        )
        editor, change_forms = screens.editor, screens.change_forms
        remarks = Remarks(
            database=database, access=access, library=library, policy=policy, forms=change_forms, secrets=secrets
        )
        drafter = Drafter(
            database=database, intake=intake, editor=editor, remarks=remarks, model=model, daily_tokens=daily_tokens
        )
        improver = Improver(editor=editor, forms=change_forms, policy=policy, remarks=remarks, drafter=drafter)
        timelines = Timelines(database=database, directory=directory, outbox=outbox, improver=improver)
        self.clicks = clicks = Clicks(
            database=database, access=access, intake=intake, outbox=outbox, redraws=redraws, timelines=timelines
        )
        forms = RunForms(database=database, access=access, clicks=clicks, secrets=secrets)
        pages = RunPages(database=database, access=access)
        idle = IdleRuns(database=database, resolver=resolver, intake=intake, outbox=outbox, redraws=redraws)
        self.buttons = [
            OnClick(buttons.StartRun, starter.clicked),
            OnClick(buttons.Done, clicks.done, pages.after_click),
            OnClick(RunStep, calls.clicked),
            OnClick(buttons.Skip, show=forms.why),
            OnClick(buttons.Fail, show=forms.why),
            OnClick(buttons.Note, show=forms.note),
            OnClick(buttons.FillIn, show=forms.values),
            OnClick(buttons.TakeBack, clicks.close, pages.after_click),
            OnClick(buttons.TickOff, clicks.close, pages.after_click),
            OnClick(buttons.TakeOver, clicks.take_over),
            OnClick(buttons.Finish, clicks.finish, forms.confirm),
            OnClick(buttons.ShowRun, show=pages.steps),
            OnClick(buttons.ShowStep, show=pages.step),
            OnClick(Improve, show=improver.open),
        ]
        self.forms = [
            OnSubmit(buttons.Skip, forms.tick),
            OnSubmit(buttons.Fail, forms.tick),
            OnSubmit(buttons.Note, forms.add_note),
            OnSubmit(buttons.FillIn, forms.set_values),
            OnSubmit(buttons.Finish, forms.finish),
            OnSubmit(ImproveForm, improver.submit),
        ]
        self.verbs = [
            Verb("run NAME", "work through one step by step; add a heading for that section", store=starter.typed)
        ]
        self.work = [
            OnWork(RunRequest, starter.perform, starter.give_up),
            OnWork(RunClick, clicks.perform, clicks.give_up),
            OnWork(CallClick, calls.ask, calls.give_up),
            OnWork(ApprovedStep, calls.perform, calls.conclude),
            OnWork(DraftRequest, drafter.perform),
            OnWork(IdleRun, idle.perform),
            OnWork(Redraw, redraws.perform, redraws.give_up),
        ]
        self.periodic = [(TICK_S, redraws.catch_up), (LOOK_S, idle.look)]
