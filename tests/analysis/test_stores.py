"""In each store: work with no guard, with a guard that races, and with one that holds."""

from dataclasses import dataclass, replace
from textwrap import indent

import pytest
from analysis.programs import cases, paid, using
from harness import expect

SCHEMA = """
# file: models.py
# file: schema.sql
CREATE TABLE wallets (customer_id text PRIMARY KEY, balance integer);
CREATE TABLE processed_events (event_id varchar(255) PRIMARY KEY);
CREATE TABLE seen_events (event_id text);
"""
SQLALCHEMY = """
from sqlalchemy import create_engine, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import sessionmaker
Session = sessionmaker(create_engine(os.environ["DSN"]))
AsyncSession = async_sessionmaker(create_async_engine(os.environ["DSN"]))
# file: models.py
from sqlalchemy import Column, Integer, String, UniqueConstraint
from sqlalchemy.orm import declarative_base
Base = declarative_base()
class Wallet(Base):
    __tablename__ = "wallets"
    customer_id = Column(String, primary_key=True)
    balance = Column(Integer)
class ProcessedEvent(Base):
    __tablename__ = "processed_events"
    __table_args__ = (UniqueConstraint("event_id"),)
    id = Column(Integer, primary_key=True)
    event_id = Column(String)
class SeenEvent(Base):
    __tablename__ = "seen_events"
    id = Column(Integer, primary_key=True)
    event_id = Column(String, index=True)
"""
SQLMODEL = """
from sqlmodel import Session, create_engine, select
engine = create_engine(os.environ["DSN"])
# file: models.py
from sqlmodel import Field, SQLModel
class Wallet(SQLModel, table=True):
    customer_id: str = Field(primary_key=True)
    balance: int
class ProcessedEvent(SQLModel, table=True):
    event_id: str = Field(primary_key=True)
class SeenEvent(SQLModel, table=True):
    id: int = Field(primary_key=True)
    event_id: str = Field(index=True)
"""
BEANIE = """
from pymongo.errors import DuplicateKeyError
# file: models.py
from beanie import Document, Indexed
class Wallet(Document):
    customer_id: str
    balance: int
class ProcessedEvent(Document):
    event_id: Indexed(str, unique=True)
class SeenEvent(Document):
    event_id: str
"""
ADD = "UPDATE wallets SET balance = balance + 100 WHERE customer_id = "


@dataclass(frozen=True, kw_only=True)
class Store:
    """The same few operations, as one library spells them."""

    setup: str
    block: str = "if True:"
    work: str
    seen: str
    """Whether the event has been recorded, in a place where its id is not unique."""
    record: str
    claim: str
    """Returns from the view unless this delivery is the first."""
    release: str = ""
    """Undoes the claim, in a store without transactions."""


def unless(test):
    return f"if {test}:\n    return HttpResponse()"


def catching(error, statement):
    return f"try:\n    {statement}\nexcept {error}:\n    return HttpResponse()"


def sql(setup, block, mark, claim, call="db.execute({}, [{}])", fetch=None):
    def execute(query, value):
        return call.format(repr(query.replace("?", mark)), value)

    query = execute("SELECT 1 FROM seen_events WHERE event_id = ?", "event.id")
    return Store(
        setup=setup + SCHEMA,
        block=block,
        work=execute(ADD + "?", "obj.customer"),
        seen=fetch(query) if fetch else f"{query}.fetchone()",
        record=execute("INSERT INTO seen_events (event_id) VALUES (?)", "event.id"),
        claim=claim(lambda query: execute(query, "event.id")),
    )


def mongo(setup, wait=""):
    return Store(
        setup=f"from pymongo.errors import DuplicateKeyError\n{setup}",
        work=wait + 'db.wallets.update_one({"_id": obj.customer}, {"$inc": {"balance": 100}})',
        seen=wait + 'db.seen_events.find_one({"event_id": event.id})',
        record=wait + 'db.seen_events.insert_one({"event_id": event.id})',
        claim=catching("DuplicateKeyError", wait + 'db.events.insert_one({"_id": event.id})'),
        release=wait + 'db.events.delete_one({"_id": event.id})',
    )


