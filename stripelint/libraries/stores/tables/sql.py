"""Drivers that take SQL as text."""

from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores.description import Advice, Store

_ADVICE = Advice(
    claim=(
        "In the same transaction as the work, first insert {key} into a unique column with "
        "`ON CONFLICT DO NOTHING` (in MySQL, `INSERT IGNORE`), and return if no row was inserted "
        "(`rowcount`, or `RETURNING`). With autocommit off, commit once, after the work."
    ),
    lock=(
        "Put the test into the `UPDATE`'s `WHERE` clause, and do the work, in the same "
        "transaction, only if `rowcount` is 1."
    ),
    transaction=(
        "Run both in one transaction, with autocommit off, and commit once, after the work."
    ),
    moves_commit=True,
)

SQL = Store(
    "sql",
    {},
    autocommit=False,
    advice=_ADVICE,
    transactions=("begin", "transaction"),
    errors=("Error", "DatabaseError", "PostgresError", "MySQLError"),
    outages=("OperationalError", "InterfaceError"),
    duplicates=("IntegrityError", "UniqueViolation", "UniqueViolationError"),
)

ADVISORY = "advisory lock"
ADVISORY_LOCKS = {
    **dict.fromkeys(("pgadvisorylock", "pgadvisoryxactlock", "getlock"), Kind.LOCK),
    **dict.fromkeys(("pgtryadvisorylock", "pgtryadvisoryxactlock"), Kind.LOCK),
    **dict.fromkeys(("pgadvisoryunlock", "pgadvisoryunlockall", "releaselock"), Kind.UNLOCK),
}
"""SQL's functions, without their underscores."""

DRIVERS = frozenset(
    "sqlite3 aiosqlite psycopg psycopg2 psycopg_pool asyncpg pg8000 pymysql MySQLdb mysql aiomysql "
    "asyncmy pyodbc databases django sqlalchemy sqlmodel flask_sqlalchemy peewee".split()
)
AUTOCOMMIT_DRIVERS = ("asyncpg", "aiopg", "databases", "django", "peewee", "playhouse", "tortoise")
CONNECTION_DRIVERS = ("sqlite3", "psycopg", "psycopg2", "psycopg_pool")
"""Drivers whose connection commits at the end of a `with` block."""
POOLS = {
    "connection": frozenset(("ConnectionPool", "AsyncConnectionPool")),
    "getconn": frozenset(("SimpleConnectionPool", "ThreadedConnectionPool", "ConnectionPool")),
    **dict.fromkeys(
        ("acquire", "execute", "fetch", "fetchrow", "fetchval"), frozenset(("create_pool",))
    ),
    "get_connection": frozenset(("MySQLConnectionPool",)),
}
"""For each method that lends or borrows a connection, the calls that make a pool which has it."""
RECEIPT_DRIVERS = (
    "sqlite3",
    "aiosqlite",
    "psycopg",
    "psycopg_pool",
    "sqlalchemy",
    "sqlmodel",
    "flask_sqlalchemy",
)
"""Drivers whose `execute` gives a cursor or a result, which is always true."""
