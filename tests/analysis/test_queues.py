"""Each queue brings the event to the code that does the work, or leaves a gap."""

import pytest
from analysis.programs import cases, paid, using, verified
from harness import expect, split_files

from stripelint.declarations import Declarations
from stripelint.engine.analysis import examine
from stripelint.graph.steps import Cause, Gap
from stripelint.project import Project

WORK = """
import arq, base64, pika, rq
def credit(obj):
    $CREDIT  # expect: PAY301
def apply(event):
    if event["type"] == "invoice.paid":
        credit(event["data"]["object"])
# file: requirements.txt
stripe==14.1.0
"""


@cases(
    using(verified, WORK),
    sqs_to_lambda="""
        boto3.client("sqs").send_message(QueueUrl="q", MessageBody=json.dumps(event.to_dict()))
        # module:
        import boto3
        def consume(batch, context):
            for record in batch["Records"]:
                apply(json.loads(record["body"]))
        def welcome(batch, context):
            for record in batch["Records"]:
                if json.loads(record["body"])["type"] == "account.welcome":
                    Shipment.objects.create(order_id=1)
    """,
    sqs_batch_to_loop="""
        entries = [{"Id": "1", "MessageBody": request.body.decode()}]
        sqs.send_message_batch(QueueUrl="https://sqs/1/payments", Entries=entries)
        # module:
        import boto3
        sqs = boto3.client("sqs")
        def poll():
            for each in sqs.receive_message(QueueUrl="https://sqs/1/payments").get("Messages", []):
                apply(json.loads(each["Body"]))
    """,
    sns="""
        boto3.client("sns").publish(TopicArn="arn", Message=json.dumps({"event": event.to_dict()}))
        # module:
        import boto3
        def consume(batch, context):
            apply(json.loads(batch["Records"][0]["Sns"]["Message"])["event"])
    """,
    eventbridge="""
        boto3.client("events").put_events(Entries=[{"Detail": str(event)}])
        # module:
        import boto3
        def consume(notice, context):
            apply(notice["detail"])
    """,
    pubsub="""
        pubsub_v1.PublisherClient().publish("topic", request.body).result()
        # module:
        from google.cloud import pubsub_v1
        def listen():
            pubsub_v1.SubscriberClient().subscribe("s", lambda m: apply(json.loads(m.data)))
    """,
    cloud_function="""
        pubsub_v1.PublisherClient().publish("topic", json.dumps(event.to_dict()).encode()).result()
        # module:
        from google.cloud import pubsub_v1
        def consume(notice):
            apply(json.loads(base64.b64decode(notice.data["message"]["data"]).decode()))
    """,
    kafka_to_a_script="""
        KafkaProducer().send("payments", event.to_dict())
        # module:
        from kafka import KafkaProducer
        # file: listen.py
        from app import apply
        from kafka import KafkaConsumer
        for record in KafkaConsumer("payments"):
            apply(record.value)
    """,
    confluent="""
        (producer := Producer({})).produce("payments", value=request.body)
        producer.flush()
        # module:
        from confluent_kafka import Consumer, Producer
        def listen():
            apply(json.loads(Consumer({}).poll(1).value()))
    """,
    rabbitmq="""
        pika.BlockingConnection().channel().basic_publish("", "payments", request.body)
        # module:
        def on_message(channel, method, properties, body):
            apply(json.loads(body))
        def listen(channel):
            channel.basic_consume("payments", on_message)
    """,
    redis_list="""
        message = {"type": event.type, "data": {"object": obj.to_dict()}}
        redis.Redis().rpush("payments", json.dumps(message))
        # module:
        import redis
        def listen():
            _, text = redis.Redis().blpop("payments")
            apply(json.loads(text))
    """,
    redis_stream="""
        redis.Redis().xadd("payments", {"text": request.body})
        # module:
        import redis
        def listen():
            for _, entries in redis.Redis().xreadgroup("g", "c", {"payments": ">"}):
                for _, fields in entries:
                    apply(json.loads(fields["text"]))
    """,
    celery_by_name="""
        current_app.send_task("billing.apply", args=[event.to_dict()])
        # module:
        from celery import current_app
        @shared_task(name="billing.apply")
        def job(event):
            apply(event)
    """,
    name_from_the_type="""
        arq.ArqRedis().enqueue_job(f"jobs.{event.type}", obj.to_dict())
        # module:
        @shared_task(name="jobs.invoice.paid")
        def job(ctx, invoice):
            credit(invoice)
    """,
    chain="""
        chain(first.s(event.to_dict()), second.s()).apply_async()
        # module:
        from celery import chain
        @shared_task
        def first(event):
            return event
        @shared_task
        def second(event):
            apply(event)
    """,
    pipe="""
        (first.si() | second.si(event.to_dict()).set(countdown=1))()
        # module:
        @shared_task
        def first():
            pass
        @shared_task
        def second(event):
            apply(event)
    """,
    task_that_queues_a_task="""
        first.using(priority=1).enqueue(event.to_dict())
        # module:
        from django.tasks import task
        @task
        def first(event):
            second.configure(lock="x").defer(event=event)
        @task
        def second(event):
            apply(event)
    """,
    dramatiq_by_name="""
        dramatiq.get_broker().get_actor("payments").send(event.to_dict())
        # module:
        import dramatiq
        @dramatiq.actor(actor_name="payments")
        def job(event):
            apply(event)
    """,
    rq_later="rq.Queue().enqueue_in(timedelta(1), 'app.apply', event.to_dict())",
    signal_connected_when_ready="""
        arrived.send(sender=None, event=event)
        # module:
        from django.dispatch import Signal
        arrived = Signal()
        def hear(sender, event, **rest):
            apply(event)
        # file: apps.py
        class Config:
            def ready(self):
                from app import arrived, hear
                arrived.connect(hear)
    """,
    table_of_signals="""
        if event.type in SIGNALS:
            SIGNALS[event.type].send(None, obj=obj)
        # module:
        from django.dispatch import Signal, receiver
        SIGNALS = {name: Signal() for name in ("invoice.paid", "invoice.voided")}
        @receiver(SIGNALS["invoice.paid"])
        def hear(sender, obj, **rest):
            credit(obj)
    """,
    arq_under_another_name="""
        request.app.pool.enqueue_job("stripe", event.to_dict())
        # module:
        async def job(ctx, event):
            apply(event)
        class WorkerSettings:
            functions = [arq.func(job, name="stripe")]
    """,
    dynamodb_stream="""
        item = {"pk": event.id, "body": request.body.decode()}
        boto3.resource("dynamodb").Table("inbox").put_item(Item=item)
        # module:
        import boto3
        def consume(batch, context):
            for record in batch["Records"]:
                apply(json.loads(record["dynamodb"]["NewImage"]["body"]["S"]))
    """,
    firestore_trigger="""
        firestore.client().collection("inbox").document(event.id).set(event.to_dict())
        # module:
        from firebase_admin import firestore
        from firebase_functions import firestore_fn
        @firestore_fn.on_document_created(document="inbox/{id}")
        def consume(change):
            apply(change.data.to_dict())
    """,
    azure="""
        QueueClient("url", "inbox").send_message(request.body)
        # module:
        import azure.functions
        from azure.storage.queue import QueueClient
        functions = azure.functions.FunctionApp()
        @functions.queue_trigger(arg_name="message", queue_name="inbox")
        def consume(message):
            apply(message.get_json())
    """,
    post_save="""
        SeenEvent.objects.create(event_id=event.id, body=event.to_dict())
        # module:
        from django.db.models.signals import post_save
        from django.dispatch import receiver
        @receiver(post_save, sender=SeenEvent)
        def hear(sender, instance, created, **rest):
            apply(instance.body)
    """,
)
def test_the_work_at_the_far_end_is_judged(tmp_path, source):
    (handler,) = expect(tmp_path, source).handlers
    assert "invoice.paid" in handler.events
    assert gaps(tmp_path) == set()


