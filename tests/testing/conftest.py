import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from outside import missing

from testing import patience


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    patience.lengthen(monkeypatch.setattr)
    monkeypatch.delenv("CI", raising=False)


@pytest.fixture
def impatient(patient, monkeypatch):
    patience.shorten(monkeypatch.setattr)


def server_url(name, variable):
    if variable not in os.environ:
        missing(f"{name} is not running: run the tests as `.ci/servers make test`.")
    return os.environ[variable]


@pytest.fixture
def redis_url():
    """That of a server which other tests use too."""
    return server_url("Redis", "STRIPELINT_TEST_REDIS")


@pytest.fixture
def mongodb_url():
    """That of a server which other tests use too."""
    return server_url("MongoDB", "STRIPELINT_TEST_MONGODB")


@pytest.fixture
def new_postgres():
    """Returns a function that makes an empty PostgreSQL database, and gives its URL."""
    server, names = server_url("PostgreSQL", "STRIPELINT_TEST_POSTGRES"), []
    import psycopg

    def create():
        names.append(f"stripelint_{uuid.uuid4().hex}")
        db.execute(f"CREATE DATABASE {names[-1]}")
        return re.sub(r"/[^/?]*(\?|$)", rf"/{names[-1]}\1", server, count=1)

    with psycopg.connect(server, autocommit=True) as db:
        yield create
        for name in names:
            db.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres(new_postgres):
    return new_postgres()


@pytest.fixture
def wallet(tmp_path):
    from testing.wallet import Wallet

    return Wallet(tmp_path)


@pytest.fixture(scope="session")
def python_with(tmp_path_factory):
    """Returns a function that runs Python with some packages ahead of those that are installed."""

    def run(packages, *arguments, **environment):
        folder = tmp_path_factory.mktemp("packages")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([*pip, "--target", folder, *packages], check=True)
        environment["PYTHONPATH"] = os.pathsep.join(map(str, (folder, Path(__file__).parents[1])))
        done = subprocess.run(
            [sys.executable, *arguments],
            env=os.environ | environment,
            cwd=tmp_path_factory.mktemp("run"),
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
