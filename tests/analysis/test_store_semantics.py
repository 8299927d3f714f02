"""Guards that fail because of what a store's library does, each beside the form that holds."""

from textwrap import dedent

from analysis.programs import cases, paid, using, view
from harness import expect

SCHEMA = """
    # file: schema.sql
    CREATE TABLE seen (id text PRIMARY KEY);
    CREATE TABLE wallets (customer text PRIMARY KEY, balance int);
    CREATE TABLE orders (id text PRIMARY KEY, status text, version int);
    CREATE TABLE credits (id serial PRIMARY KEY, intent text, amount int);
"""
CLAIM = '"INSERT INTO seen (id) VALUES (%s) ON CONFLICT DO NOTHING", [event.id]'
ADD = '"UPDATE wallets SET balance = balance + 5 WHERE customer = %s", [obj.customer]'


def with_sql(case):
    build = using(paid, f"# module:\nimport psycopg, psycopg_pool, sqlite3\n{dedent(SCHEMA)}")
    return build(case.replace("$CLAIM", CLAIM).replace("$ADD", ADD))


with_redis = using(paid, "# module:\nimport redis\nstore = redis.Redis()")
with_mongo = using(
    paid, "# module:\nimport pymongo\nclient = pymongo.MongoClient()\ndb = client.shop"
)
with_cache = using(paid, "# module:\nfrom django.core.cache import cache")
with_alchemy = using(
    paid,
    """
    # module:
    from tables import Sale, Session, Ticket
    # file: tables.py
    from sqlalchemy import Column, Integer, String, create_engine
    from sqlalchemy.orm import declarative_base, sessionmaker
    Base = declarative_base()
    Session = sessionmaker(create_engine("postgresql://"))
    class Sale(Base):
        __tablename__ = "sales"
        id = Column(String, primary_key=True)
        status = Column(String)
        seats = Column(Integer)
    class Ticket(Base):
        __tablename__ = "tickets"
        id = Column(Integer, primary_key=True)
        status = Column(String)
        seats = Column(Integer)
        revision = Column(Integer)
        __mapper_args__ = {"version_id_col": revision}
    """,
)


@cases(
    with_sql,
    cursor="""
        with psycopg.connect("") as db:
            if db.execute($CLAIM):
                db.execute($ADD)  # expect: PAY301
    """,
    its_count="""
        with psycopg.connect("") as db:
            if db.execute($CLAIM).rowcount:
                db.execute($ADD)
    """,
    status_compared="""
        db = connection()
        status = db.execute("INSERT INTO seen VALUES ($1) ON CONFLICT DO NOTHING", event.id)
        if status != "INSERT 0 0":
            db.execute($ADD)
    """,
    status_of_a_statement_that_returns_rows="""
        db = connection()
        if db.execute("INSERT INTO seen VALUES ($1) ON CONFLICT DO NOTHING RETURNING id", event.id):
            db.execute($ADD)  # expect: PAY301
    """,
    upsert_counts_either_way="""
        with psycopg.connect("") as db:
            claim = "INSERT INTO seen (id) VALUES (%s) ON CONFLICT (id) DO UPDATE SET at = now()"
            if db.execute(claim, [event.id]).rowcount:
                db.execute($ADD)  # expect: PAY301
    """,
    replace_with_no_key="""
        with sqlite3.connect("") as db:
            db.execute("REPLACE INTO credits (intent) VALUES (?)", [obj.id])  # expect: PAY301
    """,
    replace_by_key="""
        with sqlite3.connect("") as db:
            db.execute("REPLACE INTO orders (id, version) VALUES (?, 5)", [obj.id])
    """,
    bulk_create="""
        with transaction.atomic():
            rows = [ProcessedEvent(event_id=event.id)]
            if ProcessedEvent.objects.bulk_create(rows, ignore_conflicts=True):
                $CREDIT  # expect: PAY301
    """,
)
def test_answers_that_are_always_yes(tmp_path, source):
    expect(tmp_path, source)


