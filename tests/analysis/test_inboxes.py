"""A handler that stores the event and the worker that drains it, each correct and with one edit."""

from textwrap import dedent

import pytest
from harness import expect

FLASK = """
import json, os, stripe
from flask import Flask, request
from worker import *
app = Flask(__name__)

@app.post("/stripe")
def webhook():
    event = stripe.Webhook.construct_event(
        request.get_data(), request.headers["Stripe-Signature"], os.environ["SECRET"]
    )
"""

DJANGO = f"""{FLASK}
    Letter.objects.get_or_create(ref=event.id, defaults=dict(kind=event.type, body=event.to_dict()))
    return "", 200
# file: models.py
from django.db import models
class Letter(models.Model):
    ref = models.CharField(unique=True)
    kind = models.CharField()
    body = models.JSONField()
    stage = models.CharField(default="new")
class Purse(models.Model):
    customer = models.CharField(unique=True)
    coins = models.IntegerField()
# file: worker.py
from django.db import transaction
from django.db.models import F
from models import Letter, Purse

def apply(letter):
    if letter.kind == "invoice.paid":
        paid = letter.body["data"]["object"]
        Purse.objects.filter(customer=paid["customer"]).update(coins=F("coins") + 5)

@transaction.atomic
def tick():
    for letter in Letter.objects.select_for_update().filter(stage="new"):
        try:
            apply(letter)
        except Exception:
            letter.stage = "failed"
        else:
            letter.stage = "read"
        letter.save()

def retry_by_hand(pk):
    letter = Letter.objects.get(pk=pk)
    apply(letter)
    letter.stage = "read"
    letter.save()

def retry_failed():
    for letter in Letter.objects.filter(stage="failed"):
        apply(letter)
        letter.delete()

def report():
    for letter in Letter.objects.all():
        apply(letter)
"""

ALCHEMY = f"""{FLASK}
    with Session() as db:
        db.add(Letter(ref=event.id, text=request.get_data().decode()))
        try:
            db.commit()
        except IntegrityError:
            db.rollback()
    return "", 200
# file: worker.py
import json, threading
from sqlalchemy import Column, Integer, String, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import declarative_base, sessionmaker
Base, Session = declarative_base(), sessionmaker()
class Letter(Base):
    __tablename__ = "letters"
    id = Column(Integer, primary_key=True)
    ref = Column(String, unique=True)
    text = Column(String)
    read_at = Column(Integer)
class Purse(Base):
    __tablename__ = "purses"
    customer = Column(String, primary_key=True)
    coins = Column(Integer)

class Letters:
    model = Letter
    def __init__(self, db):
        self.db = db
    def oldest(self):
        query = select(self.model).where(self.model.read_at.is_(None)).with_for_update()
        return self.db.scalars(query.limit(1)).first()

def poll():
    while True:
        with Session() as db:
            letter = Letters(db).oldest()
            if letter is None:
                continue
            letter.read_at = 1
            event = json.loads(letter.text)
            if event["type"] == "invoice.paid":
                mine = Purse.customer == event["data"]["object"]["customer"]
                db.execute(update(Purse).where(mine).values(coins=Purse.coins + 5))
            db.commit()

def start():
    threading.Thread(target=poll).start()
"""

SQL = f"""{FLASK}
    with psycopg.connect() as db:
        db.execute(STORE, (event.id, event.type, Jsonb(event.to_dict())))
    return "", 200
# file: schema.sql
CREATE TABLE letters (id serial, ref text UNIQUE, kind text, body jsonb, stage text);
# file: worker.py
import psycopg
from psycopg.types.json import Jsonb
STORE = "INSERT INTO letters (ref, kind, body) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING"
TAKE = '''
    UPDATE letters SET stage = 'taken' WHERE id = (
        SELECT id FROM letters WHERE stage IS NULL ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED
    ) RETURNING id, kind, body
'''
def tick():
    with psycopg.connect() as db:
        row = db.execute(TAKE).fetchone()
        if not row:
            return
        number, kind, body = row
        db.commit()
        thing = body["data"]["object"]
        if kind == "invoice.paid":
            db.execute("UPDATE purses SET coins = coins + 5 WHERE owner = %s", [thing["customer"]])
        db.execute("UPDATE letters SET stage = 'read' WHERE id = %s", [number])
"""

