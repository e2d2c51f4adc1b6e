import os

import pytest

from app.model.model import Model
from tests.support.clouds import NAMES, running_cloud


@pytest.fixture
async def cloud(tmp_path, monkeypatch):
    monkeypatch.setattr("app.model.model.RETRY_PAUSES_S", (0.01, 0.01, 0.01))
    async with running_cloud(tmp_path) as server:
        yield server


@pytest.fixture
async def cloud_model(cloud):
    """Makes a model from a provider or a whole name, and from these variables or else the provider's commonest."""
    made = []

    def make(name, variables=None, timeout_s=20):
        os.environ.update(cloud.credentials(name.partition(":")[0]) if variables is None else variables)
        made.append(Model(NAMES.get(name, name), base_url=None, timeout_s=timeout_s))
        return made[-1]

    yield make
    for model in made:
        await model.close()