@cases(
    with_mongo,
    result="""
        if db.orders.update_one({"_id": obj.id, "paid": False}, {"$set": {"paid": True}}):
            db.orders.update_one({"_id": obj.id}, {"$inc": {"seats": 1}})  # expect: PAY301
    """,
    its_count="""
        result = db.orders.update_one({"_id": obj.id, "paid": False}, {"$set": {"paid": True}})
        if result.modified_count:
            db.orders.update_one({"_id": obj.id}, {"$inc": {"seats": 1}})
    """,
    upsert_gives_the_earlier_document="""
        with client.start_session() as s, s.start_transaction():
            note = {"$setOnInsert": {"type": event.type}}
            if db.seen.find_one_and_update({"_id": event.id}, note, upsert=True, session=s) is None:
                db.wallets.update_one({"_id": obj.customer}, {"$inc": {"balance": 1}}, session=s)
    """,
    mark_is_not_given_the_session="""
        with client.start_session() as s, s.start_transaction():
            db.seen.insert_one({"_id": event.id})  # expect: PAY304
            db.wallets.update_one({"_id": obj.customer}, {"$inc": {"balance": 1}}, session=s)
    """,
)
def test_mongodb(tmp_path, source):
    expect(tmp_path, source)


def with_receipt_model(default):
    return using(
        paid,
        f"""
        # module:
        from receipts import Receipt
        # file: receipts.py
        import uuid
        from django.db import models
        class Receipt(models.Model):
            event_id = models.CharField(primary_key=True{default})
        """,
    )


SAVE = """
    with transaction.atomic():
        Receipt(event_id=event.id).save({})
        $CREDIT{}
"""


def test_saving_an_instance_that_has_its_primary_key(tmp_path):
    expect(tmp_path / "a", with_receipt_model("")(SAVE.format("", "  # expect: PAY301")))
    expect(tmp_path / "b", with_receipt_model("")(SAVE.format("force_insert=True", "")))
    expect(tmp_path / "c", with_receipt_model(", default=uuid.uuid4")(SAVE.format("", "")))


@cases(
    with_sql,
    keyword="""
        with psycopg.connect("", autocommit=True) as db:
            if db.execute($CLAIM).rowcount:  # expect: PAY304
                db.execute($ADD)
    """,
    pool="""
        with pool.connection() as db, db.cursor() as cursor:
            cursor.execute($CLAIM)  # expect: PAY304
            if cursor.rowcount:
                cursor.execute($ADD)
        # module:
        pool = psycopg_pool.ConnectionPool(kwargs={"autocommit": True})
    """,
    attribute="""
        with psycopg.connect("") as db:
            db.autocommit = True
            if db.cursor().execute($CLAIM).rowcount:  # expect: PAY304
                db.execute($ADD)
    """,
    attribute_is_no_write="""
        db = connection()
        with transaction.atomic():
            ProcessedEvent.objects.create(event_id=event.id)
            $CREDIT
        db.autocommit = True
    """,
    with_a_transaction="""
        with psycopg.connect("", autocommit=True) as db, db.transaction():
            if db.execute($CLAIM).rowcount:
                db.execute($ADD)
    """,
    begun_by_hand="""
        db = sqlite3.connect("", isolation_level=None)
        db.execute("BEGIN")
        if db.execute($CLAIM).rowcount:
            db.execute($ADD)
        db.execute("COMMIT")
    """,
    lock_ends_with_its_statement="""
        db = psycopg.connect("", autocommit=True)
        row = db.execute("SELECT status FROM orders WHERE id = %s FOR UPDATE", [obj.id]).fetchone()
        if row[0] != "paid":  # expect: PAY302
            db.execute($ADD)
            db.execute("UPDATE orders SET status = 'paid' WHERE id = %s", [obj.id])
    """,
)
def test_autocommit(tmp_path, source):
    expect(tmp_path, source)


FETCH = """
    with transaction.atomic():
        if not ProcessedEvent.objects.get_or_create(event_id=event.id)[1]:{}
            return HttpResponse()
        try:
            {}
        except Exception:
            {}
        $CREDIT
"""
RETRIEVE = "stripe.Charge.retrieve(obj.latest_charge)"
FAIL = "return HttpResponse(status=500)"


