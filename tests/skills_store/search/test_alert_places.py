import pytest

from skills_store.search.alerts import firing_in


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Production | QueueBacklogGrowing", "QueueBacklogGrowing"),
        ("prod_eu: QueueBacklogGrowing (shop)", "QueueBacklogGrowing"),
        ("(prod) QueueBacklogGrowing", "QueueBacklogGrowing"),
        ("EU-West-1: DiskFull (shop)", "DiskFull"),
        ("DiskFull - OrderQueueWorker", "DiskFull"),
    ],
)
def test_a_place_before_the_name_is_not_the_name(title, name):
    assert [each.name for each in firing_in(f"[FIRING:1] {title}")] == [name]
