import os
import re
import uuid

import pytest

from testing import patience

IN_CI = os.environ.get("CI") == "true"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    patience.lengthen(monkeypatch.setattr)
    monkeypatch.delenv("CI", raising=False)


@pytest.fixture
def impatient(patient, monkeypatch):
    patience.shorten(monkeypatch.setattr)


@pytest.fixture
def postgres():
    """The URL of an empty PostgreSQL database."""
    server = os.environ.get("STRIPELINT_TEST_POSTGRES")
    if not server:
        reason = "needs PostgreSQL: run the tests as `.ci/postgres make test`"
        (pytest.fail if IN_CI else pytest.skip)(reason)
    import psycopg

    name = f"stripelint_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as db:
        db.execute(f"CREATE DATABASE {name}")
        yield re.sub(r"/[^/?]*(\?|$)", rf"/{name}\1", server, count=1)
        db.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def wallet(tmp_path):
    from testing.wallet import Wallet

    return Wallet(tmp_path)
