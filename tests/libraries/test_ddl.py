"""Unique keys in SQL and Prisma schemas."""

import pytest

from stripelint.libraries.stores.migrations.database import Database
from stripelint.libraries.stores.migrations.ddl import sql_changes
from stripelint.libraries.stores.migrations.prisma import prisma_changes


def table(name: str, *keys: str, created: bool = True):
    return name, [frozenset(key.split()) for key in keys], created


def outcome(changes):
    return [
        (name, [key.columns for key in each.keys], each.is_complete and not each.is_doubtful)
        for name, each in Database(changes).tables.items()
        if each.keys or each.is_complete
    ]


def declared_keys(ddl: str):
    return outcome(sql_changes(ddl))


@pytest.mark.parametrize(
    ("columns", "keys"),
    [
        ("id numeric(9, 2) PRIMARY KEY, a text[] NOT NULL UNIQUE, b text", ["id", "a"]),
        ("a int, b int, CONSTRAINT pk PRIMARY KEY (a, b DESC)", ["a b"]),
        ("`a` text, UNIQUE KEY `one` (`a`(191)), KEY other (b)", ["a"]),
        ("key text PRIMARY KEY", ["key"]),
        ("\"unique\" text DEFAULT 'unique', -- unique\n b int REFERENCES u (id)", []),
    ],
)
def test_create_table(columns: str, keys: list[str]) -> None:
    ddl = f'CREATE TABLE IF NOT EXISTS app."T" ({columns}) ENGINE=InnoDB'
    assert declared_keys(ddl) == [table("t", *keys)]


@pytest.mark.parametrize(
    "ddl",
    [
        "CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS i ON t (a) WHERE (b IS NOT NULL)",
        "CREATE UNIQUE INDEX ON ONLY public.t USING btree (lower((a)::text))",
        "ALTER TABLE ONLY t ADD CONSTRAINT one UNIQUE (a)",
        "ALTER TABLE t ADD b int, ADD COLUMN IF NOT EXISTS a text UNIQUE",
        "DO $$ BEGIN IF NOT EXISTS (SELECT 1) THEN ALTER TABLE t ADD UNIQUE (a); END IF; END $$",
        "DO $x$ BEGIN EXECUTE 'CREATE UNIQUE INDEX i ON t (a)'; END $x$",
    ],
)
def test_keys_added_later(ddl: str) -> None:
    assert declared_keys(ddl) == [table("t", "a", created=False)]


def test_a_table_defined_elsewhere_may_have_more_keys() -> None:
    assert declared_keys("CREATE TABLE t (LIKE u INCLUDING ALL)") == []
    assert declared_keys("CREATE TABLE t (id __hole__, a int UNIQUE)") == [
        table("t", "a", created=False)
    ]


def test_a_rebuilt_table_takes_its_keys_along() -> None:
    ddl = "CREATE TABLE t (a); CREATE TABLE u (a UNIQUE); DROP TABLE t; ALTER TABLE u RENAME TO t"
    assert table("t", "a") in declared_keys(ddl)


LONG = "payments_that_were_made_through_the_hosted_page"
KEYED = "CREATE TABLE t (a int UNIQUE, b int)"
NAMED = "CREATE TABLE t (a int, b int); CREATE UNIQUE INDEX k ON t (a)"


@pytest.mark.parametrize(
    "ddl",
    [
        f'{NAMED}; DROP INDEX CONCURRENTLY IF EXISTS other, public."K" CASCADE',
        f"{NAMED}; DROP INDEX k ON t",
        f"{NAMED}; ALTER TABLE t ADD c int, DROP KEY `k`",
        f"{NAMED}; ALTER INDEX k RENAME TO j; DROP INDEX j",
        f"{NAMED}; ALTER TABLE t ADD CONSTRAINT j UNIQUE USING INDEX k, DROP CONSTRAINT j",
        f"{NAMED}; DO $$ BEGIN IF true THEN DROP INDEX k; END IF; END $$",
        f"{NAMED}; DROP INDEX k; CREATE INDEX k ON t (a)",
        f"{KEYED}; ALTER TABLE ONLY t DROP CONSTRAINT IF EXISTS t_a_key",
        f"{KEYED}; ALTER TABLE t DROP INDEX a",
        f"{KEYED}; ALTER TABLE t RENAME CONSTRAINT t_a_key TO j; ALTER TABLE t DROP CONSTRAINT j",
        f"{KEYED}; ALTER TABLE t RENAME a TO c; ALTER TABLE t DROP CONSTRAINT t_a_key",
        f"{KEYED}; ALTER TABLE t DROP COLUMN a CASCADE, ADD COLUMN a int",
        f"{KEYED}; DROP TABLE IF EXISTS u, t; CREATE TABLE t (a int)",
        f"{KEYED}; CREATE TABLE u (a int); DROP TABLE t; ALTER TABLE u RENAME TO t",
        "CREATE TABLE u (a int UNIQUE); RENAME TABLE u TO t; ALTER TABLE t DROP CONSTRAINT u_a_key",
        "CREATE TABLE t (a int CONSTRAINT k UNIQUE); ALTER TABLE t DROP CONSTRAINT k",
        "CREATE TABLE t (a int, UNIQUE KEY k (a)); ALTER TABLE t DROP INDEX k",
        "CREATE TABLE t (a int, b int, UNIQUE (b, a)); ALTER TABLE t DROP CONSTRAINT t_b_a_key",
        "CREATE TABLE t (a int); CREATE UNIQUE INDEX ON t (a); DROP INDEX t_a_idx",
        "CREATE TABLE t (a int PRIMARY KEY); ALTER TABLE t DROP CONSTRAINT t_pkey",
        "CREATE TABLE t (a int PRIMARY KEY); ALTER TABLE t DROP PRIMARY KEY",
        "CREATE TABLE t (key int UNIQUE); ALTER TABLE t DROP COLUMN key",
        f"CREATE TABLE {LONG} (payment_intent_id int UNIQUE); ALTER TABLE {LONG} RENAME TO t;"
        f"ALTER TABLE t DROP CONSTRAINT {LONG[:41]}_payment_intent_id_key",
    ],
)
def test_a_dropped_key_is_gone(ddl: str) -> None:
    assert declared_keys(ddl) == [table("t")]


