"""Each handler is linted, and also run against the real library. The two must agree.

A handler's call to Stripe is where its first delivery fails or, for `overtaken`, where a second
one runs from start to end.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest
from harness import run

STRIPE = "stripe.Charge.retrieve(event.id)"
SCHEMA = """
CREATE TABLE seen (id text PRIMARY KEY, at integer);
CREATE TABLE wallets (id integer PRIMARY KEY, balance integer);
"""
VIEW = """
import flask, os, stripe
app = flask.Flask(__name__)
@app.post("/hook")
def hook():
    signature = flask.request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(flask.request.data, signature, os.environ["SECRET"])
    return {}(event) or ""
"""


@pytest.fixture
def agree(tmp_path):
    def check(module, cases, url="", name="handle"):
        sources = [
            f"def {name}(event):\n" + indent(dedent(body).replace("$STRIPE", STRIPE), "    ")
            for _, body in cases
        ]
        done = subprocess.run(
            [sys.executable, Path(__file__).with_name("deliveries.py")],
            input=json.dumps([dedent(module), [(name, each) for each in sources]]),
            env={**os.environ, "URL": url or str(tmp_path / "db"), "SCHEMA": SCHEMA},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        for (code, _), source, happened in zip(
            cases, sources, json.loads(done.stdout), strict=True
        ):
            files = {
                "app.py": f"{dedent(module)}\n{source}\n{VIEW.format(name)}",
                "schema.sql": SCHEMA,
            }
            said = [each.code for each in run(tmp_path / "project", files).findings]
            assert said == happened == code.split(), source

    return check


DRIVER = """
    import os, {driver}
    from contextlib import closing
    URL = os.environ["URL"]
    CLAIM = "INSERT INTO seen (id) VALUES ({mark}) ON CONFLICT DO NOTHING"
    UPSERT = "INSERT INTO seen (id) VALUES ({mark}) ON CONFLICT (id) DO UPDATE SET at = 1"
    CREDIT = "UPDATE wallets SET balance = balance + 1"
    def reset():
        script = "DROP TABLE IF EXISTS seen; DROP TABLE IF EXISTS wallets;" + os.environ["SCHEMA"]
        with {driver}.connect(URL) as db:
            for statement in (script + "INSERT INTO wallets VALUES (1, 0)").split(";"):
                db.execute(statement)
    def balance():
        with {driver}.connect(URL) as db:
            return db.execute("SELECT balance FROM wallets").fetchone()[0]
"""


def sql(opening, guard="db.execute(CLAIM, [event.id]).rowcount", first="pass"):
    return f"""
        with {opening}:
            {first}
            if {guard}:
                $STRIPE
                db.execute(CREDIT)
    """


def test_sqlite(agree):
    plain, autocommit = (
        "sqlite3.connect(URL) as db",
        "sqlite3.connect(URL, isolation_level=None) as db",
    )
    cases = [
        ("", sql(plain)),
        ("PAY301", sql(plain, "db.execute(CLAIM, [event.id])")),
        ("PAY301", sql(plain, "db.execute(UPSERT, [event.id]).rowcount")),
        ("PAY304", sql(autocommit)),
        ("PAY304", sql(plain, first="db.isolation_level = None")),
        ("", sql(autocommit, first='db.execute("BEGIN")')),
    ]
    agree(DRIVER.format(driver="sqlite3", mark="?"), cases)


def test_psycopg(agree, postgres):
    plain, autocommit = "psycopg.connect(URL) as db", "psycopg.connect(URL, autocommit=True) as db"
    cases = [
        ("", sql(plain)),
        ("PAY301", sql(plain, "db.execute(CLAIM, [event.id])")),
        ("PAY301", sql(plain, "db.execute(UPSERT, [event.id]).rowcount")),
        ("PAY304", sql(autocommit)),
        ("PAY304", sql(plain, first="db.autocommit = True")),
        ("", sql(f"{autocommit}, db.transaction()")),
    ]
    agree(DRIVER.format(driver="psycopg", mark="%s"), cases, postgres)


ALCHEMY = """
    import os
    from sqlalchemy import Column, Integer, String, create_engine, update
    from sqlalchemy.dialects.sqlite import insert
    from sqlalchemy.orm import declarative_base, sessionmaker
    engine = create_engine("sqlite:///" + os.environ["URL"])
    Base, Session = declarative_base(), sessionmaker(engine)
    class Seen(Base):
        __tablename__ = "seen"
        id = Column(String, primary_key=True)
    class Wallet(Base):
        __tablename__ = "wallets"
        id = Column(Integer, primary_key=True)
        balance = Column(Integer)
        status = Column(String)
    CREDIT = update(Wallet).values(balance=Wallet.balance + 1)
    def claim(event):
        return insert(Seen).values(id=event.id).on_conflict_do_nothing()
    def reset():
        Base.metadata.drop_all(engine)
        Base.metadata.create_all(engine)
        with Session.begin() as db:
            db.add(Wallet(id=1, balance=0))
    def balance():
        with Session() as db:
            return db.get(Wallet, 1).balance
