"""Unique keys in SQL and Prisma schemas."""

import pytest

from stripelint.libraries.stores.ddl import TableKeys, declared_keys, prisma_keys


def table(name: str, *keys: str, created: bool = True) -> TableKeys:
    return TableKeys(name, tuple(frozenset(key.split()) for key in keys), created)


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
    assert prisma_keys(schema) == [
        table("seen_events", "id", "event_id", "kind event_id"),
        table("seen", "id", "eventid", "kind eventid"),
        table("pair", "a b"),
    ]