@pytest.mark.parametrize(
    "ddl",
    [
        f"{KEYED}; ALTER TABLE t DROP CONSTRAINT t_a_fkey, DROP CONSTRAINT t_a_b_key, DROP b",
        f"{KEYED}; ALTER TABLE t ALTER COLUMN a DROP NOT NULL, DROP FOREIGN KEY a",
        f"{KEYED}; ALTER TABLE u DROP CONSTRAINT t_a_key; DROP INDEX ix_t_a",
        f"{KEYED}; ALTER PUBLICATION live DROP TABLE t",
        f"{KEYED}; CREATE UNIQUE INDEX k ON t (a); DROP INDEX k",
        f"{NAMED}; DROP INDEX k; ALTER TABLE t ADD UNIQUE (a)",
        "CREATE TABLE t (b int UNIQUE); ALTER TABLE t CHANGE b a bigint",
        f"-- +goose Up\n{NAMED};\n-- +goose Down\nDROP INDEX k;",
        f"-- migrate:down\nDROP TABLE t;\n-- migrate:up transaction:false\n{NAMED};",
        f"-- Up Migration\n{NAMED};\n-- Down Migration\nDROP TABLE t;",
        f"{NAMED};\n---- create above / drop below ----\nDROP TABLE t;",
        f"-- down for a minute while this runs\n{NAMED};\n--rollback DROP INDEX k;",
    ],
)
def test_a_key_outlives_other_drops(ddl: str) -> None:
    assert declared_keys(ddl) == [table("t", "a")]


@pytest.mark.parametrize(
    ("kind", "left"), [("u", table("t", created=False)), ("c", table("t", "a"))]
)
def test_a_constraint_that_is_dropped_by_a_computed_name(kind, left) -> None:
    ddl = f"""{KEYED}; DO $$ BEGIN
        SELECT conname INTO found FROM pg_constraint WHERE contype = '{kind}';
        EXECUTE format('ALTER TABLE t DROP CONSTRAINT %I', found);
    END $$"""
    assert declared_keys(ddl) == [left]


def test_a_whole_migration() -> None:
    ddl = """
        -- Don't CREATE UNIQUE INDEX i ON seen (kind);
        CREATE FUNCTION touch() RETURNS trigger AS $$
        BEGIN RAISE 'no; never'; CREATE TEMP TABLE scratch (a int UNIQUE); END $$ LANGUAGE plpgsql;
        CREATE TABLE seen (id bigserial PRIMARY KEY, event_id text, kind text);
        CREATE POLICY "owner's rows" ON seen USING (true);
        CREATE INDEX by_kind ON seen (kind);
        COPY seen FROM stdin;\n1\tO'Neil\n\\.
        ALTER TABLE seen ADD CONSTRAINT once UNIQUE (event_id);
        COMMENT ON TABLE seen IS 'unique';
    """
    assert declared_keys(ddl) == [table("seen", "id", "event_id")]


@pytest.mark.parametrize(
    "ddl", ["CREATE TABLE", "ALTER TABLE (", "CREATE UNIQUE INDEX ON", "CREATE TABLE" + "(" * 5000]
)
def test_broken_schemas_declare_nothing(ddl: str) -> None:
    assert declared_keys(ddl) == []


def test_prisma_models_are_listed_under_both_spellings() -> None:
    schema = """
        model Seen {
          id      Int    @id
          eventId String @unique @map("event_id")
          kind    String @default("https://x") // @unique
          data    Json   @default("{}")
          @@unique(name: "pair", fields: [kind(sort: Desc), eventId])
          @@index([data])
          @@map("seen_events")
        }
        model Pair {
          a Int
          b Int
          @@id([a, b])
        }
    """
    assert outcome(prisma_changes(schema)) == [
        table("seen_events", "id", "event_id", "kind event_id"),
        table("seen", "id", "eventid", "kind eventid"),
        table("pair", "a b"),
    ]
