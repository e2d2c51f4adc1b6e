import re

from tests.support.laptop import TOKEN, Laptop, ScriptedServer, skill


async def test_an_mcp_client_pages_searches_and_is_told_what_is_missing_or_old(tmp_path):
    with ScriptedServer() as server:
        server.skills = {f"s{number:02}": skill(f"s{number:02}", "Free the disk.") for number in range(60)} | {
            "drain": skill("drain", "Cordon the kubernetes node.", "allowed-tools: Bash\n"),
            "manual": skill("manual", "Cordon it by hand.", "disable-model-invocation: true\n"),
            "status": skill("status", "!`touch ran`"),
        }
        laptop = Laptop(tmp_path / "home")
        laptop.env |= {"SKILLBOOK_URL": server.url, "SKILLBOOK_TOKEN": TOKEN}
        async with laptop.mcp() as call:

            async def listed(**arguments):
                return re.findall(r"^- (\S+):", await call("skill_list", **arguments), re.M)

            assert await listed() + await listed(page=2) == ["drain", *(f"s{number:02}" for number in range(60))]
            assert await listed(query=None, page=None) == await listed(page=0) == await listed()
            assert "from 1 to 2" in await call("skill_list", page=3, fails=True)
            assert await listed(query="cordoning") == ["drain"]
            matches = await listed(query="disk") + await listed(query="disk", page=2)
            assert sorted(matches) == [f"s{number:02}" for number in range(60)]
            assert "no skill that matches" in await call("skill_list", query="zebra")
            assert await call("skill_read", name="drain") == skill("drain", "Cordon the kubernetes node.")
            assert "by hand" in await call("skill_read", name="manual")
            assert "nearest names are: drain" in await call("skill_read", name="../drain", fails=True)
            assert "would run a command" in await call("skill_read", name="status", fails=True)

            server.skills["s01"] = skill("s01", "Feed the zebra.")
            assert await listed(query="zebra") == ["s01"]

            skills, server.skills = server.skills, {}
            assert "no skill that matches" in await call("skill_list", query="zebra")
            server.skills = skills
            assert await listed(query="zebra") == ["s01"]

            server.answer = (503, {}, b"")
            assert re.search("This is the copy from .*Cordon", await call("skill_read", name="drain"), re.S)
            server.answer = (401, {}, b"")
            assert "revoked" in await call("skill_read", name="drain", fails=True)
