import pytest

from tests.support.setups import second_team


@pytest.fixture
def room(bot):
    return second_team(bot)
