"""A neighbour changes no verdict, and the parts of one service are judged together."""

from collections.abc import Mapping
from pathlib import Path

import pytest

import stripelint
from stripelint import mapping
from stripelint.project import Project

VIEWS = """\
import sqlite3
import stripe
from flask import Flask, request
from shop.config import SECRET
app = Flask(__name__)

@app.post("/hook")
def hook():
    signature = request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(request.data, signature, SECRET)
    if event["type"] == "invoice.paid":
        db = sqlite3.connect("shop.db")
        db.execute("INSERT INTO seats (invoice) VALUES (?)", [event["data"]["object"]["id"]])
        db.commit()
    return ""
"""
LOOSE = {
    "shop/__init__.py": "",
    "shop/views.py": VIEWS,
    "shop/config.py": "import os\nSECRET = os.getenv('SECRET', '')\n",
    "db/schema.sql": "CREATE TABLE seats (invoice text);",
}
GUARDED = LOOSE | {
    "shop/config.py": LOOSE["shop/config.py"] + "if not SECRET:\n    raise RuntimeError\n",
    "db/schema.sql": "CREATE TABLE seats (invoice text UNIQUE);",
}
TABLE = LOOSE["db/schema.sql"]
ROUTE = "\n@app.get('/')\ndef home(): ...\n"


def hook(name: str, event: str) -> str:
    return f"\n@app.post('/')\ndef {name}():\n    stripe.Webhook.construct_event('{event}')\n"


PAID, ENDED = hook("paid", "invoice.paid"), hook("ended", "customer.subscription.deleted")


def under(folder: str, files: Mapping[str, str]) -> dict[str, str]:
    return {f"{folder}{name}": text for name, text in files.items()}


def codes(root: Path, folder: str) -> set[str]:
    findings = stripelint.check(root, isolated=True)
    return {f.code for f in findings if Path(f.path).resolve().parent == root / folder / "shop"}


def views(root: Path) -> list[list[str]]:
    return sorted(sorted([*view.sources, *view.schemas]) for view in Project(root).services())


@pytest.mark.parametrize("marker", [{}, {"requirements.txt": "stripe"}])
@pytest.mark.parametrize(
    ("loose", "guarded"), [("", "archive/v1/"), ("old/", ""), ("apps/one/", "apps/two/")]
)
def test_neighbour_changes_no_verdict(tree, tmp_path, monkeypatch, loose, guarded, marker):
    monkeypatch.setenv("STRIPELINT_CACHE_DIR", str(tmp_path / "cache"))
    root = tree(".git/HEAD", under(loose, LOOSE | marker))
    assert codes(root, loose) == {"PAY103", "PAY301"}
    tree(under(guarded, GUARDED | marker))
    assert codes(root, loose) == {"PAY103", "PAY301"}
    assert codes(root, guarded).isdisjoint({"PAY103", "PAY301"})
    assert len(mapping.survey(root, config=None, isolated=True, cache=False).handlers) == 2


def test_check_in_a_worker_does_not_guard_the_web_server(tree):
    worker = {"requirements.txt": "", "config.py": GUARDED["shop/config.py"]}
    assert "PAY103" in codes(tree(".git/HEAD", LOOSE, under("worker/", worker)), "")


def test_copy_that_borrows_code_does_not_answer_for_it(tree):
    root = tree(".git/HEAD", GUARDED, {"old/views.py": f"import shop.views\n{VIEWS}"})
    outer, inner = Project(root).services()
    assert "old/views.py" not in outer.sources
    assert inner.borrowed == {"shop/__init__.py", "shop/config.py", "shop/views.py"}
    assert inner.schemas == ["db/schema.sql"]
    assert len(mapping.survey(root, config=None, isolated=True, cache=False).handlers) == 2


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"app.py": PAID}, {"server.py": ENDED}),
        ({"app.py": PAID, "a.sql": TABLE}, {"main.py": ROUTE, "db/b.sql": TABLE}),
        ({"app.py": PAID, "schema.sql": TABLE}, {"report.py": "", "schema.sql": TABLE}),
        ({"src/app/hooks.py": PAID, "src/app/db.py": ""}, {"src/app/db.py": ""}),
        ({"pay.py": "import stripe\nstripe.Refund.create()"},) * 2,
    ],
)
@pytest.mark.parametrize("folder", ["", "one/"])
def test_apart(tree, one, other, folder):
    parts = [under(folder, one), under("two/", other)]
    assert views(tree(*parts)) == sorted(map(sorted, parts))


@pytest.mark.parametrize(
    "files",
    [
        {"backend/app.py": PAID + TABLE, "supabase/migrations/1.sql": TABLE},
        {"src/app/hooks.py": PAID, "db/schema.sql": TABLE, "scripts/reset.py": TABLE},
        {"web/app/main.py": PAID, "worker/app/main.py": "'invoice.payment_failed'"},
        {"web/main.py": PAID, "web/db.py": TABLE, "jobs/db.py": TABLE + "'invoice.paid'"},
        {"app.py": f"{PAID}stripe.checkout.Session.create()", "api/hook.py": ENDED},
        {"one/app.py": PAID, "two/app.py": ENDED, "schema.sql": TABLE},
        {"one/a.py": f"import core\n{PAID}", "two/b.py": f"import core\n{ENDED}", "core.py": ""},
        {
            "main.py": "import v1.hooks\nfrom v2 import hooks",
            "v1/hooks.py": PAID,
            "v2/hooks.py": PAID,
        },
        {
            "urls.py": "include('a.views'), include('b.views')",
            "a/views.py": PAID,
            "b/views.py": PAID,
        },
        {
            "hook/app.py": PAID,
            "hook/lib/pay.py": "stripe",
            "buy/app.py": ROUTE,
            "buy/lib/pay.py": "",
        },
    ],
)
def test_together(tree, files):
    markers = [f"{name.partition('/')[0]}/requirements.txt" for name in files if "/" in name]
    assert views(tree(files)) == [sorted(files)]
    assert views(tree(*markers)) == [sorted(files)]


def test_services_side_by_side_share_what_lies_around_them(tree):
    shared = {"db/schema.sql": TABLE, "libs/core/money.py": ""}
    root = tree(shared, {"web/app.py": PAID, "web_old/app.py": PAID})
    assert views(root) == [[*shared, "web/app.py"], [*shared, "web_old/app.py"]]
    tree({"web_old/schema.sql": TABLE})
    assert views(root) == [
        [*shared, "web/app.py"],
        ["libs/core/money.py", "web_old/app.py", "web_old/schema.sql"],
    ]


def test_copy_of_several_services_divides_as_they_do(tree):
    files = {"app.py": PAID, "old/app.py": PAID, "schema.sql": TABLE}
    alone = [["app.py", "schema.sql"], ["old/app.py", "schema.sql"]]
    root = tree(under("a/", files), under("b/", files))
    assert views(root) == [[top + file for file in view] for top in ("a/", "b/") for view in alone]
