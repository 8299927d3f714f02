"""A unique key counts only if the last migration leaves it standing."""

import pytest
from harness import run

from stripelint.findings import Confidence

HANDLER = """\
import os

import stripe
from django.db import connection
from django.views.decorators.csrf import csrf_exempt
from sqlalchemy.orm import Session

from shop.models import Ticket


@csrf_exempt
def webhook(request):
    event = stripe.Webhook.construct_event(
        request.body, request.headers["Stripe-Signature"], os.environ["WEBHOOK_SECRET"]
    )
    if event.type == "invoice.paid":
        invoice = event.data.object.id
        {}
"""
RAW = 'connection.cursor().execute("INSERT INTO tickets (invoice) VALUES (%s)", [invoice])'
TABLE = "CREATE TABLE tickets (invoice text);"
KEY = "CREATE UNIQUE INDEX once ON tickets (invoice);"
DROP = "DROP INDEX once;"


def verdict(root, files, insert=RAW):
    found = run(root, {"shop/views.py": HANDLER.format(insert), **files}).findings
    assert {each.code for each in found} <= {"PAY301"}
    if not found:
        return "safe"
    return "unknown" if found[0].confidence is Confidence.LOW else "broken"


LAYOUTS = {
    "numbers": ("db/9_a.sql", "db/10_b.sql", "db/11_c.sql"),
    "flyway": ("db/V1__c.sql", "db/V1_2__b.sql", "db/V1.10__a.sql"),
    "flyway by release": ("db/v1/V1__a.sql", "db/v2/V2__a.sql", "db/v10/V3__a.sql"),
    "prisma": tuple(f"prisma/migrations/2024010{n}000000_x/migration.sql" for n in (1, 2, 3)),
    "supabase": ("m/20240101_a.sql", "m/20240101120000_b.sql", "m/20240102_c.sql"),
    "a prefix": ("migration_9.sql", "migration_10_x.sql", "migration_11.sql"),
    "a step that reverts": ("db/1_a.sql", "db/2_revert_a.sql", "db/3_rollback.sql"),
    "a dump and later steps": ("schema.sql", "db/2.sql", "db/10.sql"),
}


@pytest.mark.parametrize("names", LAYOUTS.values(), ids=LAYOUTS)
def test_sql_files_run_in_order(tmp_path, names):
    first, second, third = names
    assert verdict(tmp_path, {first: TABLE, second: KEY, third: DROP}) == "broken"
    assert verdict(tmp_path, {first: TABLE + KEY, second: DROP, third: KEY}) == "safe"


@pytest.mark.parametrize(
    ("up", "down"),
    [
        ("2_key.up.sql", "2_key.down.sql"),
        ("2_key.sql", "2_key_rollback.sql"),
        ("2_key.sql", "rollback_2.sql"),
        ("2_key.sql", "rollback/2_key.sql"),
        ("V2__key.sql", "U2__key.sql"),
        ("2_key/up.sql", "2_key/down.sql"),
        ("deploy/key.sql", "revert/key.sql"),
    ],
)
def test_the_way_back_is_not_taken(tmp_path, up, down):
    assert verdict(tmp_path, {"1.sql": TABLE, up: KEY, down: DROP}) == "safe"
    assert verdict(tmp_path, {"1.sql": TABLE + KEY, up: DROP, down: KEY}) == "broken"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"dump.sql": TABLE + KEY, "db/1.sql": TABLE + KEY, "db/2.sql": DROP}, "broken"),
        ({"indexes.sql": KEY, "db/1.sql": TABLE, "db/2.sql": DROP}, "broken"),
        ({"indexes.sql": DROP + KEY, "db/1.sql": TABLE}, "safe"),
        ({"schema.sql": TABLE + KEY, "allow_repeats.sql": DROP}, "broken"),
        ({"schema.sql": TABLE + KEY, "reset.sql": DROP + "DROP TABLE tickets;"}, "safe"),
        ({"db.py": f"MAKE = {TABLE + KEY!r}\nWIPE = 'DROP TABLE tickets'"}, "safe"),
        ({"db.py": f"STEPS = {[TABLE, KEY, DROP]}"}, "broken"),
        ({"db/1_key.py": f"step({TABLE!r})\nstep({KEY!r}, {DROP!r})"}, "safe"),
        ({"shop/db/1.sql": TABLE + KEY + DROP, "other/db/1.sql": TABLE + KEY}, "broken"),
        ({"shop/db/1.sql": TABLE + KEY, "other/db/1.sql": TABLE + KEY + DROP}, "safe"),
    ],
)
def test_several_sources(tmp_path, files, expected):
    assert verdict(tmp_path, files) == expected


