"""The two tables that decide a change, row by row."""

from itertools import product

import pytest

from app.access.permissions import Route, Trust, default_write_policy, route
from app.settings import ConfirmPolicy, WritePolicy
from skills_store.scopes import ScopeLevel


def test_only_channel_and_user_scopes_with_approvers_are_open_by_default():
    policies = {
        (level.value, has): default_write_policy(level, has_approvers=has)
        for level, has in product(ScopeLevel, (True, False))
    }

    assert {row: policy for row, policy in policies.items() if policy is not WritePolicy.OFF} == {
        ("channel", True): WritePolicy.APPROVERS,
        ("user", True): WritePolicy.APPROVERS,
    }


def test_off_refuses_everyone():
    for confirm, trust, approver in product(ConfirmPolicy, Trust, (True, False)):
        assert route(WritePolicy.OFF, confirm, trust, approver=approver, proposals=True) is Route.REFUSE


def test_under_approvers_anyone_else_can_at_most_propose():
    for confirm, trust in product(ConfirmPolicy, Trust):
        assert route(WritePolicy.APPROVERS, confirm, trust, approver=False, proposals=True) is Route.REVIEW
        assert route(WritePolicy.APPROVERS, confirm, trust, approver=False, proposals=False) is Route.REFUSE


def test_auto_applies_all_but_a_draft_that_no_one_has_seen():
    for confirm, trust, approver in product(ConfirmPolicy, Trust, (True, False)):
        expected = Route.REVIEW if trust is Trust.DRAFTED else Route.APPLY
        assert route(WritePolicy.AUTO, confirm, trust, approver=approver, proposals=False) is expected


@pytest.mark.parametrize(
    ("confirm", "applied"),
    [
        (ConfirmPolicy.ALWAYS, {Trust.CLICKED}),
        (ConfirmPolicy.UNTRUSTED, {Trust.CLICKED, Trust.TRUSTED}),
        (ConfirmPolicy.NEVER, {Trust.CLICKED, Trust.TRUSTED, Trust.UNTRUSTED}),
    ],
)
def test_confirm_says_which_of_an_approvers_changes_need_a_click(confirm, applied):
    for trust in Trust:
        expected = Route.APPLY if trust in applied else Route.REVIEW
        assert route(WritePolicy.APPROVERS, confirm, trust, approver=True, proposals=False) is expected
