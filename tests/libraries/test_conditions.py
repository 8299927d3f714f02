"""Every store's way to write `a and (b or not c)` gives the same tree."""

from itertools import product

import pytest
from libraries.graphs import effects

from stripelint.graph.conditions import matches, required

MODULE = """
    import beanie, boto3, peewee, prisma, pymongo, requests, sqlite3, supabase, tortoise
    from boto3.dynamodb.conditions import Attr
    from django.db import models
    from django.db.models import Q
    from sqlalchemy import and_, not_, or_, orm, select
    class Django(models.Model): ...
    class Tortoise(tortoise.Model): ...
    class P(peewee.Model): ...
    class B(beanie.Document): ...
    class A(orm.DeclarativeBase):
        __tablename__ = "t"
    db, session = sqlite3.connect("db"), orm.Session()
    mongo, table = pymongo.MongoClient().db.t, boto3.resource("dynamodb").Table("t")
    rest = supabase.create_client().table("t").select("*")
"""


@pytest.mark.parametrize(
    "statement",
    [
        'db.execute("SELECT * FROM t WHERE a = 1 AND (b = 1 OR NOT c = 1)")',
        'db.execute("DELETE FROM t WHERE 1 = 1 AND NOT (a <> 1 OR b <> 1 AND c = 1)")',
        "Django.objects.filter(Q() | Q(b=1) | ~Q(c=1), a=1).first()",
        "Django.objects.filter(a=1).exclude(~Q(b=1), c=1).first()",
        'await Tortoise.filter(Q(b=1, c__not=1, join_type="OR"), a=1).first()',
        "session.query(A).filter(A.a == 1, or_(A.b == 1, not_(A.c == 1))).first()",
        "session.execute(select(A).where((A.a == 1) & ~and_(A.b != 1, A.c == 1)))",
        "P.select().where(P.a == 1, (P.b == 1) | ~(P.c == 1)).first()",
        "await B.find(B.a == 1, beanie.operators.Or(B.b == 1, B.c != 1)).to_list()",
        'mongo.find_one({"a": 1, "$or": [{"b": 1}, {"c": {"$not": {"$eq": 1}}}]})',
        'mongo.find_one({"$nor": [{"a": {"$ne": 1}}, {"b": {"$ne": 1}, "c": 1}]})',
        'await prisma.Prisma().t.find_first(where={"a": 1, "OR": [{"b": 1}, {"NOT": {"c": 1}}]})',
        'table.scan(FilterExpression="(a = :x) and (b = :x OR NOT (c = :x))")',
        'table.scan(FilterExpression=Attr("a").eq(1) & (Attr("b").eq(1) | ~Attr("c").eq(1)))',
        'rest.eq("a", 1).or_(f"b.eq.{event.id},c.not.eq.1").execute()',
        'requests.get("https://db.test/rest/v1/t?select=*&a=eq.1&not.and=(b.neq.1,c.eq.1)")',
    ],
)
def test_a_condition_keeps_its_shape(tmp_path, statement):
    [effect] = effects(tmp_path, MODULE, statement)
    assert sorted(each.column for each in effect.where) == ["a", "b", "c"]
    assert [(each.column, each.op) for each in required(effect)] == [("a", "==")]
    for a, b, c in product((True, False), repeat=3):
        row = {"a": a, "b": b, "c": c}
        found = matches(effect, lambda leaf, row=row: row[leaf.column] == (leaf.op == "=="))
        assert found == (a and (b or not c))
    assert matches(effect, lambda leaf: {"a": True, "b": False}.get(leaf.column)) is None


@pytest.mark.parametrize(
    "statement",
    [
        "db.execute(\"SELECT * FROM t WHERE a = 1 OR b LIKE 'x%'\")",
        'session.query(A).filter(or_(A.a == 1, A.b.like("x%"))).first()',
        'table.scan(FilterExpression="a = :x OR size(b) > :x")',
        'rest.or_("a.eq.1,b.like.x*").execute()',
    ],
)
def test_what_is_not_read_may_hold(tmp_path, statement):
    [effect] = effects(tmp_path, MODULE, statement)
    assert required(effect) == ()
    assert (matches(effect, lambda _: True), matches(effect, lambda _: False)) == (True, None)
