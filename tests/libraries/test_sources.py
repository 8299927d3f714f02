"""What is not run: stores with no server, as their source has them, and a project's set-up."""

import pytest
from harness import expect
from libraries.graphs import effects, steps

from stripelint.graph.steps import Failure, Respond
from stripelint.graph.vocabulary import Conflict, Kind

MODULE = """
    import aiomysql, boto3, prisma, pymysql, sqlite3, supabase, time
    from firebase_admin import db
    from google.cloud import firestore
    from google.cloud.firestore import FieldFilter as Filter, Or
    from mysql.connector import pooling
    docs, rest = firestore.Client().collection("t"), supabase.create_client().table("t")
    client, table = prisma.Prisma(), boto3.resource("dynamodb").Table("t")
    WRITE = "UPDATE t SET n = 1"
"""


@pytest.mark.parametrize(
    ("statement", "facts"),
    [
        ("docs.document(event.id).delete()", {"required": True}),
        ("docs.add({}, document_id=event.id)", {"conflict": Conflict.REFUSE}),
        ("list(docs.stream(transaction=unknown))", {"locks": True}),
        ('db.reference("t").child(event.id).update({"n": 1})', {"creates": True}),
        (
            'rest.upsert({}, ignore_duplicates=True, on_conflict="id").execute()',
            {"conflict": Conflict.IGNORE},
        ),
        ("await client.t.create_many([], skip_duplicates=True)", {"conflict": Conflict.IGNORE}),
        ("async with client.tx() as tx: await tx.t.create({})", {"durable": False}),
        ("pymysql.connect().cursor().execute(WRITE)", {"durable": False}),
        ('pymysql.connect(**{"autocommit": True}).cursor().execute(WRITE)', {"durable": True}),
        ("c = pymysql.connect(); c.autocommit(True); c.cursor().execute(WRITE)", {"durable": True}),
        (
            "c = pymysql.connect(autocommit=True); c.begin(); c.cursor().execute(WRITE)",
            {"durable": False},
        ),
        (
            "pooling.MySQLConnectionPool(autocommit=True).get_connection().cursor().execute(WRITE)",
            {"durable": True},
        ),
        (
            "aiomysql.create_pool(autocommit=True).acquire().cursor().execute(WRITE)",
            {"durable": True},
        ),
        ('table.put_item(Item={"expires_at": int(time.time()) + 60})', {"lifetime": 60}),
        (
            'table.put_item(Item={"lease_expires": time.time() + 60}, ConditionExpression=c)',
            {"lifetime": None},
        ),
    ],
)
def test_facts(tmp_path, statement, facts):
    effect = effects(tmp_path, MODULE, statement)[0]
    assert {name: getattr(effect, name) for name in facts} == facts


@pytest.mark.parametrize(
    ("statement", "tests"),
    [
        ('rest.select("*").not_.is_("a", "null").eq("b", 1).execute()', ["a !=", "b =="]),
        ('rest.select("*").filter("a", "not.in", "(1,2)").execute()', ["a not in"]),
        (
            'docs.where(filter=Or([Filter("a", "<", 1), Filter("b", "not-in", x)])).get()',
            ["a <", "b not in"],
        ),
        ('await client.t.update({"n": 1}, {"a": event.id})', ["a =="]),
    ],
)
def test_filters(tmp_path, statement, tests):
    [effect] = effects(tmp_path, MODULE, statement)
    assert [f"{each.column} {each.op}" for each in effect.where] == tests


def test_the_two_halves_of_an_upsert_in_prisma(tmp_path):
    data = '{"create": {"a": 1}, "update": {"b": 1}}'
    [effect] = effects(tmp_path, MODULE, f'await client.t.upsert({{"id": event.id}}, {data})')
    assert ([*effect.values], [*effect.updates]) == (["a"], ["b"])


def after(found, first):
    reached = set(first)
    for step in found:
        if not reached.isdisjoint(step.before):
            reached.add(step)
    return {each.status for each in reached if isinstance(each, Respond)}


