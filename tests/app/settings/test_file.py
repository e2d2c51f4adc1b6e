import re
from pathlib import Path

import pytest

from app.settings import ConfirmPolicy, People, Settings, SettingsError, WritePolicy, load_settings
from skills_store.scopes import Scope, ScopeLevel
from tests.support.paths import ROOT

MANUAL = ROOT / "docs" / "reference" / "settings.md"


def test_with_no_file_the_bot_is_closed_and_local(load, tmp_path):
    settings = load()
    assert (settings.skills.enabled, settings.skills.confirm) == (False, ConfirmPolicy.UNTRUSTED)
    assert (settings.http.host, settings.http.port, settings.slack.mode) == ("127.0.0.1", 3000, "socket")
    assert (settings.data_dir, settings.database_url, settings.model.name) == (tmp_path / "data", None, None)
    assert not settings.slack.approvers
    assert not settings.channel("C1").model_fields_set


def test_the_defaults_in_the_manual_are_the_real_ones(load):
    shown = re.search(r"## Every key.*?```toml\n(.*?)```", MANUAL.read_text(), re.S)[1]
    assert load(shown).model_dump() == Settings().model_dump()
    for table, keys in Settings().model_dump(exclude={"base_dir", "patterns", "channels", "tools"}).items():
        for key in keys if isinstance(keys, dict) else [table]:
            assert re.search(rf"^(# )?{key} =", shown, re.M), key


def test_a_named_file_that_is_missing_is_not_taken_for_defaults(load, tmp_path):
    with pytest.raises(SettingsError, match=r"other\.toml does not exist"):
        load_settings(tmp_path / "other.toml")
    (tmp_path / "skillbook.toml").symlink_to("gone")
    with pytest.raises(SettingsError, match="does not exist"):
        load()