@cases(
    paid,
    returned=FETCH.format("  # expect: PAY304", RETRIEVE, FAIL),
    raised=FETCH.format("", RETRIEVE, "raise"),
    rolled_back=FETCH.format("", RETRIEVE, f"transaction.set_rollback(True); {FAIL}"),
    failed_statement=FETCH.format("", "$MARK_PAID", FAIL),
    atomic_requests="""
        ProcessedEvent.objects.create(event_id=event.id)  # expect: PAY304
        if not Wallet.objects.filter(customer_id=obj.customer).exists():
            return HttpResponse(status=503)
        $CREDIT
        # file: settings.py
        DATABASES = {"default": {"ATOMIC_REQUESTS": True}}
    """,
    turned_down_for_good="""
        with transaction.atomic():
            ProcessedEvent.objects.create(event_id=event.id)
            if not obj.customer:
                return HttpResponse(status=400)
            $CREDIT
    """,
    optional_work_before_an_error="""
        with transaction.atomic():
            ProcessedEvent.objects.create(event_id=event.id)
            if obj.amount:
                $CREDIT
        if not obj.customer:
            return HttpResponse(status=500)
    """,
    work_on_commit="""
        with transaction.atomic():
            ProcessedEvent.objects.create(event_id=event.id)  # expect: PAY304
            transaction.on_commit(lambda: $CREDIT)
    """,
    receiver_of_get_or_create="""
        ProcessedEvent.objects.get_or_create(event_id=event.id)
        # module:
        from django.db.models.signals import post_save
        from django.dispatch import receiver
        @receiver(post_save, sender=ProcessedEvent)
        def credit(instance, **_):
            Wallet.objects.update(balance=F("balance") + 1)
    """,
    lease_is_taken_over="""
        now = datetime.now()
        if not ProcessedEvent.objects.get_or_create(event_id=event.id, defaults={"at": now})[1]:
            old = ProcessedEvent.objects.filter(event_id=event.id, at__lt=now - timedelta(hours=1))
            if not old.filter(done=False).update(at=now):
                return HttpResponse(status=409)
        with transaction.atomic():
            $CREDIT
            ProcessedEvent.objects.filter(event_id=event.id).update(done=True)
    """,
    mail_on_commit="""
        with transaction.atomic():
            transaction.on_commit(lambda: send_mail("Thanks", "", None, [obj.receipt_email]))
            ProcessedEvent.objects.create(event_id=event.id)
            $CREDIT
    """,
)
def test_what_commits(tmp_path, source):
    expect(tmp_path, source)


RELEASING = """
    key = f"event:{{event.id}}"
    if not {}:{}
        return HttpResponse()
    {}
    try:
        $CREDIT{}
    except Exception:
        {}.delete(key)
        raise
    {}
"""


def claim(taken, mark="", *, then="", at_last="", work=""):
    return RELEASING.format(taken, mark, then, work, taken.partition(".")[0], at_last)


BRIEF = "store.set(key, 1, nx=True, ex=60)"


@cases(
    with_redis,
    minute=claim(BRIEF, "  # expect: PAY303"),
    day=claim("store.set(key, 1, nx=True, ex=timedelta(days=1))", "  # expect: PAY303"),
    month=claim("store.set(key, 1, nx=True, ex=30 * 24 * 3600)"),
    expired_later=claim("store.setnx(key, 1)", "  # expect: PAY303", then="store.expire(key, 90)"),
    extended=claim(BRIEF, at_last="store.persist(key)"),
    given_back=claim("store.setnx(key, 1)", at_last="store.delete(key)", work="  # expect: PAY301"),
    overwritten=claim("store.set(key, 1)", work="  # expect: PAY301"),
    random_key=claim("store.setnx(str(uuid.uuid4()), 1)", work="  # expect: PAY301"),
    lock_for_a_check="""
        if not store.set(f"busy:{event.id}", 1, nx=True, ex=60):
            return HttpResponse(status=409)
        with transaction.atomic():
            if not SeenEvent.objects.filter(event_id=event.id).exists():
                SeenEvent.objects.create(event_id=event.id)
                $CREDIT
    """,
    outside_the_transaction="""
        with transaction.atomic():
            if store.setnx(f"event:{event.id}", 1):  # expect: PAY304
                $CREDIT
    """,
)
def test_claims_must_outlive_a_retry(tmp_path, source):
    expect(tmp_path, source)


