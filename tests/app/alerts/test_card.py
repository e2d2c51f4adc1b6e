import pytest

from app.alerts.card import first_steps


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("Stay calm.\n\n1. One.\n1. Two.\n1. Three.\n1. Four.", "1. One.\n\n2. Two.\n\n3. Three.\n\n…"),
        ("# A\n## Meaning\nIt is bad.\n## Diagnosis\nLook at it.", "**Diagnosis**\nLook at it."),
        ("## Causes\n1. Load.\n## Mitigation\nScale up.", "**Mitigation**\nScale up."),
        (
            "## Checks\n1. Look.\n## Last resort actions\n1. Drop it.",
            "1. Look.\n\n**Last resort actions**\n1. Drop it.",
        ),
        (
            "1. Page.\n2. Stop.\n3. Fail over.\n## After the fix\n1. Delete.",
            "1. Page.\n\n2. Stop.\n\n3. Fail over.\n\n…",
        ),
        ("# DNS resolution fails\nIt is bad.\n## Diagnosis\n1. Dig.", "**Diagnosis**\n1. Dig."),
        ("What it is for.\n\nCall the vendor.", "Call the vendor."),
        ("## Step 1: Look\nAt the log.", "**Step 1: Look**\nAt the log."),
        (f"1. Run:\n```\nls\nrm -r /srv/{'x' * 700}\n```", "1. Run:\n```\nls\n```\n\n…"),
        ("", ""),
    ],
)
def test_the_first_steps_are_short_and_never_half_a_command(body, shown):
    assert first_steps(body, "What it is for.", 3) == shown
