import pytest

from app.alerts.steps import first_steps
from skills_store.markdown.reading import read

SAID = "What it is for."
WRAPPED = "Look at the dashboard of the service that is alerting you,"
COMMAND = "kubectl -n shop rollout restart deployment orders and billing"


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("1. One.\n1. Two.\n1. Three.\n1. Four.", "1. One.\n\n2. Two.\n\n3. Three.\n\n…"),
        ("Never on the primary.\n\n1. Stop it.", "Never on the primary.\n\n1. Stop it."),
        (f"# A\n## Meaning\n{SAID}\n## Diagnosis\nLook at it.", "**Diagnosis**\nLook at it."),
        (
            "# A\n## Sinn\nSchlecht.\n## Folgen\n- Viele.\n## Diagnose\nSchau.\n## Abhilfe\n1. Starte.",
            "**Diagnose**\nSchau.\n\n**Abhilfe**\n1. Starte.",
        ),
        ("# A\n## Meaning\nBad.\n## Impact\nWorse.\n## Diagnosis\n## Mitigation\nWait.", "**Mitigation**\nWait."),
        ("# A\n## Meaning\nBad.\n## Impact\nWorse.\n## Diagnosis\nRun `df`.", "**Diagnosis**\nRun `df`."),
        ("# A\n## Signs\nWhat it is for.\n## Impact\nWorse.\n## Steps\n- Wait.", "**Steps**\n- Wait."),
        ("# A\n## Impact\nBad.\n## Page\nSee the label.\n## Ticket\nSee the label.\n## Do\n1. Go.", "**Do**\n1. Go."),
        (
            "## Checks\n1. Look.\n## Last resort\n1. Drop it.",
            "**Checks**\n1. Look.\n\n**Last resort**\n1. Drop it.",
        ),
        ("1. Page.\n2. Stop.\n## After the fix\n1. Delete.", "1. Page.\n\n2. Stop."),
        ("# DNS resolution fails\nIt is bad.\n## Diagnosis\n1. Dig.", "**Diagnosis**\n1. Dig."),
        (f"{SAID}\n\nCall the vendor.", "Call the vendor."),
        ("## Step 1: Look\nAt the log.", "**Step 1: Look**\n\nAt the log."),
        (f"1. Run:\n```\nls\nrm -r /srv/{'x' * 700}\n```", "1. Run:\n```\nls\n```\n\n…"),
        ("<!-- Retired, this lost data:\n1. Run walctl wipe.\n-->\n1. Page.", "1. Page."),
        ("1. [One](a.md)\n2. [Two](b.md)\n\nCall the vendor.", "Call the vendor."),
        ("- [One](a.md)\n- [Two](b.md)", ""),
        ("See [the other page](a.md)", "See [the other page](a.md)"),
        (f"1. {WRAPPED}\n   and wait.", f"1. {WRAPPED} and wait."),
        (f"{COMMAND}\n{COMMAND}", f"{COMMAND}\n{COMMAND}"),
        (f"1. Stop it. {'Then wait a while ' * 40}", "1. Stop it.\n\n…"),
        ("", ""),
        ("Either wait.\n\nIt may pass.\n\nOr:\n\n1. Go.", "Either wait.\n\nIt may pass.\n\nOr:\n\n1. Go."),
        (f"{'It is old. ' * 50}\n\n> Never at night.\n\nThen:\n\n1. Go.", "…\n\n> Never at night.\n\nThen:\n\n1. Go."),
        (
            "## About\nBad.\n## Look\n- Run `df` and `du`.\n## Cure\nPrune.\n## Then\nPage us.",
            "**Look**\n- Run `df` and `du`.\n\n**Cure**\nPrune.\n\n**Then**\nPage us.",
        ),
    ],
)
def test_the_first_steps_are_short_and_never_half_a_command(body, shown):
    outline = read(body)
    assert first_steps(outline, outline.opening, 3, SAID) == shown


def test_a_sections_steps_say_what_it_is_about_and_end_with_it():
    outline = read("# Db\n## Lag\n### Signs\nIt is behind.\n### Cure\n1. Wait.\n## Load\n1. Scale up.")
    assert first_steps(outline, outline.find("lag"), 3) == "**Signs**\nIt is behind.\n\n**Cure**\n1. Wait."


def test_a_long_step_whose_lines_stay_apart_ends_at_a_sentence():
    lines = ["1. It heals by itself (https://example.com/a?b=c). The", *["   alert fires later, if at all,"] * 40]
    outline = read("\n".join(lines))

    assert first_steps(outline, outline.opening, 3) == "1. It heals by itself (https://example.com/a?b=c).\n\n…"
