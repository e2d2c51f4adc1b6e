"""`skillbook dev` in a real browser. Each step leaves a screenshot in the test's folder (see pytest's --basetemp)."""

import asyncio
import subprocess
from itertools import count

import aiohttp
import pytest

from adapters.cli.dev.examples import APPROVER2, SECURITY
from adapters.sandbox import APPROVER, GUEST, MEMBER, MEMBER2, ONCALL, SUPPORT, TEAM, Sandbox
from tests.support.bot import SCOPE, SKILLBOOK, skill_text
from tests.support.browser import open_page
from tests.support.model import calls, says
from tests.support.paths import SHARED
from tests.support.ports import free_port
from tests.support.search import hub_environment, indexed, model_folder

pytestmark = pytest.mark.slow

CORPUS = SHARED / "corpus" / "skills"


class Dev:
    def __init__(self, folder):
        self.folder, self.port, self.process, self._shots = folder, free_port(), None, count(1)
        self.url = f"http://127.0.0.1:{self.port}/"
        self.data, self.database_url = folder / ".skillbook-dev", None
        self.environment = {"SKILLBOOK_HTTP__PORT": str(self.port), "HOME": str(folder), "SKILLBOOK_SEARCH": "{}"}

    def use(self, model):
        self.environment |= {"SKILLBOOK_MODEL__NAME": "stand-in", "SKILLBOOK_MODEL__BASE_URL": model.base_url}

    async def start(self):
        self.process = subprocess.Popen(
            [SKILLBOOK, "dev"], cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, text=True
        )
        assert self.url in await asyncio.to_thread(self.process.stdout.readline)

    async def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            await asyncio.to_thread(self.process.communicate)

    def path(self, name):
        return self.data / "skills" / SCOPE / name / "SKILL.md"

    async def look(self, page, what):
        await page.screenshot(self.folder / f"{next(self._shots):02}-{what}.png")


@pytest.fixture
async def dev(tmp_path):
    made = Dev(tmp_path)
    yield made
    await made.stop()


def quote_the_skill(name):
    return [calls("skill_read", name=name), lambda request: says(request.tool_results[-1].split("---", 2)[-1][:900])]


async def test_every_example_that_needs_no_model_works_for_a_newcomer(dev):
    await dev.start()
    async with open_page(dev.url) as page:
        await dev.look(page, "first-sight")
        await page.try_example("almost full")
        await page.sees("journalctl --vacuum-size")
        await page.sees("disk-full: Free space", page.panel)
        await page.try_example("/skillbook history")
        await page.sees("History of disk-full")
        await page.click("View")
        await page.sees("Revision 1", page.modal)
        await dev.look(page, "revision")
        await page.tab.keyboard.press("Escape")

        await page.go(SUPPORT)
        await page.be(GUEST)
        await page.try_example("charged twice")
        await page.sees("Refund the second charge")
        await page.say("/skillbook help")
        await page.sees("the best matches")
        await dev.look(page, "support")

        await page.be(MEMBER)
        await page.go("dm")
        await page.try_example("fail over")
        await page.sees("pg_promote")
        await page.reply("what is the capital of Peru?")
        await page.sees("I am not sure that any part fits that")
        await dev.look(page, "dm")


async def test_the_sandbox_searches_by_meaning_and_gives_each_of_the_three_answers(dev):
    model_folder()
    dev.environment |= {"SKILLBOOK_SEARCH": "", **hub_environment()}
    await dev.start()
    async with open_page(dev.url) as page:
        await indexed(dev)
        await page.say("@skillbook no space left on web-3")
        await page.sees("journalctl --vacuum-size")
        await page.reply("what was step 2?")
        await page.sees("disk-full, step 2")
        await dev.look(page, "follow-up")
        await page.say("@skillbook redis is unreachable")
        await page.sees("I am not sure")
        await dev.look(page, "not-sure")
        await page.click("db-failover")
        await page.sees("pg_promote")
        await page.say("@skillbook who is bringing cake?")
        await page.sees("no skill here matches")
        await page.reply("@skillbook help")
        await page.sees("This is what I can do")
        await dev.look(page, "none-and-help")


