"""Which of a step's commands are exactly a declared one."""

import random
import subprocess

import pytest

from app.settings.tools import ToolsSettings
from app.tools.toolbox import Toolbox
from app.tools.written import commands_in
from skills_store.guard import MASK

NAME, ANY = {"pattern": "[a-z0-9-]+"}, {"pattern": ".+"}
COMMANDS = {
    "restart": {"argv": ["systemctl", "restart", "{unit}"], "parameters": {"unit": NAME}},
    "say": {"argv": ["echo", "{text}"], "parameters": {"text": ANY}, "approve": False},
    "shout": {"argv": ["echo", "{text}"], "parameters": {"text": {"choices": ["fire"]}}},
    "logs": {
        "argv": ["logs", "{app}-{zone}", "--tail={lines}", "--in", "{zone}", "-o", "jsonpath={.status}"],
        "parameters": {"app": NAME, "zone": NAME, "lines": {"type": "integer", "maximum": 100}},
    },
    "elsewhere": {"argv": ["reboot"]},
}
SECRET = "q7Lw2Zr9Xk4Tb1"


@pytest.fixture
def written(tmp_path):
    (tmp_path / ".env").touch()
    commands = {name: {"description": name, **each} for name, each in COMMANDS.items()}
    settings = ToolsSettings(commands=commands, mcp={"git": {"command": ["git"]}})
    toolbox = Toolbox(settings, base_dir=tmp_path, secrets=[SECRET], private=[tmp_path / ".env"])
    return lambda markdown: toolbox.written_in(["restart", "say", "shout", "logs", "git"], markdown)


def block(code):
    return f"Do this:\n\n```sh\n{code}\n```"


@pytest.mark.parametrize(
    "step",
    [
        "Run `systemctl restart web`, and read `/var/log/web.log`.",
        "Run `$ systemctl restart web`. If it hangs, run `systemctl  restart 'web'` again.",
        "Do this:\n\n    systemctl restart web",
        "3. Do this:\r\n   ~~~\r\n   systemctl restart web\r\n   ~~~\r\n",
        block("# it's safe \\\n\nsystemctl restart web  # takes $TIME; don't wait \\"),
        block('systemctl \\\n  restart \\\n\t"web"'),
        block("$ systemctl restart \\\n    web\nRestarted (pid 7)."),
        block("systemctl restart web") + "\n\nIt prints:\n\n```\nok\n```",
    ],
)
async def test_a_command_is_found_as_people_write_it(written, step):
    assert [(call.tool, call.argv) for call in await written(step)] == [("restart", ("systemctl", "restart", "web"))]


@pytest.mark.parametrize(
    "code",
    [
        *(f"echo a{rest}" for rest in ("|b", ";b", "&&b", "&", ">b", "<b", "*", "?", "[bc]", "{b,c}", "{1..3}", "!b")),
        *("echo $(id)", "echo `id`", 'echo "$(id)"', 'echo "$POD"', "echo $POD", "echo <pod>", "echo ~", "echo a=~"),
        *("echo 'a", "echo a\\", "echo 'a\\\nb'", "echo\N{NO-BREAK SPACE}a", "echo a\\\\\nb", "echo -n", "echo #a"),
        *("systemctl restart web --force", "systemctl restart", "systemctl restart Web", "systemctl restart --all"),
        *("sudo systemctl restart web", "A=b systemctl restart web", "/bin/systemctl restart web", "# echo a"),
        *("cd /srv\nsystemctl restart web", "echo a\necho b | wc", "cat <<EOF\necho a\nEOF", "reboot", "git"),
        *("echo '$TOKEN'", "echo '<your pod>'", "echo '{{ $labels.pod }}'", "echo {pod}"),
        *("echo .env", f"echo {SECRET}", f"echo '{MASK}'", "echo " + "a" * 1000),
        "logs web-eu --tail=101 --in eu -o jsonpath={.status}",
        "logs web-eu --tail=5 --in us -o jsonpath={.status}",
    ],
)
async def test_anything_else_is_no_match(written, code):
    assert await written(block(code)) == []


async def test_prose_is_no_command(written):
    assert await written("systemctl restart web") == []


async def test_values_are_read_out_of_a_word(written):
    line = "logs my-web-eu-1 --tail=5 --in eu-1 -o jsonpath={.status}"

    assert [call.argv for call in await written(block(line))] == [tuple(line.split())]


async def test_each_command_is_a_call_of_its_own_and_approval_wins_between_two_tools(written):
    calls = await written(block("echo 'a; b'\necho fire") + "\n\nOr `echo a#b`.")

    assert [(call.argv[1], call.needs_approval) for call in calls] == [("a; b", False), ("fire", True), ("a#b", False)]


def test_the_words_are_those_that_bash_would_pass(tmp_path):
    draw = random.Random(7)
    pieces = [*"aab  ''\"\"\\#~=:{},.$*?[]!-", "\\\n", ".."]
    lines = ["words " + "".join(draw.choices(pieces, k=draw.randint(1, 8))) + " z" for _ in range(4000)]
    plain = {line: found[0][0] for line in lines if (found := commands_in(block(line)))}
    script = "words() { printf '%s\\1' words \"$@\"; echo; }\n" + "\n".join(plain)
    (tmp_path / "a").touch()

    printed = subprocess.run(["bash"], input=script, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    assert len(plain) > 500
    assert [tuple(line.split("\1")[:-1]) for line in printed.splitlines()] == list(plain.values())
