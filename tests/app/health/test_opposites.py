"""Questions that read alike and ask for opposite things are two gaps."""

from functools import cache
from pathlib import Path

import pytest

from app.health.gaps import Miss, grouped
from app.search import model_files
from app.search.embedder import Embedder
from app.skills.vector_store import VectorStore
from tests.support.search import model_folder


@cache
def by_meaning():
    return VectorStore(None, None, Embedder(model_files.find(str(model_folder()), Path()))).meaning([])


def gaps(*texts, meaning):
    return [set(gap.wordings) for gap in grouped([Miss(text, 1, at) for at, text in enumerate(texts)], meaning)]


@pytest.mark.parametrize("search_model", [True, False])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Enable SSO", "disable SSO"),
        ("how do I enable SSO for a customer's tenant?", "customer wants SSO disabled on their tenant"),
        ("how do I lock a customer's billing account?", "need to unlock the billing account of a customer"),
        ("how do I start the kafka billing consumer?", "stop the kafka billing consumer, please"),
        ("how do I open the firewall port for grafana?", "how do I close the firewall port for grafana?"),
        ("how do I increase the pod memory limit?", "how do I decrease the pod memory limit?"),
        ("how do I raise the storage quota?", "how do I lower the storage quota?"),
        ("how do I turn on maintenance mode?", "how do I turn off maintenance mode?"),
        ("how do I scale the web workers up?", "how do I scale the web workers down?"),
        ("comment activer le SSO du client Acme ?", "comment désactiver le SSO du client Acme ?"),
    ],
)
def test_opposite_requests_are_two_gaps(one, other, search_model):
    assert len(gaps(one, other, meaning=by_meaning() if search_model else None)) == 2


def test_a_question_that_is_like_both_does_not_join_them():
    found = gaps("SSO for a tenant?", "enable SSO for a tenant", "disable SSO for a tenant", meaning=by_meaning())

    assert len(found) == 2


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("how do I enable SSO?", "enabling SSO, anyone know the steps"),
        ("how do I restart the kafka broker?", "how do I reboot the kafka broker?"),
        ("how do I delete a user?", "how can I remove a user"),
        ("customer Acme cannot export invoices", "customer Globex cannot export invoices"),
        ("the disk on web1 is full", "the disk on web2 is full"),
        ("how do I rotate the kafka certificates?", "how do I rotate our prod kafka certificates?"),
    ],
)
def test_two_wordings_of_one_request_are_still_one_gap(one, other):
    assert len(gaps(one, other, meaning=by_meaning())) == 1