@pytest.mark.parametrize(
    ("statement", "exception"),
    [
        ('docs.document(event.id).update({"n": 1})', "NotFound"),
        ('rest.select("*").eq("id", event.id).single().execute()', "APIError"),
        ('await client.t.find_unique_or_raise({"id": event.id})', "RecordNotFoundError"),
    ],
)
def test_a_missing_row_raises(tmp_path, statement, exception):
    found = steps(tmp_path, MODULE, f'try: {statement}\nexcept errors.{exception}: return "", 404')
    assert after(found, [s for s in found if getattr(s, "outcome", None) is False]) == {404}


PUT = 'table.put_item(Item={"pk": event.id}, ConditionExpression="attribute_not_exists(pk)")'
INSERT = 'sqlite3.connect("db").execute("INSERT INTO t VALUES (?)", [event.id])'


@pytest.mark.parametrize(
    ("statement", "test", "of_outage"),
    [
        (PUT, 'e.response["Error"]["Code"] == "ConditionalCheckFailedException"', {503}),
        (
            PUT,
            'e.response.get("Error", {}).get("Code") in {"ConditionalCheckFailedException"}',
            {503},
        ),
        (
            PUT,
            'e.response["Error"]["Code"] in ("TransactionCanceledException", "Throttled")',
            {200, 503},
        ),
        (PUT, "True", {200}),
        (INSERT, '"unique" in str(e).lower()', {503}),
        (INSERT, 'not e.sqlstate != "23505"', {503}),
    ],
)
def test_a_clause_that_looks_at_the_code(tmp_path, statement, test, of_outage):
    body = f'try: {statement}\nexcept Exception as e:\n    if {test}: return ""\n    return "", 503'
    found = steps(tmp_path, MODULE, body)
    failures = {each.reason: each for each in found if isinstance(each, Failure)}
    assert after(found, [failures["conflict"]]) == {200}
    assert after(found, [failures["fault"]]) == of_outage


@pytest.mark.parametrize(
    ("made", "lends", "expected"),
    [
        (
            "psycopg_pool.ConnectionPool(url)",
            "connection",
            [(Kind.SET, False), (Kind.COMMIT, False)],
        ),
        (
            'psycopg_pool.ConnectionPool(url, kwargs={"autocommit": True})',
            "connection",
            [(Kind.SET, True)],
        ),
        ("asyncpg.create_pool(url)", "acquire", [(Kind.SET, True)]),
    ],
)
def test_a_pool_that_is_handed_in_is_the_projects_own(tmp_path, made, lends, expected):
    module = f"import asyncpg, psycopg_pool\ndef main(url):\n    serve({made})"
    found = effects(
        tmp_path, module, f'with unknown.pool.{lends}() as c: await c.execute("UPDATE t SET n = 1")'
    )
    assert [(each.kind, each.durable) for each in found] == expected


INDEXED = """
import flask, os, pymongo, stripe
app, db = flask.Flask(__name__), pymongo.MongoClient().shop

@app.post("/hook")
def hook():
    signature = flask.request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(flask.request.data, signature, os.environ["SECRET"])
    db.credits.insert_one({{"event_id": event.id, "cents": event.data.object.amount}}){mark}
    return ""

# file: changes/001_index.py
def upgrade(db):
    db.credits.create_index("event_id", unique=True)

def downgrade(db):
    db.credits.drop_index("event_id_1")

# file: changes/{name}.py
def upgrade(db):
    {change}
"""


@pytest.mark.parametrize(
    ("name", "change", "mark"),
    [
        ("002_other", 'db.credits.drop_index("cents_1")', ""),
        ("002_drop", 'db.credits.drop_index("event_id_1")', "  # expect: PAY301"),
        ("002_drop", 'db.credits.drop_index([("event_id", 1)])', "  # expect: PAY301"),
        ("by_hand", 'db.credits.drop_index("event_id_1")', "  # audit: PAY301"),
        (
            "002_again",
            'db.credits.drop_index("event_id_1"); db.credits.create_index("event_id", unique=True)',
            "",
        ),
    ],
)
def test_an_index_that_mongodb_has_dropped(tmp_path, name, change, mark):
    expect(tmp_path, INDEXED.format(name=name, change=change, mark=mark))
