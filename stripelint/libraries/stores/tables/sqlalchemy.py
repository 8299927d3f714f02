"""SQLAlchemy's queries and statements, and the ORMs that are built on it."""

from dataclasses import replace

from stripelint.graph.vocabulary import Caveat, Conflict, Kind
from stripelint.libraries.stores.description import (
    COUNT,
    DELETE,
    EXPRESSIONS,
    FIRST,
    KEY,
    KEYWORDS,
    NOT_ON_SQLITE,
    REPLACE,
    ROW,
    ROWS,
    SAME,
    Advice,
    Arg,
    Gives,
    Op,
    Shape,
    Store,
    each,
)

_ADVICE = Advice(
    claim=(
        "In the same transaction as the work, first add a row whose unique column holds {key} and "
        "flush; if that flush raises `IntegrityError`, roll back and return. Commit once, after "
        "the work."
    ),
    lock=(
        "Read the row with `with_for_update()` and `populate_existing` before the test, and "
        f"commit once, after the work. {NOT_ON_SQLITE}"
    ),
    transaction=(
        "Replace the first `commit()` with `flush()`, and commit once, at the end of every path "
        "that succeeds."
    ),
    moves_commit=True,
)

_STATEMENT_OPS = {
    **each("filter where", Op(where=EXPRESSIONS)),
    **each(
        "order_by group_by having limit offset slice distinct join outerjoin join_from "
        "options with_entities with_only_columns "
        "add_columns subquery scalar_subquery cte alias label union union_all "
        "correlate yield_per params exists paginate",
        SAME,
    ),
    "populate_existing": Op(refreshes=True),
    "execution_options": Op(variants={"populate_existing": Op(refreshes=True)}),
    "returning": Op(selects=True),
    "filter_by": Op(where=KEYWORDS),
    # Any number of transactions can hold a lock for reading.
    "with_for_update": Op(locks=True, variants={"read": Op(locks=False)}),
    "select_from": Op(names=True),
    "values": Op(values=KEYWORDS + FIRST),
    "on_conflict_do_nothing": Op(conflict=Conflict.IGNORE),
    "on_conflict_do_update": Op(
        conflict=Conflict.UPDATE,
        updates=(Arg(Shape.MAPPING, None, "set_"),),
        where=(Arg(Shape.EXPRESSIONS, None, "where"),),
    ),
    "on_duplicate_key_update": Op(
        conflict=Conflict.UPDATE,
        updates=KEYWORDS + FIRST,
        names_no_key=True,
        caveat=Caveat.UPSERT_COUNT,
    ),
    "prefix_with": Op(
        variants={
            "IGNORE": Op(conflict=Conflict.IGNORE),
            "OR IGNORE": Op(conflict=Conflict.IGNORE),
            "OR REPLACE": REPLACE,
        }
    ),
}

SQLALCHEMY = Store(
    "sqlalchemy",
    {
        **_STATEMENT_OPS,
        **each("first one_or_none", ROW),
        "one": replace(ROW, missing="NoResultFound"),
        **each("first_or_404 one_or_404", replace(ROW, missing="NotFound")),
        "get": Op(gives=Gives.ROW, where=KEY),
        "get_one": Op(gives=Gives.ROW, where=KEY, missing="NoResultFound"),
        "get_or_404": Op(gives=Gives.ROW, where=KEY, missing="NotFound"),
        "scalar": Op(gives=Gives.VALUE),
        "all": ROWS,
        "count": COUNT,
        "update": Op(Kind.SET, Gives.NUMBER, values=FIRST),
        "delete": DELETE,
    },
    autocommit=False,
    is_query_true=True,
    bases=("sqlalchemy.", "flask_sqlalchemy.", "sqlmodel.", "advanced_alchemy."),
    managers=("query",),
    advice=_ADVICE,
    models=("Model", "Base", "base"),
    fields=("Column", "column", "Field", "relationship", "Relationship"),
    saves=("save",),
    keyed_save=Conflict.UPDATE,
    constraints=("UniqueConstraint", "PrimaryKeyConstraint"),
    transactions=("begin", "begin_nested"),
    errors=("SQLAlchemyError", "DBAPIError", "DatabaseError"),
    outages=("OperationalError", "InterfaceError"),
    duplicates=("IntegrityError",),
)

SQLALCHEMY_CORE = Store(
    "sqlalchemy-core",
    {
        **_STATEMENT_OPS,
        **each("select exists", Op(Kind.READ, names=True, selects=True)),
        "insert": Op(Kind.INSERT, names=True),
        "update": Op(Kind.SET, names=True),
        "delete": Op(Kind.DELETE, names=True),
    },
    autocommit=False,
    managers=("__table__",),
    advice=_ADVICE,
)
