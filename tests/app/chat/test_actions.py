"""Buttons and forms that are already in Slack carry these keys and values, so none of them may change."""

from types import SimpleNamespace

import pytest

from app.dispatch import Dispatch
from app.feature import Feature, OnClick
from app.health.gap_forms import Tie, TieForm, WriteIt
from app.health.pages import ShowHealth
from app.health.wrong import Wrong, WrongForm
from app.home.runs import TickOffAtHome
from app.home.tab import HomePage
from app.review.decisions import Approve, Dismiss, Reject, RejectForm, Withdraw
from app.review.requests import Confirm, Restore, Undo
from app.runs import buttons as run
from app.runs.commands import RunStep
from app.runs.improve import Improve, ImproveForm
from app.schedules.keeper import Wish
from app.schedules.news import EndSchedule, ResumeSchedule
from app.screens.draft_form import DraftForm, OpenDraft
from app.screens.editor import EditForm, EditSkill, New, NewForm, Replace, ReplaceForm, SectionsForm
from app.screens.history import ShowHistory, ShowRevision
from app.screens.proposals import ListPending, Review
from app.screens.skills import Show, ShowList
from app.setup import buttons as setup
from app.turn.investigate import Investigate
from app.turn.lookup.choices import Choose
from app.turn.tools.schedule_tool import ConfirmSchedule

POSTED = [
    ("approve", "ab12", Approve("ab12")),
    ("setup", "C1", setup.OpenSetup("C1")),
    ("setup_form", "C1 ab12", setup.SetupForm("C1", "ab12")),
    ("setup_bot", "C1 B1", setup.AddAlertingBot("C1", "B1")),
    ("setup_pattern", "C1", setup.TurnOnPattern("C1")),
    ("grant_allow", "C1 ab12", setup.AllowGrant("C1", "ab12")),
    ("grant_end", "C1 ab12", setup.EndGrant("C1", "ab12")),
    ("reject", "ab12", Reject("ab12")),
    ("withdraw", "ab12", Withdraw("ab12")),
    ("dismiss", "ab12", Dismiss("ab12")),
    ("undo", "C1 7", Undo("C1", 7)),
    ("restore", "C1 7", Restore("C1", 7)),
    ("confirm", "C1 disk-full", Confirm("C1", "disk-full")),
    ("wrong", "C1:1.5", Wrong("C1:1.5")),
    ("choose", "disk-full", Choose("disk-full")),
    ("choose", "channel/T1/C1/disk-full", Choose("disk-full", "channel/T1/C1")),
    ("choose", "postgres i/o-errors", Choose("postgres", section="i/o-errors")),
    ("investigate", "disk-full 404", Investigate(("disk-full", "404"))),
    ("list", "C1", ShowList("C1")),
    ("list", "C1 1", ShowList("C1")),
    ("show", ". 404", Show(".", "404")),
    ("show", "C1 disk-full 2", Show("C1", "disk-full", 2)),
    ("history", "C1 disk-full 1 2", ShowHistory("C1", "disk-full", earlier=2)),
    ("revision", "C1 7 2", ShowRevision("C1", 7, 2)),
    ("review", "ab12 2", Review("ab12", 2)),
    ("pending", "C1 2", ListPending("C1", 2)),
    ("home", "1", HomePage(1)),
    ("home_to_do", "ab12 cd34", TickOffAtHome("ab12", "cd34")),
    ("new", "C1", New("C1")),
    ("new", "C1 C1:1.5", New("C1", "C1:1.5")),
    ("edit", "C1 disk-full 2", EditSkill("C1", "disk-full", 2)),
    ("replace", "C1 disk-full", Replace("C1", "disk-full")),
    ("health", "C1 2", ShowHealth("C1", 2)),
    ("write", "C1 0123", WriteIt("C1", "0123")),
    ("tie", "C1 0123", Tie("C1", "0123")),
    ("draft", "save:U1:1.5", OpenDraft("save:U1:1.5")),
    ("reject", "ab12 C1 ", RejectForm("ab12", "C1")),
    ("reject", "ab12 C1 1.5", RejectForm("ab12", "C1", "1.5")),
    ("wrong", "C1:1.5 1.6 C1 1.5", WrongForm("C1:1.5", "1.6", "C1", "1.5")),
    ("thread", "C1 save:U1:1.5", DraftForm("C1", "save:U1:1.5")),
    ("new", "C1 ", NewForm("C1")),
    ("edit", "C1 disk-full 9f", EditForm("C1", "disk-full", "9f")),
    ("revise", "C1 disk-full 9f", SectionsForm("C1", "disk-full", "9f")),
    ("replace", "C1 disk-full", ReplaceForm("C1", "disk-full")),
    ("tie", "C1 ", TieForm("C1")),
    ("run_improve", "ab12", Improve("ab12")),
    ("run_improve", "ab12 0 0 fix", Improve("ab12", 0, section="fix")),
    ("run_improve", "C1 disk-full 9f 1.5", ImproveForm("C1", "disk-full", "9f", "1.5")),
    ("schedule_end", "ab12", EndSchedule("ab12")),
    ("schedule_resume", "ab12", ResumeSchedule("ab12")),
    (
        "schedule_confirm",
        '{"asker":"U1","scope":"agent","wish":{"name":"disk-full","times":"daily 09:00 UTC"},"until":1.5}',
        ConfirmSchedule("U1", "agent", Wish("disk-full", "daily 09:00 UTC"), 1.5),
    ),
    ("run", "disk-full inodes", run.StartRun("disk-full", "inodes")),
    ("run_done", "ab12 3", run.Done("ab12", 3)),
    ("run_skip", "ab12 3", run.Skip("ab12", 3)),
    ("run_fail", "ab12 3", run.Fail("ab12", 3)),
    ("run_note", "ab12 0", run.Note("ab12", 0)),
    ("run_values", "ab12 3", run.FillIn("ab12", 3)),
    ("run_finish", "ab12", run.Finish("ab12")),
    ("run_take", "ab12", run.TakeOver("ab12")),
    ("run_undo", "ab12 cd34", run.TakeBack("ab12", "cd34")),
    ("run_to_do", "ab12 cd34", run.TickOff("ab12", "cd34")),
    ("run_show", "ab12 2", run.ShowRun("ab12", 2)),
    ("run_step", "ab12 3 2", run.ShowStep("ab12", 3, 2)),
    ("run_call", "ab12 3 9f cd34", RunStep("ab12", 3, "9f", "cd34")),
]


