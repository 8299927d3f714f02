"""The example applications lint clean, and both halves notice when any one safeguard is undone.

`make test` runs the examples' own tests, which show that the kit passes them as they are.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import RULES

import stripelint
from testing.isolation import isolated, run_example

EXAMPLES = Path(__file__).parents[2] / "examples"
APPS = ("django_app", "fastapi_app", "flask_app")


class Undoing(NamedTuple):
    app: str
    name: str
    rule: str
    adversary: str
    """The one that must find it. Empty when the clean run is enough."""
    edits: dict[str, str]
    """Replacements. Each applies to every source file of the application that has the text."""

    def __str__(self):
        return f"{self.app}-{self.name}".replace(" ", "-")


def catching(call, indent):
    pad = " " * indent
    return {call: f"try:\n{pad}    {call}\n{pad}except Exception:\n{pad}    pass"}


UNDOINGS = [
    Undoing(
        "fastapi_app",
        "signature check",
        "PAY101",
        "FORGED",
        {
            "stripe.Webhook.construct_event(body, signature, WEBHOOK_SECRET)": (
                "stripe.Event.construct_from(await request.json(), stripe.api_key)"
            )
        },
    ),
    Undoing(
        "fastapi_app",
        "raw body",
        "PAY104",
        "",
        {
            "import os\n\nimport stripe": "import json\nimport os\n\nimport stripe",
            "await request.body()": "json.dumps(await request.json())",
        },
    ),
    Undoing(
        "fastapi_app",
        "record of the grant",
        "PAY301",
        "DUPLICATED",
        {
            "if db.scalar(select(Grant).filter_by(invoice_id=invoice.id)):\n            return": "",
            "db.add(Grant(invoice_id=invoice.id, customer_id=invoice.customer))": "",
        },
    ),
    Undoing(
        "fastapi_app",
        "unique column",
        "PAY302",
        "CONCURRENT",
        {"invoice_id: Mapped[str] = mapped_column(unique=True)": "invoice_id: Mapped[str]"},
    ),
    Undoing("fastapi_app", "one commit", "PAY504", "FAILED_WRITE", {"db.flush()": "db.commit()"}),
    Undoing(
        "fastapi_app",
        "re-fetch",
        "PAY401",
        "REORDERED",
        {"stripe.Subscription.retrieve(snapshot.id)": "snapshot"},
    ),
    Undoing(
        "fastapi_app",
        "comparison of subscriptions",
        "PAY405",
        "REORDERED",
        {"if account.subscription_id == subscription.id:": "if account:"},
    ),
    Undoing(
        "fastapi_app",
        "answer after the work",
        "PAY502",
        "FAILED_WRITE",
        {
            "import FastAPI": "import BackgroundTasks, FastAPI",
            "request: Request": "request: Request, tasks: BackgroundTasks",
            "await run_in_threadpool(": "tasks.add_task(",
        },
    ),
    Undoing(
        "django_app",
        "refusal of a bad signature",
        "PAY102",
        "FORGED",
        {
            "import stripe\nfrom django.conf": "import json\nimport stripe\nfrom django.conf",
            "return HttpResponse(status=400)": (
                "event = stripe.Event.construct_from(json.loads(request.body), None)"
            ),
        },
    ),
    Undoing("django_app", "CSRF exemption", "PAY106", "", {"@csrf_exempt\n": ""}),
    Undoing(
        "django_app",
        "test of the state",
        "PAY301",
        "DUPLICATED",
        {'filter(pk=order.pk, status="pending")': "filter(pk=order.pk)"},
    ),
    Undoing(
        "django_app",
        "conditional update",
        "PAY302",
        "CONCURRENT",
        {
            'if Order.objects.filter(pk=order.pk, status="pending").update(status="paid"):': (
                'if order.status == "pending":\n'
                '            Order.objects.filter(pk=order.pk).update(status="paid")'
            )
        },
    ),
    Undoing(
        "django_app",
        "test of payment_status",
        "PAY403",
        "",
        {'if session.payment_status == "unpaid":\n        return': ""},
    ),
    Undoing(
        "django_app",
        "event of the delayed payment",
        "PAY404",
        "",
        {', "checkout.session.async_payment_succeeded")': ",)"},
    ),
    Undoing(
        "django_app",
        "transaction",
        "PAY504",
        "FAILED_WRITE",
        {"with transaction.atomic():\n        # Of all": "if order:\n        # Of all"},
    ),
    Undoing(
        "flask_app",
        "limit on the signature's age",
        "PAY105",
        "FORGED",
        {"signature, WEBHOOK_SECRET)": "signature, WEBHOOK_SECRET, tolerance=0)"},
    ),
    Undoing(
        "flask_app",
        "idempotency key",
        "PAY201",
        "LOST_RESPONSE",
        {'idempotency_key=f"transfer-{intent.id}",': ""},
    ),
    Undoing(
        "flask_app",
        "stable key",
        "PAY202",
        "LOST_RESPONSE",
        {
            "SELLER_PERCENT = ": "import uuid\nSELLER_PERCENT = ",
            'f"transfer-{intent.id}"': "str(uuid.uuid4())",
        },
    ),
    Undoing(
        "flask_app",
        "key as a request option",
        "PAY204",
        "LOST_RESPONSE",
        {
            'idempotency_key=f"transfer-{intent.id}"': (
                'metadata={"idempotency_key": f"transfer-{intent.id}"}'
            )
        },
    ),
    Undoing(
        "flask_app",
        "unique payout",
        "PAY302",
        "CONCURRENT",
        {"intent_id TEXT NOT NULL UNIQUE": "intent_id TEXT NOT NULL"},
    ),
    Undoing(
        "flask_app", "guard on a decline", "PAY401", "REORDERED", {" AND status = 'pending'": ""}
    ),
    Undoing(
        "flask_app",
        "error for an early refund",
        "PAY402",
        "REORDERED",
        {'early", 503': 'early", 200'},
    ),
    Undoing(
        "flask_app",
        "error for a failure",
        "PAY501",
        "FAILED_CALL",
        catching("sales.pay_seller(event.data.object)", 8),
    ),
]


# The limits on these rules' pages: the linter accepts what the kit shows to break.
KIT_ONLY = [
    Undoing(
        "fastapi_app",
        "test for a canceled subscription",
        "PAY405",
        "REORDERED",
        {'if subscription.status == "canceled":': "if subscription is None:"},
    ),
    Undoing(
        "flask_app",
        "record that outlasts the key",
        "PAY201",
        "DUPLICATED",
        {".fetchone():\n            return\n": ".fetchone():\n            pass\n"},
    ),
]


def copy_of(app, tmp_path):
    root = tmp_path / app
    shutil.copytree(EXAMPLES / app, root, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    (root / ".git").mkdir()
    return root


@pytest.mark.parametrize("app", APPS)
def test_the_example_lints_clean(app, tmp_path):
    root = copy_of(app, tmp_path)
    assert stripelint.check(root, cache=False) == []
    # PAY8 is on, so it is the tests that keep it quiet.
    shutil.rmtree(root / "tests")
    assert "PAY801" in {finding.code for finding in stripelint.check(root, cache=False)}


def judge(undoing, tmp_path):
    """The kit's report, which must be a failure, and the rules that the linter reports."""
    root = copy_of(undoing.app, tmp_path)
    sources = [path for path in root.glob("*/*.*") if path.parent.name != "tests"]
    for old, new in undoing.edits.items():
        found = [path for path in sources if old in path.read_text()]
        assert found, f"the example no longer has {old!r}"
        for path in found:
            path.write_text(path.read_text().replace(old, new))

    adversary = undoing.adversary or "DUPLICATED"
    outcome, report = isolated(run_example, undoing.app, adversary, cwd=root)[-1]
    assert outcome == "failed", report
    assert f"CheckFailed: {undoing.adversary or 'The clean run fails'}: " in report
    return report, {finding.code for finding in stripelint.check(root, isolated=True, cache=False)}


@pytest.mark.slow
@pytest.mark.parametrize("undoing", UNDOINGS, ids=str)
def test_both_halves_fail_without_the_safeguard(undoing, tmp_path):
    report, found = judge(undoing, tmp_path)
    assert f"{undoing.rule}: " in report
    assert undoing.rule in found


@pytest.mark.slow
@pytest.mark.parametrize("undoing", KIT_ONLY, ids=str)
def test_the_kit_proves_more_than_the_linter_asks(undoing, tmp_path):
    assert judge(undoing, tmp_path)[1] == set()
    limits = (RULES / f"{undoing.rule}.md").read_text().partition("## Limits")[2]
    assert "pytest kit" in " ".join(limits.split())


@pytest.mark.slow
@pytest.mark.parametrize(("app", "tests"), [("django_app", "test"), ("fastapi_app", "comes_back")])
def test_the_example_survives_races_on_postgres(app, tests, postgres, tmp_path):
    url = postgres if app == "django_app" else postgres.replace(":", "+psycopg:", 1)
    root = copy_of(app, tmp_path)
    reports = isolated(run_example, app, "CONCURRENT", "-k", tests, cwd=root, TEST_DATABASE_URL=url)
    assert {outcome for outcome, _ in reports} == {"passed"}, reports
