from unicodedata import normalize

import pytest

from skills_store.format.document import parse
from skills_store.search.duplicates import copies_in, sketch_of

TEMPLATE = """# {title}

The {thing} has been unavailable for five minutes, and requests to it are failing.

1. List the pods with `kubectl get pods -n prod`, and describe the one that is not ready.
2. Read the logs of the {thing}, and look for errors at its start.
3. Check whether its node has run out of memory or disk.
4. Restart the deployment, and tell the channel what you found.
"""


def copies(**texts):
    return list(copies_in({name: sketch_of(name, parse(text)) for name, text in texts.items()}))


def runbook(title, thing="service"):
    return TEMPLATE.format(title=title, thing=thing)


@pytest.mark.parametrize("title", ["CartApiDown", "CartApiDown (copy)", "CartApiDownV2", "No carts on OpenShift"])
def test_a_copy_is_found_under_any_title_with_a_step_changed_and_its_lines_rewrapped(title):
    copy = runbook(title).replace("Restart the deployment", "Delete the namespace").replace(", and", ",\nand")

    assert copies(first=runbook("CartApiDown"), second=copy) == [("second", "first")]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (runbook("CartApiDown"), runbook("SearchApiDown")),
        (runbook("DiskFull"), runbook("DiskFullCritical")),
        (runbook("Shard1Down"), runbook("Shard2Down")),
        (runbook("Redis is down", "redis"), runbook("Kafka is down", "kafka")),
        ("Page the owner.", "Page the owner."),
    ],
)
def test_one_template_for_different_alerts_is_no_copy(one, other):
    assert not copies(first=one, second=other)


def test_a_copy_is_found_however_its_accents_and_spaces_were_saved():
    text = "Redémarrez le nœud défaillant, vérifiez l'état général, et prévenez l'équipe réseau."

    assert copies(first=text, second=normalize("NFD", text).replace(" ", "\xa0"))


def test_a_copy_is_found_among_hundreds_of_one_template():
    many = {f"s{n}": runbook(f"Service{n}Down") for n in range(300)}

    assert copies(**many, copy=runbook("Service250Down") + "5. Go home.\n") == [("copy", "s250")]
