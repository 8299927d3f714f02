"""Summaries of SQL statements."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stripelint.libraries.stores.sql import Predicate, Statement, Term, looks_like_sql, statements

FIRST, SECOND = Term(params=(0,)), Term(params=(1,))


def only(text: str) -> Statement:
    assert looks_like_sql(text)
    (statement,) = statements(text)
    return statement


@pytest.mark.parametrize(
    "text",
    ["Update failed", "Select a plan from the list", "delete", "with thanks", "commit failed", ""],
)
def test_prose_is_not_sql(text: str) -> None:
    assert not looks_like_sql(text)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("?", "?", (0, 1)),
        ("%s", "%s::uuid", (0, 1)),
        ("$2", "$1", (1, 0)),
        ("?2", "?1", (1, 0)),
        (":limit", ":end::uuid", ("limit", "end")),
        ("%(plan)s", "%(Id)s", ("plan", "Id")),
        ("@plan", "@id", ("plan", "id")),
    ],
)
def test_placeholder_styles(first: str, second: str, expected: tuple[int | str, int | str]) -> None:
    assert only(f'-- why?\nUPDATE app."Users" SET plan={first} WHERE `id`={second};') == Statement(
        "update",
        "users",
        values={"plan": Term(params=expected[:1])},
        condition=(Predicate("id", "==", Term(params=expected[1:])),),
    )


@pytest.mark.parametrize(
    ("assignment", "position"),
    [
        ("note = 'paid? 10:30; %%s'", 0),
        ("note = 'it\\'s'", 0),
        ("flag = data ? 'key'", 0),
        ("ends = now() + INTERVAL '%s days'", 1),
    ],
)
def test_placeholders_are_counted_as_the_driver_does(assignment: str, position: int) -> None:
    (test,) = only(f"UPDATE t SET {assignment} WHERE id = %s").where
    assert test.term.params == (position,)


@pytest.mark.parametrize(
    ("value", "term"),
    [
        ("-1", Term(literals=(-1,))),
        ("'paid'::state", Term(literals=("paid",))),
        ('"paid"', Term(literals=("paid",))),
        ("'__hole__'", Term()),
        ("COALESCE(n, 0) + ?", Term((0,), ("n",), arithmetic=True)),
        ("GREATEST(n - ?, 0)", Term((0,), ("n",), arithmetic=True)),
        ("COALESCE(?, n)", Term((0,), ("n",))),
        ("GREATEST(n, NOW() + INTERVAL '1 day')", Term(columns=("n",), clock=True)),
        ("DATE_ADD(n, INTERVAL ? DAY)", Term((0,), ("n",), arithmetic=True)),
        ("datetime(n, '+30 days')", Term(columns=("n",), arithmetic=True)),
        ("n || ?", Term((0,), ("n",), arithmetic=True)),
        ("n || ?::jsonb", Term((0,), ("n",))),
        ("datetime('now')", Term(clock=True)),
        ("CURRENT_TIMESTAMP", Term(clock=True)),
        ("gen_random_uuid()", Term(clock=True)),
    ],
)
def test_terms(value: str, term: Term) -> None:
    assert only(f"UPDATE t SET n = {value}").values == {"n": term}


@pytest.mark.parametrize(
    ("condition", "op", "term"),
    [
        ("a IS NULL", "==", Term(literals=(None,))),
        ("a IS NOT NULL", "!=", Term(literals=(None,))),
        ("a", "==", Term(literals=(True,))),
        ("NOT a", "!=", Term(literals=(True,))),
        ("a IS DISTINCT FROM ?", "!=", FIRST),
        ("? > t.a", "<", FIRST),
        ("COALESCE(a, 0) <= ?", "<=", FIRST),
        ("a NOT IN ('x', 'y')", "not in", Term(literals=("x", "y"))),
        ("a IN ('x', ?)", "in", FIRST),
        ("a IN %s", "in", FIRST),
        ("a = ANY($1)", "in", FIRST),
        ("a <> ALL(ARRAY['x'])", "not in", Term(literals=("x",))),
        ("(1 = 1 OR a = ?)", "==", FIRST),
    ],
)
def test_predicates(condition: str, op: str, term: Term) -> None:
    assert only(f"DELETE FROM t WHERE {condition}").where == (Predicate("a", op, term),)


@pytest.mark.parametrize(
    ("text", "on_conflict", "columns"),
    [
        ("INSERT INTO t (id) VALUES (?)", "error", ()),
        ("INSERT OR IGNORE INTO t (id) VALUES (?)", "ignore", ()),
        ("INSERT IGNORE INTO t (id) VALUES (%s)", "ignore", ()),
        ("INSERT INTO t (id) VALUES ($1) ON CONFLICT (id) DO NOTHING", "ignore", ("id",)),
        ("INSERT INTO t (id) VALUES (%s) ON DUPLICATE KEY UPDATE id = id", "ignore", ()),
        (
            "INSERT INTO t (id) SELECT ? WHERE NOT EXISTS (SELECT 1 FROM t WHERE id = ?)",
            "look",
            ("id",),
        ),
        ("REPLACE INTO t (id) VALUES (?)", "update", ()),
    ],
)
def test_conflict_clauses(text: str, on_conflict: str, columns: tuple[str, ...]) -> None:
    statement = only(text)
    assert (statement.table, statement.values) == ("t", {"id": FIRST})
    assert (statement.on_conflict, statement.conflict_columns) == (on_conflict, columns)


@pytest.mark.parametrize(
    "clause",
    [
        "ON CONFLICT (id) DO UPDATE SET n = t.n + EXCLUDED.n",
        "ON DUPLICATE KEY UPDATE n = n + VALUES(n)",
        "AS new ON DUPLICATE KEY UPDATE n = n + new.n",
    ],
)
def test_an_upsert_reads_the_inserted_value(clause: str) -> None:
    statement = only(f"INSERT INTO t (id, n) VALUES (%s, %s) {clause}")
    assert statement.updates == {"n": Term((1,), ("n",), arithmetic=True)}


def test_an_upsert_can_be_conditional() -> None:
    statement = only(
        "INSERT INTO t (id, seen) VALUES (?, ?) ON CONFLICT (id)"
        " DO UPDATE SET seen = excluded.seen WHERE excluded.seen > t.seen RETURNING id"
    )
    assert statement.where == (Predicate("seen", "<", SECOND),)
    assert statement.selected == ("id",)


def test_result_columns() -> None:
    statement = only("SELECT t.id, 1, COUNT(*) AS n, a AS b, t.* FROM t FOR UPDATE SKIP LOCKED")
    assert statement.selected == ("id", "1", "$count", "b", "*")
    assert statement.locks


def test_exists_reads_the_inner_table() -> None:
    assert only("SELECT EXISTS(SELECT 1 FROM seen WHERE id = ?)") == Statement(
        "select", "seen", ("$count",), condition=(Predicate("id", "==", FIRST),)
    )


@pytest.mark.parametrize(
    ("text", "verb"),
    [
        ("BEGIN", "begin"),
        ("START TRANSACTION", "begin"),
        ("BEGIN IMMEDIATE", "lock"),
        ("LOCK TABLE t IN EXCLUSIVE MODE", "lock"),
        ("SELECT pg_advisory_xact_lock(hashtext(%s))", "lock"),
        ("SELECT GET_LOCK(%s, 10)", "lock"),
        ("COMMIT;", "commit"),
        ("rollback", "rollback"),
        ("CREATE TABLE t (id int)", "other"),
    ],
)
def test_verbs(text: str, verb: str) -> None:
    assert only(text).verb == verb


def test_positions_run_on_through_several_statements() -> None:
    claim, credit, delete = statements(
        "WITH claim AS (INSERT INTO seen VALUES (%s) ON CONFLICT DO NOTHING RETURNING id)"
        " UPDATE users SET n = %s FROM claim; DELETE FROM carts WHERE id = %s"
    )
    assert (claim.table, claim.values, claim.on_conflict) == ("seen", {"0": FIRST}, "ignore")
    assert (credit.table, credit.values) == ("users", {"n": SECOND})
    assert delete.where[0].term.params == (2,)


@pytest.mark.parametrize(
    ("text", "table", "tested", "partial"),
    [
        ("UPDATE __hole__.t SET a = 1 WHERE id = ?", "t", ["id"], False),
        ("SELECT a FROM app___hole__ WHERE id = __hole__", "", ["id"], False),
        ("SELECT a FROM {} WHERE id = $__hole__", "", ["id"], False),
        ("UPDATE t SET __hole__ WHERE id = ?", "t", ["id"], True),
        ("UPDATE t SET a = %s__hole__ WHERE id = %s __hole__ __hole__", "t", ["id"], True),
        ("DELETE FROM t WHERE __hole__", "t", [], True),
        ("SELECT a FROM t __hole__", "t", [], True),
        ("INSERT INTO t (__hole__) VALUES (__hole__)", "t", [], True),
        ("INSERT INTO t (a, b) VALUES %s", "t", [], True),
        ("UPDATE t SET ) nonsense (", "t", [], True),
    ],
)
def test_holes(text: str, table: str, tested: list[str], partial: bool) -> None:
    statement = only(text)
    assert (statement.table, statement.partial) == (table, partial)
    assert [test.column for test in statement.where] == tested


def test_an_unreadable_insert_keeps_its_conflict_clause(caplog: pytest.LogCaptureFixture) -> None:
    statement = only("INSERT INTO t (a) VALUES (?) ON CONFLICT __hole__ DO NOTHING")
    assert (statement.verb, statement.table, statement.on_conflict) == ("insert", "t", "ignore")
    assert not caplog.records


def test_deep_nesting_leaves_the_outline() -> None:
    assert only(f"DELETE FROM t WHERE {'(' * 3000}a{')' * 3000}").table == "t"


WORDS = "select insert into update set delete from where with as values on conflict do t a = , ( ) "
WORDS += "; ? %s $1 :x ' \" $$ -- /* __hole__ not in exists 1 +"


@given(st.sampled_from(WORDS.split()[:8]), st.lists(st.sampled_from(WORDS.split())))
def test_nonsense_never_raises(verb: str, rest: list[str]) -> None:
    statements(" ".join([verb, *rest]))


def test_sqlglot_is_imported_only_to_parse() -> None:
    program = (
        "import sys; from stripelint.libraries.stores import sql;"
        "from stripelint.libraries.stores.migrations import ddl;"
        "sql.statements('BEGIN'); list(ddl.sql_changes('CREATE TABLE t (a int UNIQUE)'));"
        "assert 'sqlglot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
