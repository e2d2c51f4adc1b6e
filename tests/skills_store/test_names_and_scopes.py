import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills_store.names import check_name, name_from_folder, name_from_title, nearest
from skills_store.problems import UnusableError
from skills_store.scopes import Scope, ScopeLevel, scopes_on_disk


@pytest.mark.parametrize("name", ["", ".", "..", "../x", "a/b", "a\\b", "Deploy", "a b", "a\n", ".git", "é", "a" * 65])
def test_any_other_spelling_of_a_name_is_refused(name):
    with pytest.raises(UnusableError, match="name"):
        check_name(name)


@pytest.mark.parametrize(("folder", "name"), [("My Skill", "my-skill"), ("v1.2_x", "v1.2_x"), ("C++", "c--")])
def test_a_folder_gives_its_name(folder, name):
    assert name_from_folder(folder) == name


def test_folders_that_lose_letters_keep_apart_and_agree_across_systems():
    assert len({name_from_folder(folder) for folder in ["障害", "復旧", "café", "cafè", "a" * 70, "a" * 71]}) == 6
    assert name_from_folder(unicodedata.normalize("NFD", "café")) == name_from_folder("Café")


@given(st.text())
def test_every_folder_and_title_gives_a_name_that_the_tools_accept(text):
    check_name(name_from_folder(text))
    check_name(name_from_title(text))


@given(st.text() | st.text("aB1._- "))
def test_a_name_that_is_made_conforms_to_the_specification(text):
    assert re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", name_from_title(text))


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("KubeAPIDown", "kube-api-down"),
        ("NodeCPUsHigh", "node-cpus-high"),
        ("TLS 1.3 rotation", "tls-1-3-rotation"),
        ("Déjà vu (2)", "deja-vu-2"),
        ("Größe der Øre", "grosse-der-ore"),
    ],
)
def test_a_title_is_split_into_words(title, name):
    assert name_from_title(title) == name


def test_a_slip_finds_the_name_among_thousands():
    names = [f"service-{number}" for number in range(5000)] + ["deploy-check"]
    assert nearest("Deploy Chekc", names) == nearest("deploy", names) == ["deploy-check"]
    assert nearest("zzz", names) == []


def test_a_scope_is_the_same_in_any_letter_case():
    scope = Scope.parse("Channel/t1/c2")
    assert (scope, str(scope), scope.level, scope.id) == (Scope.channel("T1", "C2"), "channel/T1/C2", "channel", "C2")
    assert (Scope.parse("adapter/Slack").id, Scope.parse("agent").level) == (None, ScopeLevel.AGENT)


@pytest.mark.parametrize(
    "text", ["", "channel/C1", "channel/../C1", "user/T1/U1/x", "/agent", "adapter/irc", "agent/x"]
)
def test_a_bad_scope_shows_how_to_write_one(text):
    with pytest.raises(ValueError, match="channel/T0123/C0456"):
        Scope.parse(text)


def test_only_real_scopes_are_found_on_disk(tmp_path):
    for folder in ["agent/x", "channel/T1/C1", "channel/T1/not a channel", "other"]:
        (tmp_path / folder).mkdir(parents=True)
    assert scopes_on_disk(tmp_path) == [Scope.agent(), Scope.channel("T1", "C1")]


def test_only_a_channels_scope_has_a_channel_id():
    assert [Scope(key).channel_id for key in ("channel/T1/C1", "user/T1/U1", "agent")] == ["C1", None, None]