"""


def refusing(opening, guard, credit, then='return "", 503'):
    return f"""
        with {opening}:
            if {guard}:
                try:
                    $STRIPE
                except Exception:
                    {then}
                {credit}
    """


def test_sqlalchemy(agree):
    session, claimed = "Session.begin() as db", "db.execute(claim(event)).rowcount"
    autocommit = 'engine.execution_options(isolation_level="AUTOCOMMIT").begin() as db'
    credit = "db.execute(CREDIT)"
    cases = [
        ("", refusing(session, claimed, credit, "raise")),
        ("PAY304", refusing(session, claimed, credit)),
        ("", refusing(session, claimed, credit, 'db.rollback(); return "", 503')),
        ("PAY304", refusing(autocommit, claimed, credit, "raise")),
        ("PAY301", refusing(session, "db.execute(claim(event))", credit, "raise")),
    ]
    agree(ALCHEMY, cases)


def test_rows_that_sqlalchemy_has_loaded(agree):
    def locking(statement):
        return f"""
            with Session.begin() as db:
                wallet = db.get(Wallet, 1)
                $STRIPE
                {statement}
                if wallet.status != "paid":
                    wallet.status = "paid"
                    db.execute(CREDIT)
        """

    query = "wallet = db.query(Wallet).filter_by(id=wallet.id).with_for_update()"
    cases = [
        ("PAY302", locking(f"{query}.one()")),
        ("PAY302", locking("wallet = db.get(Wallet, wallet.id, with_for_update=True)")),
        ("", locking(f"{query}.populate_existing().one()")),
        ("", locking("db.refresh(wallet, with_for_update=True)")),
        ("", locking(f"db.expire_all(); {query}.one()")),
    ]
    agree(ALCHEMY, cases, name="overtaken")


DJANGO = """
    import django
    from django.conf import settings
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    settings.configure(DATABASES={"default": database})
    django.setup()
    from django.db import IntegrityError, connection, models, transaction
    from django.db.models import F
    class Row(models.Model):
        class Meta:
            abstract, app_label = True, "app"
    class Seen(Row):
        event_id = models.TextField(primary_key=True)
    class Drawn(Row):
        event_id = models.TextField(primary_key=True, default=str)
    class Wallet(Row):
        balance = models.IntegerField(default=0)
    with connection.schema_editor() as editor:
        for model in (Seen, Drawn, Wallet):
            editor.create_model(model)
    def credit():
        Wallet.objects.update(balance=F("balance") + 1)
    def reset():
        for model in (Seen, Drawn, Wallet):
            model.objects.all().delete()
        Wallet.objects.create()
    def balance():
        return Wallet.objects.get().balance
"""


def test_django(agree):
    def saving(statement):
        return f"""
            try:
                with transaction.atomic():
                    {statement}
                    credit()
            except IntegrityError:
                pass
        """

    block, created = "transaction.atomic()", "Seen.objects.get_or_create(event_id=event.id)[1]"
    bulk = "Seen.objects.bulk_create([Seen(event_id=event.id)], ignore_conflicts=True)"
    deferring = f"""
        with {block}:
            if {created}:
                transaction.on_commit(lambda: ($STRIPE, credit()))
    """
    cases = [
        ("", refusing(block, created, "credit()", "raise")),
        ("PAY304", refusing(block, created, "credit()")),
        (
            "",
            refusing(block, created, "credit()", 'transaction.set_rollback(True); return "", 503'),
        ),
        ("PAY301", refusing(block, bulk, "credit()", "raise")),
        ("PAY301", saving("Seen(event_id=event.id).save()")),
        ("", saving("Seen(event_id=event.id).save(force_insert=True)")),
        ("", saving("Drawn(event_id=event.id).save()")),
        ("PAY304", deferring),
    ]
    agree(DJANGO, cases)


REDIS = """
    import fakeredis, redis
    store = redis.Redis(connection_pool=fakeredis.FakeRedis().connection_pool)
    def reset():
        store.flushall()
    def balance():
        return int(store.get("balance") or 0)
"""


def test_redis(agree):
    def claiming(guard, then="pass"):
        return f"""
            key = f"event:{{event.id}}"
            if {guard}:
                try:
                    $STRIPE
                    store.incr("balance")
                except Exception:
                    store.delete(key)
                    raise
                {then}
        """

    cases = [
        ("", claiming("store.set(key, 1, nx=True)")),
        ("PAY301", claiming("store.set(key, 1)")),
        ("", claiming("not store.getset(key, 1)")),
        ("PAY301", claiming("store.setnx(key, 1)", "store.delete(key)")),
        ("PAY303", claiming("store.set(key, 1, nx=True, ex=60)")),
        ("PAY303", claiming("store.set(key, 1, nx=True, px=900_000)")),
        ("PAY303", claiming("store.setnx(key, 1)", "store.expire(key, 60)")),
        ("", claiming("store.set(key, 1, nx=True, ex=60)", "store.persist(key)")),
        ("", claiming("store.set(key, 1, nx=True, ex=60)", "store.set(key, 2)")),
    ]
    agree(REDIS, cases)


def test_what_redis_watches(agree):
    def watching(reader, first="pass"):
        return f"""
            key = f"event:{{event.id}}"
            with store.pipeline() as pipe:
                {first}
                if not {reader}.exists(key):
                    $STRIPE
                    pipe.multi()
                    pipe.set(key, 1).incr("balance")
                    try:
                        pipe.execute()
                    except redis.WatchError:
                        return "", 409
        """

    cases = [("", watching("pipe", "pipe.watch(key)")), ("PAY302", watching("store"))]
    agree(REDIS, cases, name="overtaken")
