import pytest

from tests.support.coding_machine import coding_machine


def pytest_itemcollected(item):
    if "machine" in item.fixturenames:
        item.add_marker("slow")


@pytest.fixture
def machine(tmp_path):
    """With the real CLIs."""
    with coding_machine(tmp_path) as made:
        yield made


@pytest.fixture
def bare(tmp_path):
    """With no CLI installed."""
    with coding_machine(tmp_path, clis=False) as made:
        yield made