def gaps(root):
    (service,) = examine(Project(root), Declarations(), cache=None).services
    flows = service.integration.deliveries
    return {(gap.cause, gap.name) for flow in flows for gap in flow.of(Gap)}


@cases(
    using(paid, "import boto3, queue\njobs = queue.Queue()"),
    in_process="""
        jobs.put(obj)  # expect: PAY502
        # module:
        def drain():
            obj = jobs.get()
            $MARK_PAID
        def start():
            threading.Thread(target=drain).start()
    """,
    deleted_after_a_failure="""
        boto3.client("sqs").send_message(QueueUrl="q", MessageBody=json.dumps(obj.to_dict()))
        # module:
        def poll(sqs):
            for each in sqs.receive_message(QueueUrl="q")["Messages"]:
                obj = json.loads(each["Body"])
                try:
                    $MARK_PAID
                except Exception:  # expect: PAY501
                    logger.exception("failed")
                sqs.delete_message(QueueUrl="q", ReceiptHandle=each["ReceiptHandle"])
    """,
    offset_committed_after_a_failure="""
        aiokafka.AIOKafkaProducer().send_and_wait("paid", json.dumps(obj.to_dict()))
        # module:
        import aiokafka
        async def poll():
            consumer = aiokafka.AIOKafkaConsumer("paid")
            async for each in consumer:
                obj = json.loads(each.value)
                try:
                    $MARK_PAID
                except Exception:  # expect: PAY501
                    logger.exception("failed")
                await consumer.commit()
    """,
    processed_despite_a_failure="""
        sent = aio_pika.Message(json.dumps(obj.to_dict()))
        request.app.exchange.publish(sent, routing_key="paid")
        # module:
        import aio_pika
        async def on_message(message):
            async with message.process():
                obj = json.loads(message.body)
                try:
                    $MARK_PAID
                except Exception:  # expect: PAY501
                    logger.exception("failed")
        async def listen(source):
            await source.consume(on_message)
    """,
    reported_as_failed="""
        boto3.client("sqs").send_message(QueueUrl="q", MessageBody=json.dumps(obj.to_dict()))
        # module:
        def consume(batch, context):
            again = []
            for each in batch["Records"]:
                obj = json.loads(each["body"])
                try:
                    $MARK_PAID
                except Exception:
                    again.append({"itemIdentifier": each["messageId"]})
            return {"batchItemFailures": again}
    """,
)
def test_a_message_must_outlive_a_failure(tmp_path, source):
    expect(tmp_path, source)