async def test_a_newcomer_fires_an_alert_and_finds_its_runbook_under_it(dev):
    await dev.start()
    async with open_page(dev.url) as page:
        await page.go("C0ALERTS")
        await page.try_example("has no runbook")
        await page.try_example("with a runbook link")
        await page.sees("Read: restart-service", page.thread)
        await page.try_example("Fire an alert")
        await page.sees("Read: disk-full", page.thread)
        await dev.look(page, "alert")
        await page.click("Show")
        await page.sees("Open a ticket", page.modal)
        await dev.look(page, "show")
        await page.tab.keyboard.press("Escape")
        await page.try_example("Fire a group")
        await page.sees("No runbook for: KafkaConsumerLag", page.thread)
        await dev.look(page, "group")
        await page.try_example("/skillbook alerts")
        await page.sees("Alertmanager B0ALERTMANAGER · 4 recent posts · listed")
        await dev.look(page, "bots")


async def test_the_side_panel_tells_the_truth_in_a_dm_and_after_a_restart(dev):
    await dev.start()
    async with open_page(dev.url) as page:
        files, catalog = page.panel.locator("#files"), page.panel.locator("#catalog")
        await page.be(MEMBER2)
        await page.go("dm")
        await page.try_example("fail over")
        await page.sees("- db-failover:", catalog)
        await page.sees("C0ONCALL/db-failover/SKILL.md", files)
        assert await files.locator("summary").count() == (await catalog.text_content()).count("\n- ")
        await dev.look(page, "dm")

        await dev.stop()
        await dev.start()
        await page.sees("no question here since it last started", catalog)
        await page.sees("C0SUPPORT/refund-request/SKILL.md", files)

        await page.be(GUEST)
        await page.try_example("fail over")
        await page.sees("that turn had no skills to read", catalog)
        await page.sees("No skills here", files)


async def test_a_second_approver_and_a_private_channel_join_a_workspace_saved_without_them(dev):
    async with Sandbox(state_file=dev.data / "sandbox.jsonl") as earlier:
        await earlier.say("from before")
    await dev.start()
    async with open_page(dev.url) as page:
        await page.sees("from before")
        await page.be(MEMBER)
        await page.go(SECURITY)
        await page.try_example("has leaked")
        await page.sees("Revoke the key first")
        await dev.look(page, "private")
        await page.try_example("/skillbook edit")
        await page.fill("Description", "Contain a leaked API key.")
        await page.click("Propose")
        await page.sees("proposes to change leaked-key")

        await page.be(APPROVER2)
        await page.sees("You are not in that channel", page.notice)
        await page.sees_no("security", page.tab.locator("nav"))
        await page.go("dm")
        await page.say("an API key has leaked")
        await page.sees("- db-failover:", page.panel)
        await page.sees_no("leaked-key", page.panel)
        await page.go("home")
        await page.sees("No proposal waits for you")
        await page.be(APPROVER)
        await page.sees("leaked-key in #security")

        await page.be(MEMBER)
        await page.go(SUPPORT)
        await page.say("@skillbook save this", files={"vat.md": skill_text("vat", "Ask for the VAT number.").encode()})
        await page.sees("+Ask for the VAT number.")
        await page.be(APPROVER2)
        await page.click("Approve")
        await page.sees("Saved vat")


async def test_dev_takes_nothing_real_from_the_settings_and_refuses_a_foreign_host(dev):
    (dev.folder / "skillbook.toml").write_text('data_dir = "real"\n[slack]\napi_url = "http://127.0.0.1:1/api/"\n')
    await dev.start()
    async with aiohttp.ClientSession() as session:
        assert (await session.get(dev.url + "readyz")).status == 200
        assert (await session.get(dev.url, headers={"Host": "elsewhere.example"})).status == 403
    assert not (dev.folder / "real").exists()


async def test_an_example_that_was_deleted_stays_deleted(dev):
    await dev.start()
    await dev.stop()
    dev.path("disk-full").unlink()
    await dev.start()
    assert not dev.path("disk-full").exists()
    assert dev.path("deploy-check").exists()