@pytest.mark.parametrize(("key", "value", "action"), POSTED)
def test_a_posted_value_keeps_its_meaning(key, value, action):
    assert action.key == key
    assert action.parse(value) == action.parse(action.value) == action


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Approve, ""),
        (Approve, "a b"),
        (Undo, "C1"),
        (Undo, "C1 -1"),
        (Undo, f"C1 {2**63}"),
        (Confirm, "C1 ../etc"),
        (Choose, "channel/T1/"),
        (Investigate, ""),
        (Investigate, "disk-full <!here>"),
    ],
)
def test_a_value_that_we_never_post_is_no_action(kind, value):
    assert kind.parse(value) is None


def test_two_features_cannot_list_one_button():
    first, second = Feature(), Feature()
    first.buttons, second.buttons = [OnClick(Approve)], [OnClick(Approve)]

    with pytest.raises(ValueError, match="'approve' is listed twice"):
        Dispatch([first, second], database=None, resolver=None, secrets=(), erased=None)


async def test_erased_work_that_keeps_crashing_is_not_tried_again():
    async def crashes(_):
        raise AssertionError

    dispatch = Dispatch([], database=None, resolver=None, secrets=(), erased=crashes)
    job = SimpleNamespace(claim=SimpleNamespace(payload=None))

    assert (await dispatch.perform(job, give_up=True)).outcome == "failed"