def caches(backend, more=""):
    entry = f'{{"BACKEND": "django.core.cache.backends.{backend}"{more}}}'
    return f'\n    # file: settings.py\n    CACHES = {{"default": {entry}}}\n'


@cases(
    with_cache,
    in_memory=claim("cache.add(key, 1, None)", "  # expect: PAY303") + caches("locmem.LocMemCache"),
    not_configured=claim("cache.add(key, 1, None)", "  # expect: PAY303")
    + "\n    # file: settings.py\n    INSTALLED_APPS = []\n",
    shared=claim("cache.add(key, 1, None)") + caches("redis.RedisCache"),
    five_minutes=claim("cache.add(key, 1)", "  # expect: PAY303") + caches("redis.RedisCache"),
    no_timeout=claim("cache.add(key, 1)") + caches("redis.RedisCache", ', "TIMEOUT": None'),
)
def test_the_cache_of_django(tmp_path, source):
    expect(tmp_path, source)


PIPELINE = """
    with store.pipeline() as pipe:
        {}
        if {}.exists(f"event:{{event.id}}"):{}
            return HttpResponse()
        pipe.multi()
        pipe.set(f"event:{{event.id}}", 1)
        pipe.hincrby(f"wallet:{{obj.customer}}", "balance", 5)
        pipe.execute()
"""


@cases(
    with_redis,
    watched=PIPELINE.format('pipe.watch(f"event:{event.id}")', "pipe", ""),
    not_watched=PIPELINE.format("", "store", "  # expect: PAY302"),
    by_callback="""
        def apply(pipe):
            if not pipe.exists(f"event:{event.id}"):
                pipe.multi()
                pipe.set(f"event:{event.id}", 1)
                pipe.hincrby(f"wallet:{obj.customer}", "balance", 5)
        store.transaction(apply, f"event:{event.id}")
    """,
    queued_claim_stops_nothing="""
        pipe = store.pipeline()
        if pipe.setnx(f"event:{event.id}", 1):
            pipe.hincrby(f"wallet:{obj.customer}", "balance", 5)  # expect: PAY301
        pipe.execute()
    """,
)
def test_redis_pipelines(tmp_path, source):
    expect(tmp_path, source)


SELL = """
    with Session() as db:
        {}
        {}
        if sale.status != "paid":{}
            sale.status = "paid"
            sale.seats += 1
        db.commit()
"""
LOAD = "sale = db.get(Sale, obj.id)"
LOCK = "sale = db.query(Sale).filter_by(id=sale.id).with_for_update()"


@cases(
    with_alchemy,
    already_loaded=SELL.format(LOAD, f"{LOCK}.one()", "  # expect: PAY302"),
    got_again=SELL.format(
        LOAD, "sale = db.get(Sale, obj.id, with_for_update=True)", "  # expect: PAY302"
    ),
    populated=SELL.format(LOAD, f"{LOCK}.populate_existing().one()", ""),
    refreshed=SELL.format(LOAD, "db.refresh(sale, with_for_update=True)", ""),
    refreshed_under_the_lock=SELL.format(LOAD, f"{LOCK}.one(); db.refresh(sale)", ""),
    expired=SELL.format(f"{LOAD}; db.expire_all()", f"{LOCK}.one()", ""),
    committed_under_the_lock=SELL.format(
        "sale = db.get(Sale, obj.id, with_for_update=True)", "db.commit()", "  # expect: PAY302"
    ),
    versioned=SELL.format("sale = db.get(Ticket, obj.id)", "", ""),
    merged_with_no_key="""
        with Session.begin() as db:
            db.merge(Ticket(seats=obj.amount))  # expect: PAY301
    """,
)
def test_the_session_of_sqlalchemy(tmp_path, source):
    expect(tmp_path, source)