def test_relative_paths_start_at_the_settings_file(load, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/bot.toml").write_text('data_dir = "../state"\nagent.dir = "~/prompts"')
    settings = load_settings(Path("etc/bot.toml"))
    assert (settings.base_dir, settings.data_dir) == (tmp_path / "etc", tmp_path / "state")
    assert settings.agent.dir == Path.home() / "prompts"


def test_the_specs_spellings_and_any_letter_case_are_taken(load):
    settings = load("""
        scope = "User"
        [skills]
        writePolicy = "Auto"
        also-read = ["Channel/t1/c9"]
        [slack]
        approvers = { users = [" u1a "], groups = "s1" }
        allow.guests = true
    """)
    assert (settings.skill_scope, settings.skills.write_policy) == (ScopeLevel.USER, WritePolicy.AUTO)
    assert settings.skills.also_read == (Scope("channel/T1/C9"),)
    assert settings.slack.approvers == People(users=("U1A",), groups=("S1",))
    assert settings.slack.allow.guests
    assert settings.slack.allow.dms


def test_a_channel_is_set_by_its_id_and_a_family_of_channels_by_name(load):
    settings = load("""
        [channels.c12]
        approvers = { users = [] }
        skills = []
        [channels."inc-*"]
        propose_to = "channel/T1/C12"
        [channels.general]
        also_read = ["agent"]
    """)
    assert (settings.channel("C12").approvers, settings.channel("c12").skills) == (People(), ())
    assert (settings.channel("C13").approvers, settings.channel("C13").skills) == (None, None)
    assert list(settings.patterns) == ["inc-*", "general"]
    assert settings.patterns["inc-*"].propose_to == Scope("channel/T1/C12")


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[skills]\nenabeld = true", "skills.enabeld: unknown key. Did you mean enabled?"),
        ("[skils]\nenabled = true", "skils: unknown key. Did you mean skills?"),
        ("[model]\ndata_dir = 'x'", "Did you mean data_dir, above the first table?"),
        ("approvers = ['U1']", "Did you mean slack.approvers?"),
        ("[slack.approvers]\nuser = ['U1']", "slack.approvers.user: unknown key. Did you mean users?"),
        ("[channels.C1.approvers]\nuser = ['U1']", "channels.C1.approvers.user: unknown key. Did you mean users?"),
        ("[slack]\nbot_token = 'x'", "Secrets come from the environment"),
        ("base_dir = '/'", "base_dir: unknown key"),
        ("[patterns.x]", "patterns: unknown key"),
        ("[skills]\nwritePolicy = 'auto'\nwrite_policy = 'off'", "`write_policy` is given twice"),
        ("[channels.c1]\n[channels.C1]", "two tables for one id"),
        ("[slack]\napprovers = ['U1']", "slack.approvers: must be a table, like { users"),
        ("slack.approvers.users = ['ursula']", "slack.approvers.users (item 1): must be a member id"),
        ("slack.approvers.groups = ['sre']", "slack.approvers.groups (item 1): must be a user group id"),
        ("slack.allow.channels = ['general']", "slack.allow.channels (item 1): must be a channel id"),
        ("slack.approvers.users = ['U1', '@ann']", "slack.approvers.users (item 2): must be a member id"),
        ("slack.approvers.users = ['S1']", "must be a member id"),
        ("slack.approvers.groups = ['sre-team']", "must be a user group id"),
        ("slack.allow.channels = ['#ops']", "must be a channel id"),
        ("skills.write_policy = 'all'", "must be 'auto', 'approvers' or 'off'"),
        ("git.a.url = 'x'", "git.a.scope"),
        ("git.a.url = '--upload-pack=x'", "git.a.url: must be an address or a path that git takes"),
        ("git.a.push_to = 'my branch'", "git.a.push_to: must be the name of a branch"),
        ("git.a.path = '../other'", "git.a.path: must be a folder inside the repository"),
        ("git.a.every = 5", "git.a.every: unknown key. Did you mean every_s?"),
        ("git.'../a'.url = 'x'", "a remote's name has only letters"),
        ("limits.slots = 0", "limits.slots: must be greater than or equal to 1"),
        ("limits.slots = true", "limits.slots: must be a number"),
        ("model.timeout_s = nan", "model.timeout_s: must be"),
        ("http.port = 70000", "http.port: must be less than or equal to 65535"),
        ("model.base_url = 'localhost:11434'", "model.base_url: must be an http"),
        ("model.base_url = 'http://localhost:11434'", "`base_url` needs `name`"),
        ("database_url = 'sqlite:///x.db'", "For SQLite, leave it out"),
        ('data_dir = "C:\\temp"', "single quotes"),
        ("skills.also_read = ['user/T1/U1']", "which is private"),
        ("skills.also_read = ['channel/T1/D1']", "which is private"),
        ("skills.also_read = ['#ops']", "must be a scope"),
        ("[channels.'inc-*']\npropose_to = 'agent'", 'channels."inc-*".propose_to: must be a channel\'s scope'),
        ("[channels.'inc-*']\nskills = []", "takes only also_read, propose_to and tools"),
        ("[channels.'inc-*']\ntools = ['up']\n[tools.commands.up]\ndescription = 'Up'\nargv = ['w']", "offer = true"),
        ("[channels.general]\napprovers.users = ['U1']", "use the channel's id"),
        ("[channels.C1]\npropose_to = 'channel/T1/C2'", "belongs to a table for a name"),
        ("[channels.C1]\ntools = ['restart']", "channels.C1.tools (item 1): names no [tools"),
        ("scope = 'user'\n[channels.C1]\nwrite_policy = 'auto'", "channels.C1.write_policy: needs skills to be scoped"),
        ("skills.scope = 'agent'\n[channels.C1]\napprovers = {}", "channels.C1.approvers: needs skills to be scoped"),
        ("[tools.commands.up]\nargv = ['uptime']", "tools.commands.up.description: is required"),
        ("\nscope = “user”", "(at line 2, column 9). Text goes in straight quotes"),
        ("scope =\N{NO-BREAK SPACE}'user'", "has no-break spaces"),
        ("scope = 'user'".encode("utf-16"), "is not UTF-8"),
        ("scope = 'user'".encode("utf-16-le"), "is not UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_key(refusal, toml, message):
    assert message in refusal(toml)


def test_all_mistakes_are_listed_at_once(refusal):
    assert len(refusal("scope = 1\nhttp.port = 'x'\nlimits.slot = 1").splitlines()) == 3


def keys_of(table, prefix=""):
    for key, value in table.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from keys_of(value, f"{prefix}{key}.")


@pytest.mark.parametrize("shape", ["{}", '"{}"', '["{}"]', '{{ users = "{}" }}', '"http://u:{}@[x"', '"{}'])
def test_no_error_shows_a_value_wherever_a_secret_was_pasted(load, shape):
    secret = "xox" + "b-1 hunter2"
    refused = 0
    others = ["channels.C1.tools", "channels.C1.skills", "channels.'a*'.propose_to", "tools.mcp.a.url", "nonsense"]
    others += ["git.a.url", "git.a.scope", "git.a.branch"]
    for key in (*keys_of(Settings().model_dump()), *others):
        try:
            load(f"{key} = {shape.format(secret)}")
        except SettingsError as error:
            refused += 1
            assert "hunter2" not in str(error).lower()
            assert error.__cause__ is None
    assert refused > 40


def test_a_file_saved_on_windows_reads_the_same(load):
    text = '[slack]\napprovers = { users = ["U1"] }  # Zoë\n'
    assert load(text.replace("\n", "\r\n").encode("utf-8-sig")) == load(text)
