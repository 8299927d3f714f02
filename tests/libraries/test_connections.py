"""Which effects go through the same connection."""

import pytest
from libraries.graphs import effects

MODULE = """
    import flask, flask_sqlalchemy, functools, os, psycopg, redis, sqlite3
    from django.db import connection, models, transaction
    from sqlalchemy import create_engine, orm
    WRITE = "UPDATE t SET n = n + 1"
    engine = create_engine(os.environ["URL"])
    Session = orm.sessionmaker(engine)
    Scoped, db = orm.scoped_session(Session), flask_sqlalchemy.SQLAlchemy()
    class Django(models.Model): ...
    class Row(orm.DeclarativeBase):
        __tablename__ = "t"
    def connect():
        return sqlite3.connect("db")
    def either():
        if os.environ["PG"]:
            return psycopg.connect()
        return sqlite3.connect("db")
    def of_request():
        if "db" not in flask.g:
            flask.g.db = connect()
        return flask.g.db
    kept = None
    def of_process():
        global kept
        if kept is None:
            kept = connect()
        return kept
    @functools.lru_cache
    def cached():
        return connect()
"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a, b = connect(), connect(); a.cursor().execute(WRITE); b.commit(); a.commit()", "aba"),
        ("a = either(); a.execute(WRITE); a.commit()", "aa"),
        ("of_process().execute(WRITE); of_process().commit()", "aa"),
        ("cached().execute(WRITE); cached().commit()", "aa"),
        (
            "a = Session(); a.get(Row, 1).n = 1; a.add(Row()); Session().commit(); a.flush()",
            "aaaba",
        ),
        ("a = Session(); a.query(Row).delete(); a.connection().execute(WRITE); a.commit()", "aaa"),
        ("row = Session().get(Row, 1); row.n = 1; b = Session(); b.add(row); b.commit()", "??a"),
        ("with engine.begin() as a: orm.Session(bind=a).execute(WRITE)", "aa"),
        (
            "with Session() as a, a.begin(): a.execute(WRITE); engine.connect().execute(WRITE)",
            "aba",
        ),
        ("with Session.begin() as a, engine.begin() as b: b.execute(WRITE)", "aab"),
        ("Scoped().execute(WRITE); Scoped.commit()", "aa"),
        ("db.session.add(Row()); db.session.commit()", "aa"),
        ("with transaction.atomic(): Django().save(); connection.cursor().execute(WRITE)", "aaa"),
        ("connect().execute(WRITE); redis.Redis().pipeline().incr('n').execute()", "abb"),
        ("unknown.execute(WRITE); unknown.commit()", "??"),
    ],
)
def test_identity(tmp_path, body, expected):
    found = [e.connection for e in effects(tmp_path, MODULE, body) if e.kind.name != "ROLLBACK"]
    known = [each for each in dict.fromkeys(found) if each is not None]
    assert "".join("?" if each is None else "ab"[known.index(each)] for each in found) == expected


def test_one_that_a_request_keeps_is_not_taken_for_two(tmp_path):
    found = effects(tmp_path, MODULE, "of_request().execute(WRITE); of_request().commit()")
    assert len({each.connection for each in found} - {None}) == 1