READER, STATEMENT = Cause.READER, Cause.STATEMENT
STORED = "ProcessedEvent.objects.create(event_id=event.id, body=event.to_dict())"
GAPS = {
    'boto3.client("sqs").send_message(QueueUrl=os.environ["URL"], MessageBody=str(event))': (
        READER,
        "URL",
    ),
    'redis.Redis().lpush("payments", obj.id)': (READER, "payments"),
    'celery.current_app.send_task("far.away", args=[obj.id])': (READER, "far.away"),
    "arrived.send(None, event=event)": (READER, "arrived"),
    "arrived.send(None, event=event)\n$MARK_PAID": (Cause.LIBRARY, "arrived"),
    STORED: (READER, "ProcessedEvent"),
    f"{STORED}\nif event.type == 'invoice.paid': $MARK_PAID": None,
    "ProcessedEvent.objects.create(event_id=event.id)": None,
    'psycopg.connect().execute(open("q.sql").read(), [obj.id])': (STATEMENT, "execute"),
    'psycopg.connect().execute("SELECT pay(%s)", [obj.id])': (STATEMENT, "execute"),
    'psycopg.connect().execute("CALL pay(%s)", [obj.id])': (STATEMENT, "execute"),
    'psycopg.connect().execute("SET LOCAL lock_timeout = 5")': None,
    'supabase.create_client().rpc("pay", {"id": obj.id}).execute()': (STATEMENT, "pay"),
    "redis.Redis().eval(SCRIPT, 1, obj.id)": (STATEMENT, "Redis.eval"),
}
LIBRARIES = """
import boto3, celery, psycopg, redis, supabase
from django.dispatch import Signal
arrived = Signal()
"""


@pytest.mark.parametrize("code", GAPS)
def test_what_is_not_followed_leaves_a_gap(tmp_path, code):
    for path, text in split_files(using(verified, LIBRARIES)(code)).items():
        (tmp_path / path).write_text(text)
    assert gaps(tmp_path) == ({GAPS[code]} if GAPS[code] else set())


SQL = """
import psycopg, re
from psycopg import sql
from sqlalchemy import text
ADD = "UPDATE wallets SET balance = balance + 1 WHERE owner = ?"
db = psycopg.connect(autocommit=True)
"""


@cases(
    using(paid, SQL),
    substituted='db.execute(re.sub(r"\\?", "%s", ADD), [obj.customer])  # expect: PAY301',
    composed="""
        add = sql.SQL("UPDATE {} SET balance = balance + 1 WHERE owner = %s")
        db.execute(add.format(sql.Identifier("wallets")), [obj.customer])  # expect: PAY301
    """,
    bound='db.execute(text(ADD.replace("?", ":c")).bindparams(c=obj.customer))  # expect: PAY301',
    respelled="""
        run(ADD, obj.customer)
        # module:
        def run(statement, *values):
            respelled = "".join("%s" if c == "?" else c for c in statement)
            db.execute(respelled, values)  # expect: PAY301
    """,
)
def test_sql_is_read_through_its_wrappers(tmp_path, source):
    expect(tmp_path, source)