INTO = "INTO processed_events (event_id) VALUES (?)"
STORES = {
    "django": Store(
        setup="",
        block="with transaction.atomic():",
        work="$CREDIT",
        seen="SeenEvent.objects.filter(event_id=event.id).exists()",
        record="SeenEvent.objects.create(event_id=event.id)",
        claim=unless("not ProcessedEvent.objects.get_or_create(event_id=event.id)[1]"),
    ),
    "sqlalchemy": Store(
        setup=SQLALCHEMY,
        block="with Session.begin() as db:",
        work="db.get(Wallet, obj.customer).balance += 100",
        seen="db.query(SeenEvent).filter_by(event_id=event.id).first()",
        record="db.add(SeenEvent(event_id=event.id))",
        claim=catching("IntegrityError", "db.add(ProcessedEvent(event_id=event.id)); db.flush()"),
    ),
    "sqlalchemy_async": Store(
        setup=SQLALCHEMY,
        block="async with AsyncSession() as db, db.begin():",
        work="await db.execute(update(Wallet).values(balance=Wallet.balance + 100))",
        seen="await db.scalar(select(SeenEvent).where(SeenEvent.event_id == event.id))",
        record="db.add(SeenEvent(event_id=event.id))",
        claim="db.add(ProcessedEvent(event_id=event.id)); await db.flush()",
    ),
    "sqlmodel": Store(
        setup=SQLMODEL,
        block="with Session(engine) as db, db.begin():",
        work="db.get(Wallet, obj.customer).balance += 100",
        seen="db.exec(select(SeenEvent).where(SeenEvent.event_id == event.id)).first()",
        record="db.add(SeenEvent(event_id=event.id))",
        claim="db.add(ProcessedEvent(event_id=event.id))",
    ),
    "sqlite3": sql(
        "import sqlite3",
        'with sqlite3.connect("shop.db") as db:',
        "?",
        lambda execute: unless(f"not {execute(f'INSERT OR IGNORE {INTO}')}.rowcount"),
    ),
    "psycopg": sql(
        "import psycopg",
        "with psycopg.connect() as db:",
        "%s",
        lambda execute: catching("psycopg.errors.UniqueViolation", execute(f"INSERT {INTO}")),
    ),
    "asyncpg": sql(
        "import asyncpg",
        "db = await asyncpg.connect()\nasync with db.transaction():",
        "$1",
        lambda execute: unless(
            f"not {execute(f'INSERT {INTO} ON CONFLICT DO NOTHING RETURNING 1')}"
        ),
        call="await db.fetchval({}, {})",
        fetch=str,
    ),
    "mysql": replace(
        sql(
            "import pymysql",
            "link = pymysql.connect()\nwith link.cursor() as db:",
            "%s",
            lambda execute: f"{execute(f'INSERT IGNORE {INTO}')}\n{unless('db.rowcount == 0')}",
            fetch=str,
        ),
        work=f'db.execute("{ADD}%s", [obj.customer]); link.commit()',
    ),
    "supabase": Store(
        setup="from postgrest import APIError\nimport supabase\ndb = supabase.create_client()"
        + SCHEMA,
        work='db.table("credits").insert({"customer_id": obj.customer, "amount": 100}).execute()',
        seen='db.table("seen_events").select("*").eq("event_id", event.id).execute().data',
        record='db.table("seen_events").insert({"event_id": event.id}).execute()',
        claim='db.table("processed_events").insert({"event_id": event.id}).execute()',
        release='db.table("processed_events").delete().eq("event_id", event.id).execute()',
    ),
    "pymongo": mongo("import pymongo\ndb = pymongo.MongoClient().shop"),
    "motor": mongo(
        'from motor import motor_asyncio\ndb = motor_asyncio.AsyncIOMotorClient()["shop"]', "await "
    ),
    "beanie": Store(
        setup=BEANIE,
        work="await Wallet.find_one(Wallet.customer_id == obj.customer).inc({Wallet.balance: 100})",
        seen="await SeenEvent.find_one(SeenEvent.event_id == event.id)",
        record="await SeenEvent(event_id=event.id).insert()",
        claim=catching("DuplicateKeyError", "await ProcessedEvent(event_id=event.id).insert()"),
        release="await ProcessedEvent.find_one(ProcessedEvent.event_id == event.id).delete()",
    ),
    "dynamodb": Store(
        setup='import boto3\ndb = boto3.resource("dynamodb")\nevents = db.Table("events")',
        work=(
            'db.Table("wallets").update_item(Key={"id": obj.customer}, UpdateExpression="ADD '
            'balance :n")'
        ),
        seen='"Item" in events.get_item(Key={"id": event.id})',
        record='events.put_item(Item={"id": event.id})',
        claim=(
            'events.put_item(Item={"id": event.id}, ConditionExpression="attribute_not_exists(id)")'
        ),
        release='events.delete_item(Key={"id": event.id})',
    ),
    "firestore": Store(
        setup="from google.cloud import firestore\ndb = firestore.Client()",
        work=(
            ""
            ""
            ""
            ""
            'db.collection("wallets").document(obj.customer)'
            '.update({"balance": firestore.Increment(100)})'
        ),
        seen='db.collection("events").document(event.id).get().exists',
        record='db.collection("events").document(event.id).set({"done": True})',
        claim='db.collection("events").document(event.id).create({"done": True})',
        release='db.collection("events").document(event.id).delete()',
    ),
    "redis": Store(
        setup="import redis\ndb = redis.Redis()",
        work='db.incrby(f"balance:{obj.customer}", 100)',
        seen='db.exists(f"event:{event.id}")',
        record='db.set(f"event:{event.id}", 1)',
        claim=unless('not db.set(f"event:{event.id}", 1, nx=True)'),
        release='db.delete(f"event:{event.id}")',
    ),
}


