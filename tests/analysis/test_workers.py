"""However a worker gets at the stored event, or at what was sent beside it, its work is judged."""

import pytest
from analysis.programs import cases, using, verified
from harness import expect, run, split_files

from stripelint.entrypoints import consumers

WORK = """
import base64, boto3, itertools, pika, psycopg, typing
from psycopg.types.json import Jsonb
db = psycopg.connect(autocommit=True)
def apply(kind, obj):
    if kind == "invoice.paid":
        $CREDIT  # expect: PAY301
"""
STORE = """
db.execute("INSERT INTO inbox (kind, body) VALUES (%s, %s)", [event.type, Jsonb(obj.to_dict())])
# module:
WAITING = "SELECT id, kind, body FROM inbox FOR UPDATE"
class Row(typing.NamedTuple):
    id: int
    kind: str
    body: dict
def finish(row):
    apply(row.kind, row.body)
    db.execute("DELETE FROM inbox WHERE id = %s", [row.id])
"""


def reached(tmp_path, source):
    analysis = expect(tmp_path, source)
    assert {each.exposure.events for each in analysis.findings} == {("invoice.paid",)}
    assert [each.undecided for each in analysis.handlers] == [()]


@cases(
    lambda case: using(verified, WORK)(STORE + case),
    cursor="""
def drain():
    cursor = db.cursor()
    cursor.execute(WAITING)
    for row in map(Row._make, cursor):
        finish(row)
""",
    until_none="""
def take():
    return db.execute(WAITING).fetchone()
def drain():
    for row in iter(take, None):
        finish(Row(*row))
""",
    in_batches="""
def drain():
    for batch in itertools.batched(itertools.islice(db.execute(WAITING).fetchall(), 100), 10):
        for row in batch:
            finish(Row(*row))
""",
    put_together_by_a_script="""
class Worker:
    def __init__(self, action):
        self.action = action
    def run(self):
        for row in db.execute(WAITING).fetchall():
            self.action(Row(*row))
if __name__ == "__main__":
    Worker(finish).run()
""",
)
def test_rows(tmp_path, source):
    reached(tmp_path, source)


@cases(
    using(verified, WORK),
    outbox_of_messages="""
        if event.type == "invoice.paid":
            message = Jsonb({"customer": obj.customer})
            db.execute("INSERT INTO outbox (topic, body) VALUES (%s, %s)", ["Paid", message])
        # module:
        def relay():
            for key, topic, body in db.execute("SELECT id, topic, body FROM outbox FOR UPDATE"):
                apply({"Paid": "invoice.paid"}[topic], body)
                db.execute("DELETE FROM outbox WHERE id = %s", [key])
    """,
    sqs_attributes="""
        labels = {"kind": {"DataType": "String", "StringValue": event.type}}
        body = json.dumps(obj.to_dict(), default=str)
        boto3.client("sqs").send_message(QueueUrl="q", MessageBody=body, MessageAttributes=labels)
        # module:
        def consume(batch, context):
            for each in batch["Records"]:
                apply(each["messageAttributes"]["kind"]["stringValue"], json.loads(each["body"]))
    """,
    pubsub_attributes="""
        body = json.dumps(obj.to_dict(), default=str)
        pubsub_v1.PublisherClient().publish("topic", body, kind=event.type).result()
        # module:
        from google.cloud import pubsub_v1
        def consume(notice):
            message = notice.data["message"]
            apply(message["attributes"]["kind"], json.loads(base64.b64decode(message["data"])))
    """,
    routing_key="""
        channel.basic_publish("stripe", event.type, json.dumps(obj.to_dict(), default=str))
        # module:
        channel = pika.BlockingConnection().channel()
        def on_message(channel, method, properties, body):
            apply(method.routing_key, json.loads(body))
        def listen():
            channel.basic_consume("all", on_message)
    """,
    task_made_by_a_decorator="""
        if task := TASKS.get(event.type):
            task.delay(obj.to_dict())
        # module:
        TASKS = {}
        def on(kind):
            def register(function):
                TASKS[kind] = shared_task(name=kind)(function)
            return register
        @on("invoice.paid")
        def paid(obj):
            apply("invoice.paid", obj)
    """,
)
def test_messages(tmp_path, source):
    reached(tmp_path, source)


@pytest.mark.parametrize(("budget", "is_found"), [(0, False), (consumers.MAX_WASTED, True)])
def test_a_spent_search_for_a_reader_leaves_a_gap(tmp_path, monkeypatch, budget, is_found):
    monkeypatch.setattr(consumers, "MAX_WASTED", budget)
    readers = """
def count():
    return db.execute("SELECT count(*) FROM inbox").fetchone()
def drain():
    for row in db.execute("SELECT id, kind, body FROM inbox FOR UPDATE"):
        finish(Row(*row))
"""
    stored = STORE.replace("inbox FOR UPDATE", "elsewhere")
    analysis = run(tmp_path, split_files(using(verified, WORK)(stored + readers)))
    assert all(each.code != "PAY003" for each in analysis.findings) is is_found