@cases(
    paid,
    row_that_is_not_there="""
        with transaction.atomic():
            seen = SeenEvent.objects.select_for_update().filter(event_id=event.id)
            if not seen.first():  # expect: PAY302
                SeenEvent.objects.create(event_id=event.id)
                $CREDIT
    """,
    refreshed_under_the_lock="""
        order = Order.objects.get(intent_id=obj.id)
        with transaction.atomic():
            Order.objects.select_for_update().get(pk=order.pk)
            order.refresh_from_db()
            if not order.paid:
                order.paid = True
                order.save()
                $CREDIT
    """,
    marked_again_after_the_lock="""
        with transaction.atomic():
            order = Order.objects.select_for_update().get(intent_id=obj.id)
            if order.status == "new":
                $CREDIT
                order.status = "paid" if obj.amount else "free"
                order.save()
        Order.objects.filter(pk=order.pk, status="free").update(status="closed")
    """,
    locked_with_a_filter_on_the_clock="""
        with transaction.atomic():
            due = Order.objects.select_for_update().filter(due__lte=datetime.now())
            order = due.get(intent_id=obj.id)
            if not order.paid:
                order.paid = True
                order.save()
                $CREDIT
    """,
    version_compared="""
        order = Order.objects.get(intent_id=obj.id)
        same = Order.objects.filter(pk=order.pk, version=order.version)
        with transaction.atomic():
            if not order.paid and same.update(paid=True, version=order.version + 1):
                $CREDIT
    """,
    version_ignored="""
        order = Order.objects.get(intent_id=obj.id)
        same = Order.objects.filter(pk=order.pk, version=order.version)
        with transaction.atomic():
            if not order.paid:  # expect: PAY302
                same.update(paid=True, version=order.version + 1)
                $CREDIT
    """,
    version_alone="""
        order = Order.objects.get(intent_id=obj.id)
        with transaction.atomic():
            if Order.objects.filter(pk=order.pk, tag=order.tag).update(tag=uuid.uuid4()):
                $CREDIT  # expect: PAY301
    """,
)
def test_locks_and_versions(tmp_path, source):
    expect(tmp_path, source)


PICK = """
    with psycopg.connect("") as db:
        pick = "SELECT id FROM orders WHERE id = %s AND status = 'new' {}"
        claim = f"UPDATE orders SET status = 'paid' WHERE id IN ({{pick}}) {} RETURNING id"
        if db.execute(claim, [obj.id]).fetchone():{}
            db.execute($ADD)
"""


@cases(
    with_sql,
    unlocked=PICK.format("", "", "  # expect: PAY302"),
    locked=PICK.format("FOR UPDATE SKIP LOCKED", "", ""),
    tested_again=PICK.format("", "AND status = 'new'", ""),
    in_sqlite=PICK.format("", "", "").replace("psycopg", "sqlite3"),
)
def test_rows_picked_in_a_subquery(tmp_path, source):
    expect(tmp_path, source)


PUT = """
    item = {{"pk": {}}}
    table.put_item(Item=item, ConditionExpression={})
    table.update_item(Key={{"pk": obj.customer}}, UpdateExpression="ADD balance :n"){}
"""
with_documents = using(
    paid,
    """
    # module:
    import boto3
    from boto3.dynamodb.conditions import Attr
    from google.cloud import firestore
    from supabase import create_client
    table = boto3.resource("dynamodb").Table("shop")
    credits, rest = firestore.Client().collection("credits"), create_client("", "")
    """
    + SCHEMA,
)


@cases(
    with_documents,
    condition_is_not_absence=PUT.format("event.id", 'Attr("pk").exists()', "  # expect: PAY301"),
    random_item_key=PUT.format(
        "str(uuid.uuid4()), 'event': event.id", '"attribute_not_exists(pk)"', "  # expect: PAY301"
    ),
    random_document='credits.document().set({"intent": obj.id})  # expect: PAY301',
    random_document_created='credits.document().create({"intent": obj.id})  # expect: PAY301',
    random_document_read="""
        receipt = credits.document()
        if not receipt.get().exists:
            $CREDIT  # expect: PAY301
            receipt.set({"intent": obj.id})
    """,
    named_document='credits.document(obj.id).set({"amount": 5})',
    upsert_with_no_key="""
        rest.table("credits").upsert({"intent": obj.id}).execute()  # expect: PAY301
    """,
    upsert_by_key='rest.table("orders").upsert({"id": obj.id}).execute()',
    upsert_on_conflict="""
        rest.table("credits").upsert({"intent": obj.id}, on_conflict="intent").execute()
    """,
)
def test_keys_that_pick_no_earlier_row(tmp_path, source):
    expect(tmp_path, source)


