import os
from unittest import mock

import pytest

from app.settings import SettingsError, load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(toml=None, dotenv=None, **variables):
        for name, text in (("skillbook.toml", toml), (".env", dotenv)):
            if text is not None:
                (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        os.environ.update(variables)
        return load_settings(None)

    with mock.patch.dict(os.environ, {"HOME": str(tmp_path)}, clear=True):  # any other variable may look secret
        yield load


@pytest.fixture
def refusal(load):
    def refusal(*args, **variables):
        with pytest.raises(SettingsError) as raised:
            load(*args, **variables)
        return str(raised.value)

    return refusal