@pytest.mark.skipif(not CORPUS.is_dir(), reason="needs the corpus in ../shared")
async def test_a_team_imports_real_skills_teaches_one_and_keeps_them_over_a_restart(dev, model):
    dev.use(model)
    await dev.start()
    argv = [SKILLBOOK, "skills", "import", *CORPUS.glob("*bregman*"), "--scope", SCOPE]
    environment = dev.environment | {"SKILLBOOK_DATA_DIR": str(dev.data)}
    await asyncio.to_thread(subprocess.run, argv, cwd=dev.folder, env=environment, check=True, capture_output=True)
    (crashloop,) = [path.name for path in (dev.data / "skills" / SCOPE).glob("*crashloop*")]

    async with open_page(dev.url) as page:
        await page.be(MEMBER)
        model.script(*quote_the_skill(crashloop))
        await page.say("@skillbook the checkout pod keeps restarting, CrashLoopBackOff")
        await page.sees(f"Read: {crashloop}")
        assert f"- {crashloop}:" in model.requests[0].system
        await dev.look(page, "answered")

        await page.be(APPROVER)
        write = calls("skill_write", name="rotate-tls", description="Rotate the certificate.", content="Run certbot.")
        patch = calls("skill_patch", name="rotate-tls", old_text="certbot.", new_text="certbot, then reload nginx.")
        model.script(write, says("Saved."), patch, says("Patched."))
        await page.say("@skillbook save: to rotate TLS, run certbot")
        await page.sees("Saved rotate-tls")
        await page.reply("and reload nginx afterwards")
        await page.sees("Updated rotate-tls")
        await dev.look(page, "saved-and-patched")

        await page.be(MEMBER)
        model.script(calls("skill_delete", name="rotate-tls"), says("That needs an approver."))
        await page.say("@skillbook delete rotate-tls")
        await page.sees("proposes to delete")

        await page.go(SUPPORT)
        model.script(calls("skill_read", name="rotate-tls"), lambda request: says(request.tool_results[0]))
        await page.say("@skillbook how do I rotate TLS?")
        await page.sees("There is no skill named rotate-tls")
        assert crashloop not in model.requests[-1].system

    await dev.stop()
    await dev.start()
    async with open_page(dev.url) as page:
        await page.sees("to rotate TLS, run certbot")
        model.script(*quote_the_skill("rotate-tls"))
        await page.say("@skillbook how do I rotate TLS?")
        await page.sees("Run certbot, then reload nginx.")
        await page.sees("Read: rotate-tls (revision 2")


@pytest.mark.parametrize("with_model", [True, False])
async def test_a_proposal_is_refused_approved_used_and_undone(dev, model, with_model):
    if with_model:
        dev.use(model)
    await dev.start()
    before = dev.path("disk-full").read_bytes()
    async with open_page(dev.url) as page:
        await page.be(MEMBER)
        if with_model:
            patch = calls("skill_patch", name="disk-full", old_text="500M", new_text="2G", reason="500M lost our logs")
            model.script(patch, says("I proposed keeping 2G."))
            await page.say("@skillbook in disk-full, keep 2G of journal")
        else:
            await page.try_example("/skillbook edit")
            await page.fill("Steps", before.decode().split("---\n\n", 1)[1].replace("500M", "2G"))
            await page.fill("Why", "500M lost our logs")
            await dev.look(page, "form")
            await page.click("Propose")
        await page.sees("+2. If it is the journal, shrink it: `sudo journalctl --vacuum-size=2G`")

        await page.be(MEMBER2)
        await page.click("Approve")
        await page.sees("you are not one")
        assert dev.path("disk-full").read_bytes() == before
        await dev.look(page, "refused")

        await page.be(APPROVER)
        await page.go("home")
        await page.sees("Waiting for you")
        await dev.look(page, "home")
        await page.go(SCOPE.rpartition("/")[2])
        first = "keep 2G of journal" if with_model else "proposes to change"
        await page.open_thread(first)
        await page.click("Approve")
        await page.sees("Updated disk-full")
        await dev.look(page, "approved")

        model.script(*quote_the_skill("disk-full"))
        await page.say("@skillbook the disk is full")
        await page.sees("--vacuum-size=2G", page.thread)
        await page.sees("Read: disk-full (revision 2", page.thread)

        await page.open_thread(first)
        await page.click("Undo")
        await page.sees("Restored disk-full")
        await dev.look(page, "undone")
    assert dev.path("disk-full").read_bytes() == before


