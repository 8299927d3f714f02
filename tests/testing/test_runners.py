"""The kit under pytest-asyncio, anyio and Django's own runner, and with dj-stripe."""

import os
import subprocess
import sys

import pytest

from testing.isolation import isolated, run_pytest

pytestmark = pytest.mark.slow

ON_THE_LOOP = """
import asyncio, os
import asyncpg, pytest, pytest_asyncio
from stripelint.testing import Adversary, Harness, Story

@pytest.fixture
def anyio_backend():
    return "asyncio"

@{fixture}
async def pool():
    async with asyncpg.create_pool(os.environ["URL"], min_size=2, max_size=2) as pool:
        await pool.execute("CREATE TABLE IF NOT EXISTS wallet AS SELECT 0 AS balance")
        yield pool

@pytest.mark.{mark}
@pytest.mark.parametrize("lock", ["FOR UPDATE", ""])
async def test_it(pool, lock):
    async def deliver(body, headers):
        async with pool.acquire() as db, db.transaction():
            if not await db.fetchval(f"SELECT balance FROM wallet {{lock}}"):
                await db.execute("UPDATE wallet SET balance = balance + 1")
        return 200

    harness = Harness(
        deliver, secret="whsec_test", events=["charge.succeeded"],
        reset=lambda: pool.execute("UPDATE wallet SET balance = 0"),
        observe=lambda: pool.fetchval("SELECT balance FROM wallet"),
    )
    await harness.check_async(Story.card_checkout(), Adversary.CONCURRENT, expect=1)
"""

DJANGO_TESTS = """
from boxoffice.models import Order, Ticket
from django.test import TestCase, TransactionTestCase
from stripelint.testing import Harness, Story

class Payment:
    def test_payment(self):
        harness = Harness(
            self.client, "/webhook/", secret="whsec_test",
            reset=Order.objects.all().delete, observe=Ticket.objects.count,
        )
        story = Story.card_checkout(lambda: self.client.post("/buy/", {"seat": "A1"}))
        harness.check(story, expect=1)

class Committed(Payment, TransactionTestCase): pass
class InATransaction(Payment, TestCase): pass
"""


@pytest.mark.parametrize(
    ("plugin", "fixture", "mark"),
    [
        ("pytest_asyncio.plugin", "pytest_asyncio.fixture", "asyncio"),
        ("anyio.pytest_plugin", "pytest.fixture", "anyio"),
    ],
)
def test_a_check_on_the_loop_of_the_fixtures(plugin, fixture, mark, postgres, tmp_path):
    (tmp_path / "test_it.py").write_text(ON_THE_LOOP.format(fixture=fixture, mark=mark))
    locked, unlocked = isolated(run_pytest, f"-p{plugin}", cwd=tmp_path, URL=postgres)
    assert locked == ("passed", "")
    assert "held before UPDATE wallet" in unlocked[1]


def test_djangos_runner(tmp_path, request):
    (tmp_path / "test_shop.py").write_text(DJANGO_TESTS)
    environment = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    environment["PYTHONPATH"] = str(request.config.rootpath / "examples/django_app")
    command = [sys.executable, "-m", "django", "test", "--settings=tests.settings", "-v2"]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )
    assert done.stderr.rstrip().count("OK (skipped=1)") == 1, done.stderr
    assert "CONCURRENT not run: the test runs inside a transaction" in done.stderr


@pytest.mark.installs
def test_djstripe(python_with):
    assert "FORGED passed" in python_with(["dj-stripe==2.11.*"], "-m", "testing.djstripe_shop")