def revisions(*steps):
    """The names sort against the chain, and each way down undoes everything."""
    return {
        f"alembic/versions/{9 - number}_step.py": f"""\
import sqlalchemy as sa
from alembic import op

revision: str = "r{number}"
down_revision = {f"r{number - 1}" if number else None!r}
TABLE = "tickets"

def remove(name):
    op.drop_index(name)

def upgrade():
    {step}

def downgrade():
    op.drop_index("once")
    op.create_unique_constraint("again", "tickets", ["invoice"])
"""
        for number, step in enumerate(steps)
    }


CREATE = 'op.create_table("tickets", sa.Column("invoice", sa.Text()))'
INDEX = 'op.create_index(op.f("once"), TABLE, ["invoice"], unique=True)'
UNNAMED = CREATE[:-1] + ', sa.UniqueConstraint("invoice"))'
BATCH = 'with op.batch_alter_table("tickets") as batch: batch.'


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ((CREATE,), "broken"),
        ((CREATE, INDEX), "safe"),
        ((CREATE, INDEX, 'op.drop_index("once", table_name="tickets")'), "broken"),
        ((CREATE, INDEX, 'for name in ("other", "once"): remove(name)'), "broken"),
        ((CREATE, INDEX, f"op.get_bind().execute(sa.text({DROP!r}))"), "broken"),
        ((CREATE, INDEX, 'op.execute(f"DROP INDEX once ON {TABLE}")', INDEX), "safe"),
        ((CREATE, f"helpers.run({KEY!r})"), "safe"),
        ((CREATE, 'helpers.add_unique(TABLE, "invoice")'), "unknown"),
        ((CREATE, INDEX, 'helpers.drop_index_if_exists(TABLE, "once")'), "broken"),
        ((CREATE, INDEX.replace("TABLE", '"tickets_old"')), "broken"),
        ((CREATE, BATCH + 'create_unique_constraint("once", ["invoice"])'), "safe"),
        ((UNNAMED, BATCH + 'drop_constraint("uq_tickets_invoice", type_="unique")'), "broken"),
        ((UNNAMED, BATCH + 'drop_column("invoice")'), "broken"),
        ((UNNAMED, 'op.drop_constraint("tickets_invoice_key", "tickets")'), "broken"),
        ((UNNAMED, 'op.drop_constraint(None, "tickets", type_="foreignkey")'), "safe"),
        ((UNNAMED, 'op.drop_constraint(find(), "tickets", type_="unique")'), "unknown"),
        ((UNNAMED.replace("tickets", "seats"), 'op.rename_table("seats", "tickets")'), "safe"),
        ((UNNAMED, BATCH + 'alter_column("invoice", new_column_name="old")'), "broken"),
    ],
)
def test_alembic(tmp_path, steps, expected):
    assert verdict(tmp_path, revisions(*steps)) == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [((CREATE,), "safe"), ((CREATE, INDEX, 'remove("once")'), "broken")],
)
def test_a_model_holds_unless_a_revision_dropped_its_key(tmp_path, steps, expected):
    model = """\
import sqlalchemy as sa
from sqlalchemy.orm import declarative_base

class Ticket(declarative_base()):
    __tablename__ = "tickets"
    id = sa.Column(sa.Integer, primary_key=True)
    invoice = sa.Column(sa.Text, unique=True)
"""
    insert = "db = Session(); db.add(Ticket(invoice=invoice)); db.commit()"
    assert verdict(tmp_path, {"shop/models.py": model, **revisions(*steps)}, insert) == expected


