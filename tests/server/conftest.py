import pytest

from cli.support import enter_project


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    return enter_project(tmp_path, monkeypatch)