def project(store, *lines):
    body = indent("\n".join(lines), "    ")
    source = paid(f"{store.block}\n{body}\n# module:\n{store.setup}")
    return source.replace("def webhook", "async def webhook")


@pytest.mark.parametrize("name", STORES)
def test_no_guard(tmp_path, name):
    store = STORES[name]
    expect(tmp_path, project(store, f"{store.work}  # expect: PAY301"))


@pytest.mark.parametrize("name", STORES)
def test_a_racy_guard(tmp_path, name):
    store = STORES[name]
    guard = f"if {store.seen}:  # expect: PAY302\n    return HttpResponse()"
    # Without a transaction, a record that came first would be PAY304 as well.
    steps = (store.work, store.record) if store.release else (store.record, store.work)
    expect(tmp_path, project(store, guard, *steps))


@pytest.mark.parametrize("name", STORES)
def test_an_atomic_guard(tmp_path, name):
    store = STORES[name]
    released = f"try:\n    {store.work}\nexcept Exception:\n    {store.release}\n    raise"
    expect(tmp_path, project(store, store.claim, released if store.release else store.work))


JSON_FILE = """
from pathlib import Path
def load():
    return json.loads(Path("shop.json").read_text())
def save(data):
    with open("shop.json", "w") as file:
        json.dump(data, file)
"""


@cases(
    using(paid, JSON_FILE),
    no_guard="""
        data = load()
        data["balances"][obj.customer] += 100  # expect: PAY301
        save(data)
    """,
    racy="""
        data = load()
        if event.id not in data["seen"]:  # expect: PAY302
            data["seen"].append(event.id)
            data["balances"][obj.customer] += 100
            save(data)
    """,
    locked="""
        with FileLock("shop.lock"):
            data = load()
            if event.id not in data["seen"]:
                data["seen"].append(event.id)
                data["balances"][obj.customer] += 100
                save(data)
        # module:
        from filelock import FileLock
    """,
    absolute="""
        data = load()
        data["paid"][obj.id] = True
        save(data)
    """,
)
def test_json_files(tmp_path, source):
    expect(tmp_path, source)


@cases(
    using(paid, SQLALCHEMY),
    flush="""
        with Session() as db:
            db.add(ProcessedEvent(event_id=event.id))
            db.flush()
            db.get(Wallet, obj.customer).balance += 100
            db.commit()
    """,
    commit="""
        with Session() as db:
            db.add(ProcessedEvent(event_id=event.id))  # expect: PAY304
            db.commit()
            db.get(Wallet, obj.customer).balance += 100
            db.commit()
    """,
)
def test_a_flush_is_not_a_commit(tmp_path, source):
    expect(tmp_path, source)


@pytest.mark.parametrize("write", ['wallet.meta["{}"] = obj.id', 'wallet.meta.update({{"{}": 1}})'])
def test_a_key_of_a_json_column_may_be_the_mark(tmp_path, write):
    source = f"""
        wallet = Wallet.objects.select_for_update().get(customer_id=obj.customer)
        if "welcomed" not in wallet.meta:
            wallet.balance += 100
            {write.format("welcomed")}
            wallet.save()
    """
    expect(tmp_path, paid(source))


def test_a_key_that_was_just_set_is_there(tmp_path):
    source = """
        wallet = Wallet.objects.get(customer_id=obj.customer)
        wallet.meta.update({"welcomed": 1})
        if "welcomed" not in wallet.meta:
            Shipment.objects.create(order_id=1)
    """
    expect(tmp_path, paid(source))
