import pytest

from tests.support.search import indexed, model_folder

DISK = """\
Take your time.

1. Run `df -h` to see which volume is affected.
2. Vacuum the journal with `journalctl --vacuum-size=500M`.
3. Prune old images with `docker image prune`.

## If it is over 90%

Grow the volume with `lvextend`, and page the storage team."""
SKILLS = {
    "disk-full": (DISK, "Free space when a server's disk is almost full."),
    "promote-standby": (
        "Promote the standby with `patronictl failover`.",
        "Promote the PostgreSQL standby when the primary database is unreachable.",
    ),
    "renew-certificate": ("Run `certbot renew`, then reload nginx.", "Renew a TLS certificate that has expired."),
    "refund": ("Open the payment in Stripe and press Refund.", "Refund a customer who was charged by mistake."),
    "restart-web": ("Run `systemctl restart web`.", "Restart the web service."),
    "restart-worker": ("Run `systemctl restart worker`.", "Restart the worker service."),
}


@pytest.fixture
def stocked(bot):
    for name, (body, description) in SKILLS.items():
        bot.put(name, body, description)
    return bot


@pytest.fixture
def by_meaning():
    return {"search": {"model": str(model_folder())}}


@pytest.fixture(params=["words", "meaning"])
async def lookup(request, stocked):
    search = request.getfixturevalue("by_meaning") if request.param == "meaning" else {}
    await stocked.start({"model": None, **search})
    if search:
        await indexed(stocked)
    return stocked