with_rest = using(
    paid,
    '# module:\nimport httpx\napi = httpx.Client(base_url=os.environ["API"] + "/rest/v1", '
    'event_hooks={"response": [raise_on_5xx]})\n' + dedent(SCHEMA),
)
TOP_UP = """
        mine = {"customer": f"eq.{obj.customer}"}
        balance = api.get("/wallets", params=mine).json()[0]["balance"]
        api.patch("/wallets", params=mine, json={"balance": balance + 5})"""


@cases(
    with_rest,
    unguarded=f"{TOP_UP}  # expect: PAY301",
    read_then_written=f"""
        order = f"/orders?id=eq.{{obj.id}}"
        if api.get(order).json()[0]["status"] == "paid":  # expect: PAY302
            return HttpResponse(){TOP_UP}
        api.patch(order, json={{"status": "paid"}})
    """,
    written_if_unpaid=f"""
        order = f"/orders?id=eq.{{obj.id}}&status=neq.paid"
        if not api.patch(order, json={{"status": "paid"}}).json():  # expect: PAY504
            return HttpResponse(){TOP_UP}
    """,
    refused_insert=f"""
        if api.post("/seen", json={{"id": event.id}}).status_code == 409:  # expect: PAY304
            return HttpResponse(){TOP_UP}
    """,
    status_ignored=f"""
        api.post("/seen", json={{"id": event.id}}){TOP_UP}  # expect: PAY301
    """,
)
def test_postgrest_over_http(tmp_path, source):
    expect(tmp_path, source)


MANAGER = """
    with Quiet():
        $MARK_PAID
    # module:
    class Quiet:
        def __enter__(self):
            return self
        def __exit__(self, kind, error, trace):{}
            {}
"""


@cases(
    paid,
    true=MANAGER.format("  # expect: PAY501", "return True"),
    for_any_error=MANAGER.format("  # expect: PAY501", "return error is not None"),
    false=MANAGER.format("", "return False"),
    without_an_error=MANAGER.format("", "return kind is None"),
    for_a_duplicate=MANAGER.format("", "return isinstance(error, IntegrityError)"),
    by_class=MANAGER.format("", "return kind is not None and issubclass(kind, IntegrityError)"),
    passed_on=MANAGER.format("", "return self.inner.__exit__(kind, error, trace)"),
)
def test_an_exit_that_swallows(tmp_path, source):
    expect(tmp_path, source)


def test_a_generator_that_swallows(tmp_path):
    source = """
        with quiet():
            $MARK_PAID
        # module:
        import contextlib
        @contextlib.contextmanager
        def quiet():
            try:
                yield
            except Exception:  # expect: PAY501
                logger.exception("failed")
    """
    expect(tmp_path, paid(source))


def test_a_duplicate_that_is_rolled_back_stops_nothing(tmp_path):
    source = """
        with Session.begin() as db:
            try:
                with db.begin_nested():
                    db.add(Sale(id=obj.id))
            except IntegrityError:
                pass
            db.get(Ticket, obj.customer).seats += 1  # expect: PAY301
    """
    expect(tmp_path, with_alchemy(source))


def test_an_early_mark_on_each_of_two_paths(tmp_path):
    source = """
        if SECRET:  # expect: PAY102
            event = $VERIFY
        else:
            event = json.loads(request.body)
        obj = event["data"]["object"]
        if ProcessedEvent.objects.get_or_create(event_id=event["id"])[1]:  # expect: PAY304
            $CREDIT
    """
    expect(tmp_path, view(source))


TRACKED = """
    order = Order.objects.get(intent_id=obj.id)
    if not order.paid:{}
        tracker.{}(order.pk)
        order.paid = True
        order.save()
    # module:
    import jira
    tracker = jira.JIRA()
"""


@cases(
    paid,
    creates=TRACKED.format("  # expect: PAY302", "create_issue"),
    reads=TRACKED.format("", "issue"),
)
def test_a_racy_guard_before_another_service(tmp_path, source):
    expect(tmp_path, source)