async def test_an_upload_is_rejected_and_a_thread_is_saved(dev):
    await dev.start()
    async with open_page(dev.url) as page:
        await page.be(APPROVER)
        await page.go(SUPPORT)
        await page.say("@skillbook save this", files={"vat.md": skill_text("vat", "Ask for the VAT number.").encode()})
        await page.sees("+Ask for the VAT number.")
        await page.click("Reject")
        await page.fill("Reason", "Finance owns this")
        await dev.look(page, "reject")
        await page.click("Reject", page.modal)
        await page.sees("Finance owns this")

        await page.say("Invoices bounce when the postcode has a space; remove it and resend.")
        await page.use("Save as a skill", on="Invoices bounce", within=page.channel)
        await page.sees("the thread's own words", page.modal)
        await page.fill("Name", "invoices-bounce")
        await dev.look(page, "saved-thread")
        await page.click("Save")
        await page.open_thread("Invoices bounce")
        await page.sees("Saved invoices-bounce")
        await page.say("/skillbook list")
        await page.sees("3 skills here")
    assert list((dev.data / "skills" / "channel" / TEAM / SUPPORT).glob("invoices-bounce*"))


async def test_wrong_leads_to_a_fix_and_a_gap_to_a_runbook(dev):
    await dev.start()
    async with open_page(dev.url) as page:
        await page.say("@skillbook the disk is almost full")
        await page.click("Wrong")
        await page.fill("What was wrong?", "The journal is on its own volume now")
        await dev.look(page, "wrong")
        await page.click("Send")
        await page.sees("I told the approvers")
        await page.say("@skillbook $disk-full once more")
        await page.sees("disk-full is flagged", page.thread)
        await dev.look(page, "flagged")
        for text in ("how do I rotate the kafka certificates?", "steps for kafka certificate rotation"):
            await page.say(f"@skillbook {text}")
            await page.sees("lookup mode", page.thread)

        await page.be(APPROVER)
        await page.go("home")
        await page.sees("Worth doing")
        await dev.look(page, "home")
        await page.go("dm")
        await page.sees("The journal is on its own volume now")
        await dev.look(page, "flag-card")
        await page.click("Edit")
        await page.fill("Steps", "1. Prune old images.")
        await dev.look(page, "edit")
        await page.click("Save")
        await page.sees("Fixed")
        await page.go(ONCALL)
        await page.say("@skillbook $disk-full again")
        await page.sees("Prune old images", page.thread)
        await page.sees_no("is flagged", page.thread)

        await page.say("/skillbook health")
        await page.sees("was asked 2 times")
        await page.sees("1 thing to do")
        await dev.look(page, "health")
        await page.click("Write it")
        await page.fill("Steps", "1. Run the rotation job.")
        await dev.look(page, "write-it")
        await page.click("Save")
        await page.sees("Saved ", page.channel)
        await page.say("/skillbook health")
        await page.sees("Nothing needs doing here")


async def test_a_restart_waits_for_an_approver_over_a_restart_of_the_bot_and_runs_once(dev, model):
    def failures(request):
        return next(line for line in request.tool_results[-1].splitlines() if "FAIL" in line)

    model.script(
        calls("skill_read", name="deploy-check"),
        calls("health_check"),
        lambda request: says(f"One service fails: {failures(request)}") + calls("restart_service", service="worker"),
        calls("health_check"),
        lambda request: says("All healthy." if "FAIL" not in request.tool_results[-1] else "Still failing."),
    )
    dev.use(model)
    await dev.start()
    async with open_page(dev.url) as page:
        await page.be(MEMBER)
        await page.try_example("is the deploy healthy")
        await page.sees("One service fails: worker")
        await page.sees("asks to run")
        await dev.look(page, "waits")
    assert not (dev.data / "restarts.txt").exists()

    await dev.stop()
    await dev.start()
    async with open_page(dev.url) as page:
        await page.be(APPROVER)
        await page.open_thread("is the deploy healthy")
        await page.click("Approve")
        await page.sees("All healthy.")
        await dev.look(page, "ran")
    assert (dev.data / "restarts.txt").read_text() == "worker\n"