MONGO = f"""{FLASK}
    fields = dict(body=event.to_dict(), stage="new")
    db.letters.update_one(dict(_id=event.id), {{"$setOnInsert": fields}}, upsert=True)
    return "", 200
# file: worker.py
import pymongo
db = pymongo.MongoClient().shop
def tick():
    letter = db.letters.find_one_and_update(dict(stage="new"), {{"$set": dict(stage="taken")}})
    if letter is None:
        return
    if letter["body"]["type"] == "invoice.paid":
        customer = letter["body"]["data"]["object"]["customer"]
        db.purses.update_one(dict(customer=customer), {{"$inc": dict(coins=5)}})
    db.letters.update_one(dict(_id=letter["_id"]), {{"$set": dict(stage="read")}})
"""

BY_ROW_ID = f"""{FLASK}
    letter, _ = Letter.objects.get_or_create(ref=event.id, defaults=dict(body=str(event)))
    open_letter.delay(letter.pk)
    return "", 200
# file: worker.py
import json, stripe
from celery import shared_task
from django.db import models, transaction
class Letter(models.Model):
    ref = models.CharField(unique=True)
    body = models.TextField()
    read = models.BooleanField(default=False)
class Purse(models.Model):
    customer = models.CharField(unique=True)

@shared_task
@transaction.atomic
def open_letter(pk):
    letter = Letter.objects.select_for_update().get(pk=pk)
    if letter.read:
        return
    event = stripe.Event.construct_from(json.loads(letter.body), None)
    if event.type == "invoice.paid":
        purse = Purse.objects.filter(customer=event.data.object.customer)
        purse.update(coins=models.F("coins") + 5)
    letter.read = True
    letter.save()
"""

APPS = {"django": DJANGO, "alchemy": ALCHEMY, "sql": SQL, "mongo": MONGO, "row_id": BY_ROW_ID}
UNIQUE = "ref = models.CharField(unique=True)"

# The app, an edit, and the finding that it brings on the line that holds some text.
DEFECTS = {
    "no_unique_key": (DJANGO, UNIQUE, "ref = models.CharField()", "PAY302", "get_or_create"),
    "no_lock": (DJANGO, ".select_for_update()", "", "PAY302", 'filter(stage="new")'),
    "done_on_failure": (DJANGO, 'stage = "failed"', 'stage = "read"', "PAY501", "except Exc"),
    "plain_column": (ALCHEMY, "String, unique=True", "String", "PAY301", "db.execute"),
    "unlocked_repository": (ALCHEMY, ".with_for_update()", "", "PAY302", "letter is None"),
    "done_first": (ALCHEMY, "read_at = 1", "read_at = 1; db.commit()", "PAY304", "read_at = 1"),
    "nothing_to_conflict_with": (SQL, "text UNIQUE", "text", "PAY301", "UPDATE purses"),
    "stored_afresh": (MONGO, "$setOnInsert", "$set", "PAY301", "db.purses"),
    "two_rows_two_tasks": (BY_ROW_ID, UNIQUE, "ref = models.CharField()", "PAY302", "get_or_cr"),
    "unlocked_task": (BY_ROW_ID, ".select_for_update()", "", "PAY302", "if letter.read"),
}


def marked(source, code, text):
    lines = source.split("\n")
    index = next(n for n, line in enumerate(lines) if text in line)
    lines[index] += f"  # expect: {code}"
    return "\n".join(lines)


@pytest.mark.parametrize("name", APPS)
def test_a_correct_inbox_is_followed_and_clean(tmp_path, name):
    (handler,) = expect(tmp_path, APPS[name]).handlers
    assert (handler.events, handler.undecided) == (("invoice.paid",), ())


@pytest.mark.parametrize("name", DEFECTS)
def test_a_defect_at_either_end(tmp_path, name):
    app, old, new, code, text = DEFECTS[name]
    assert old in app
    expect(tmp_path, marked(app.replace(old, new), code, text))


def test_storing_a_forged_event_is_an_effect(tmp_path):
    check = dedent(FLASK).partition("event = ")[2]
    unsigned = DJANGO.replace(check, "stripe.Event.construct_from(request.get_json(), None)\n")
    expect(tmp_path, marked(unsigned, "PAY101", "construct_from"))


def test_an_event_of_another_provider_is_not_taken_for_stripes(tmp_path):
    other = """
@app.post("/stripe/../paddle/webhook")
def other_webhook():
    data = request.get_json()
    Letter.objects.create(provider="paddle", kind=data["type"], body=data)
    return "", 200
# file: models.py"""
    source = DJANGO.replace("# file: models.py", other)
    source = source.replace("if letter.kind", 'if letter.provider == "stripe" and letter.kind')
    assert [each.function for each in expect(tmp_path, source).handlers] == ["webhook"]