def app(unique, *operations):
    names = [f"000{9 - number}_step" for number in range(len(operations))]
    files = {
        f"shop/migrations/{name}.py": f"""\
from django.db import migrations, models

def forwards(apps, editor):
    editor.execute({DROP!r})

class Migration(migrations.Migration):
    dependencies = {[("shop", each) for each in names[:number][-1:]]}
    operations = [migrations.{operation}]
"""
        for number, (name, operation) in enumerate(zip(names, operations, strict=True))
    }
    return files | {
        "shop/models.py": "from django.db import models\n\nclass Ticket(models.Model):\n"
        f"    invoice = models.TextField(unique={unique})\n"
    }


MODEL = 'CreateModel("Ticket", [("invoice", models.TextField())], {"db_table": "tickets"})'
UNIQUE = MODEL.replace("TextField()", "TextField(unique=True)")
ALTER = 'AlterField(model_name="ticket", name="invoice", field=models.TextField())'
CONSTRAIN = 'AddConstraint("ticket", models.UniqueConstraint(fields=("invoice",), name="once"))'
TOGETHER = 'AlterUniqueTogether(name="ticket", unique_together={("invoice",)})'
RUN = f"RunSQL({KEY!r}, reverse_sql={DROP!r})"


@pytest.mark.parametrize(
    ("unique", "operations", "expected"),
    [
        (True, (UNIQUE,), "safe"),
        (True, (MODEL,), "safe"),
        (False, (UNIQUE,), "broken"),
        (True, (UNIQUE, ALTER), "broken"),
        (True, (UNIQUE, ALTER, CONSTRAIN), "safe"),
        (True, (MODEL, CONSTRAIN, ALTER), "safe"),
        (True, (MODEL, CONSTRAIN, 'RemoveConstraint("ticket", "once")'), "broken"),
        (True, (MODEL, TOGETHER, 'AlterUniqueTogether("ticket", set())'), "broken"),
        (
            True,
            (UNIQUE, 'RunSQL("ALTER TABLE tickets DROP CONSTRAINT tickets_invoice_key")'),
            "broken",
        ),
        (
            True,
            (UNIQUE, f"SeparateDatabaseAndState(state_operations=[migrations.{ALTER}])"),
            "safe",
        ),
        (
            True,
            (UNIQUE.replace("Ticket", "Seat"), 'RenameModel("Seat", "Ticket")', ALTER),
            "broken",
        ),
        (False, (MODEL, RUN), "safe"),
        (False, (MODEL, RUN, f"RunSQL([{DROP!r}], {KEY!r})"), "broken"),
        (False, (MODEL, RUN, "RunPython(forwards)"), "broken"),
    ],
)
def test_django(tmp_path, unique, operations, expected):
    insert = "Ticket.objects.create(invoice=invoice)"
    assert verdict(tmp_path, app(unique, *operations), insert) == expected


def test_raw_sql_on_a_table_of_django(tmp_path):
    assert verdict(tmp_path, app(True, UNIQUE)) == "safe"
    assert verdict(tmp_path / "later", app(False, UNIQUE, ALTER)) == "broken"


def test_a_squashed_migration_stands_in_for_those_it_replaces(tmp_path):
    files = app(True, UNIQUE, ALTER)
    files["shop/migrations/0010_squashed.py"] = files["shop/migrations/0009_step.py"].replace(
        "dependencies = []", 'replaces = [("shop", "0009_step")]'
    )
    assert verdict(tmp_path, files) == "broken"
