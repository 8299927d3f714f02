"""`Tables`, which resets and observes a database."""

from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock
from uuid import uuid4

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import create_async_engine

from stripelint.testing import Adversary, Tables
from stripelint.testing.tables import snapshot
from stripelint.testing.tables.steady import steady
from testing.wallet import PAYMENT, credit_once, passed

SCHEMA = """
CREATE TABLE plans (id {serial} PRIMARY KEY, name TEXT);
CREATE TABLE users (id INTEGER PRIMARY KEY, plan_id INTEGER REFERENCES plans (id), token TEXT);
CREATE TABLE notes (note TEXT);
INSERT INTO plans (name) VALUES ('free');
INSERT INTO users VALUES (1, 1, 'a'), (2, 1, 'b');
INSERT INTO notes VALUES ('x'), ('x')"""
CHANGES = """
INSERT INTO plans (name) VALUES ('pro');
UPDATE users SET plan_id = (SELECT max(id) FROM plans) WHERE id = 1;
DELETE FROM users WHERE id = 2;
INSERT INTO notes VALUES ('y')"""


@pytest.fixture(params=["sqlite", "postgresql"])
def engine(request, tmp_path):
    if request.param == "sqlite":
        engine = sa.create_engine(f"sqlite:///{tmp_path}/db")
    else:
        engine = sa.create_engine(request.getfixturevalue("postgres").replace(":", "+psycopg:", 1))
    execute(engine, SCHEMA.format(serial="INTEGER" if request.param == "sqlite" else "serial"))
    yield engine
    engine.dispose()


def execute(engine, script):
    with engine.begin() as db:
        for statement in script.split(";"):
            db.exec_driver_sql(statement)


def test_every_table_is_put_back_and_new_ids_look_alike(engine):
    with Tables(engine=engine) as everything:
        start = everything.observe()
        with Tables("users", engine=engine, leave_out=["token"]) as tables:
            for _ in range(2):
                tables.reset()
                assert everything.observe() == start
                execute(engine, CHANGES)
                assert tables.observe() == {"users": [{"id": 1, "plan_id": "new"}]}
        assert everything.observe() == start


def test_what_is_not_a_test_database_is_left_alone(engine, monkeypatch):
    with pytest.raises(ValueError, match=r"no table user\. The database has: .*'users'"):
        Tables("user", engine=engine).__enter__()
    monkeypatch.setattr(snapshot, "MOST_ROWS", 4)
    tables = Tables(engine=engine)
    with pytest.raises(ValueError, match="not taken for a test database"):
        tables.__enter__()
    with pytest.raises(RuntimeError, match="with Tables"):
        tables.reset()


@pytest.mark.parametrize("is_async", [False, True])
def test_in_a_check(is_async, wallet):
    wallet.reset()
    engine = f"sqlite:///{wallet.path}"
    if is_async:
        engine = create_async_engine(f"sqlite+aiosqlite:///{wallet.path}", poolclass=sa.NullPool)
    with Tables("wallet", engine=engine) as tables:
        harness = wallet.harness(credit_once, reset=None, observe=None, tables=tables)
        expect = {"wallet": [{"balance": 10, "status": None, "at": 0}]}
        passed(harness, PAYMENT, Adversary.DUPLICATED, Adversary.FAILED_WRITE, expect=expect)
    assert wallet.observe()["balance"] == 0


def test_times_and_random_ids_are_made_steady():
    now = datetime(2030, 1, 1, 9, tzinfo=UTC)
    later = now + timedelta(days=30, minutes=3)
    values = [now + timedelta(hours=71), later, later.date(), str(later), later.timestamp()]
    values += [uuid4(), {"key": uuid4().hex}, 1000, "2030", True]
    expected = ["now", *["+30 days"] * 4, "new", {"key": "new"}, 1000, "2030", True]
    assert steady(values, now.timestamp()) == expected
    assert steady(now + timedelta(days=1000, seconds=2), now.timestamp()) == "+1000 days"


@pytest.mark.parametrize(
    ("host", "name", "is_taken"),
    [
        ("db.invalid", "shop", False),
        ("db.invalid", "shop_test", True),
        *((host, "shop", True) for host in ("", "db", "127.0.0.1", "/run/postgresql")),
    ],
)
def test_a_database_on_another_host_must_be_named_for_tests(host, name, is_taken, wallet):
    wallet.reset()
    tables = Tables(engine=f"sqlite:///{wallet.path}")
    tables._database.host, tables._database.name = host, name
    with (
        nullcontext() if is_taken else pytest.raises(ValueError, match=f"{name} on {host}"),
        tables,
    ):
        assert tables.observe()["seen"] == []


@pytest.mark.parametrize("sent", [[], Mock()], ids=["list", "mock"])
def test_made_up_codes_are_hidden_and_messages_are_counted(sent, tmp_path):
    engine = sa.create_engine(f"sqlite:///{tmp_path}/db", poolclass=sa.NullPool)
    with engine.begin() as db:
        db.exec_driver_sql("CREATE TABLE sales (code TEXT UNIQUE, intent TEXT UNIQUE, note TEXT)")
    with Tables(engine=engine, sent=sent) as tables:
        with engine.begin() as db:
            db.exec_driver_sql("INSERT INTO sales VALUES ('S-4F2A', 'pi_story0001', 'S-4F2A')")
        (sent.append if isinstance(sent, list) else sent)("a receipt")
        row = {"code": "new", "intent": "pi_story0001", "note": "S-4F2A"}
        assert tables.observe() == {"sales": [row], "sent": 1}
        tables.reset()
        assert tables.observe() == {"sales": [], "sent": 0}
