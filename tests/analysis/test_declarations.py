"""What the configuration declares changes the verdict, and settles what was uncertain."""

import json
from pathlib import Path

import pytest
from analysis.programs import module, on, paid, verified
from harness import split_files

from cli.support import write
from stripelint import Confidence, Finding, StripelintError, check

# The names are ones from which the analysis can guess nothing.
OWN = """
# file: acme/__init__.py
# file: acme/tools.py
import functools

def frob(*args):
    return args[0]

def wrap(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)
    return wrapper
"""

each_origin = pytest.mark.parametrize("origin", [OWN, ""], ids=["project", "library"])
each_spelling = pytest.mark.parametrize(
    ("imported", "prefix"),
    [
        ("from acme.tools import {name}", "{name}"),
        ("from acme import tools", "tools.{name}"),
        ("from acme.tools import {name} as other", "other"),
    ],
    ids=["name", "module", "alias"],
)


def lint(root: Path, source: str, **settings: object) -> list[Finding]:
    """Every finding, under a `stripelint.toml` that holds `settings`."""
    lines = [f"{key.replace('_', '-')} = {json.dumps(value)}\n" for key, value in settings.items()]
    (root / ".git").mkdir(exist_ok=True)
    write(root, split_files(source) | {"stripelint.toml": "".join(lines)})
    return check(root, audit=True, cache=False)


def verdict(root: Path, source: str, **settings: object) -> list[str]:
    """The code of each finding, with `?` after an uncertain one."""
    findings = lint(root, source, **settings)
    return sorted(each.code + "?" * (each.confidence is Confidence.LOW) for each in findings)


def codes(root: Path, source: str, **settings: object) -> list[str]:
    return [each.rstrip("?") for each in verdict(root, source, **settings)]


def unverified(imports: str, decorator: str = "", first: str = "pass", work: str = "") -> str:
    return module(
        f"""
        {imports}

        @csrf_exempt
        {decorator}
        def webhook(request):
            {first}
            event = json.loads(request.body)
            obj = event["data"]["object"]
            if event["type"] == "payment_intent.succeeded":
                {work or "$MARK_PAID"}
            return HttpResponse()
        """
    )


def delegated(imports: str, decorator: str, work: str = "$CREDIT") -> str:
    """A verified handler that leaves its work to a decorated function."""
    return paid(
        f"""
        apply(event)
        # module:
        {imports}

        {decorator}
        def apply(event):
            obj = event.data.object
            {work}
        """
    )


@each_origin
@each_spelling
def test_verifying_function(origin: str, imported: str, prefix: str, tmp_path: Path) -> None:
    call = f"{prefix}(request)".format(name="frob")
    source = unverified(imported.format(name="frob"), first=call) + origin
    assert codes(tmp_path, source) == ["PAY101"]
    assert verdict(tmp_path, source, verifiers=["acme.tools.frob"]) == []


@each_origin
@each_spelling
def test_verifying_decorator(origin: str, imported: str, prefix: str, tmp_path: Path) -> None:
    source = unverified(imported.format(name="wrap"), f"@{prefix}".format(name="wrap")) + origin
    assert codes(tmp_path, source) == ["PAY101"]
    assert verdict(tmp_path, source, verifiers=["acme.tools.wrap"]) == []


@each_origin
@pytest.mark.parametrize("name", ["frob", "wrap"], ids=["function", "decorator"])
def test_a_name_is_the_end_of_a_dotted_path(origin: str, name: str, tmp_path: Path) -> None:
    use = {"first": "frob(request)"} if name == "frob" else {"decorator": "@wrap"}
    source = unverified(f"from acme.tools import {name}", **use) + origin
    assert verdict(tmp_path, source, verifiers=[name]) == []
    for wrong in (name[1:], f"elsewhere.{name}"):
        with pytest.raises(StripelintError, match=rf"No function matches `{wrong}`"):
            codes(tmp_path, source, verifiers=[wrong])


def test_a_verifier_covers_only_the_paths_through_it(tmp_path: Path) -> None:
    source = unverified("from acme.tools import frob", first="if request.GET: frob(request)")
    assert verdict(tmp_path, source, verifiers=["frob"]) == ["PAY102"]


def test_a_verifier_does_not_excuse_a_repeat(tmp_path: Path) -> None:
    source = unverified("from acme.tools import wrap", "@wrap", work="$CREDIT")
    assert verdict(tmp_path, source, verifiers=["wrap"]) == ["PAY301"]


@each_origin
def test_deduplicating_function(origin: str, tmp_path: Path) -> None:
    source = paid("from acme.tools import frob\nif frob(event.id):\n    $CREDIT") + origin
    assert codes(tmp_path, source) == ["PAY301"]
    assert verdict(tmp_path, source, deduplicators=["acme.tools.frob"]) == []


@each_origin
def test_deduplicating_decorator(origin: str, tmp_path: Path) -> None:
    source = delegated("from acme.tools import wrap", "@wrap") + origin
    assert codes(tmp_path, source) == ["PAY301"]
    assert verdict(tmp_path, source, deduplicators=["acme.tools.wrap"]) == []


def test_a_deduplicator_does_not_cover_the_work_before_it(tmp_path: Path) -> None:
    source = paid("from acme.tools import frob\n$CREDIT\nfrob(event.id)")
    assert verdict(tmp_path, source, deduplicators=["frob"]) == ["PAY301"]


@each_origin
def test_function_as_an_effect(origin: str, tmp_path: Path) -> None:
    source = paid("from acme.tools import frob\nfrob(obj.customer)") + origin
    assert "PAY301" not in verdict(tmp_path, source)
    assert verdict(tmp_path, source, effects=["acme.tools.frob"]) == ["PAY301"]


def test_a_guard_covers_a_declared_effect(tmp_path: Path) -> None:
    source = delegated("from acme.tools import frob, wrap", "@wrap", "frob(obj.customer)")
    assert codes(tmp_path, source, effects=["frob"]) == ["PAY301"]
    assert verdict(tmp_path, source, effects=["frob"], deduplicators=["wrap"]) == []


@pytest.mark.parametrize("decorator", ["", "@transaction.atomic"], ids=["plain", "decorated"])
def test_harmless_function_may_run_twice(decorator: str, tmp_path: Path) -> None:
    source = delegated("", decorator)
    assert verdict(tmp_path, source) == ["PAY301"]
    assert verdict(tmp_path, source, harmless=["app.apply"]) == []


def test_harmless_library_function_may_run_twice(tmp_path: Path) -> None:
    source = paid('send_mail("Thanks", "Paid", None, [obj.receipt_email])')
    assert verdict(tmp_path, source) == ["PAY301"]
    assert verdict(tmp_path, source, harmless=["django.core.mail.send_mail"]) == []


SWALLOWED = """
from acme.tools import frob
try:
    frob(obj)
except Exception:
    logger.exception("failed")
"""


def test_harmless_function_may_fail(tmp_path: Path) -> None:
    tools = "# file: acme/tools.py\nfrom models import Order\ndef frob(obj):\n    $MARK_PAID\n"
    source = paid(SWALLOWED + tools)
    assert verdict(tmp_path, source) == ["PAY501"]
    assert verdict(tmp_path, source, harmless=["frob"]) == []


@pytest.mark.parametrize(
    "header",
    [
        "@csrf_exempt\ndef receive(request):",
        "from acme.tools import wrap\n@csrf_exempt\n@wrap\ndef receive(request):",
    ],
    ids=["plain", "decorated"],
)
def test_declared_handler(header: str, tmp_path: Path) -> None:
    source = (
        module("")
        + f"""
# file: inbound.py
import json
from django.views.decorators.csrf import csrf_exempt
from models import Order

{header}
    Order.objects.filter(intent_id=json.loads(request.body)["id"]).update(paid=True)
"""
    )
    assert verdict(tmp_path, source) == []
    with pytest.raises(StripelintError, match=r"Did you mean `inbound\.receive`"):
        verdict(tmp_path, source, handlers=["elsewhere.receive"])
    assert verdict(tmp_path, source, handlers=["inbound.receive"]) == ["PAY101"]


def test_declared_handler_that_a_library_calls_with_the_event(tmp_path: Path) -> None:
    source = (
        module("")
        + """
# file: inbound.py
from acme.bus import subscribe
from django.db.models import F
from models import Wallet

@subscribe("payments")
def receive(event):
    Wallet.objects.filter(customer_id=event.data.object.customer).update(balance=F("balance") + 1)
"""
    )
    assert verdict(tmp_path, source) == []
    assert "PAY301" in codes(tmp_path, source, handlers=["receive"])


@pytest.mark.parametrize(
    ("code", "case"),
    [("PAY403", "$MARK_PAID"), ("PAY404", 'if obj.payment_status != "unpaid":\n    $MARK_PAID')],
    ids=["unpaid_is_fulfilled", "delayed_is_not"],
)
def test_instant_payment_methods_only(code: str, case: str, tmp_path: Path) -> None:
    source = on("checkout.session.completed")(case)
    assert verdict(tmp_path, source, instant_payment_methods_only=False) == [code]
    assert verdict(tmp_path, source, instant_payment_methods_only=True) == []


def reads_subscription(invoice: str) -> str:
    return verified(
        f"""
        invoice = {invoice}
        Account.objects.filter(subscription_id=invoice.subscription).update(plan="pro")
        # file: requirements.txt
        stripe==13.0.0
        """,
        "invoice.paid",
    )


def test_api_version_decides_what_a_snapshot_holds(tmp_path: Path) -> None:
    def removed(**settings: object) -> list[Finding]:
        return lint(tmp_path, reads_subscription("obj"), select=["PAY702"], **settings)

    [assumed] = removed()
    assert assumed.severity == "warning" and "`api-version`" in assumed.message
    [known] = removed(api_version="2025-03-31.basil")
    assert known.severity == "error" and "`api-version`" not in known.message
    assert removed(api_version="2025-02-24.acacia") == []


def test_api_version_does_not_apply_to_a_retrieved_object(tmp_path: Path) -> None:
    source = reads_subscription("stripe.Invoice.retrieve(obj.id)")
    assert "PAY702" in verdict(tmp_path, source, api_version="2025-02-24.acacia")


# The uncertain finding, the call that it rests on, the verdict under each setting, the project.
DOUBTS = {
    "verifying_call": (
        "PAY101",
        "frob",
        {"verifiers": []},
        unverified("from acme import frob", first="frob(request.body, request.headers)"),
    ),
    "verifying_method": (
        "PAY101",
        "frob",
        {"verifiers": []},
        unverified("from acme import Gate", first="Gate().frob(request)"),
    ),
    "verifying_decorator": (
        "PAY101",
        "signed",
        {"verifiers": []},
        unverified("from acme import signed", "@signed(SECRET)"),
    ),
    "verifying_middleware": (
        "PAY101",
        "webhook",
        {"verifiers": []},
        unverified("")
        + """
# file: middleware.py
import os, stripe

class SignatureMiddleware:
    def __call__(self, request):
        header = request.headers["Stripe-Signature"]
        stripe.Webhook.construct_event(request.body, header, os.environ["SECRET"])
        return self.get_response(request)

# file: deploy.py
import acme, middleware

acme.install(middleware.SignatureMiddleware)
""",
    ),
    "work_on_a_forged_event": (
        "PAY101",
        "frob",
        {"effects": ["PAY101", "PAY301"], "harmless": []},
        unverified("from acme import frob", work='frob(obj["customer"])'),
    ),
    "deduplicating_call": (
        "PAY301",
        "frob",
        {"deduplicators": []},
        paid("from acme import frob\nif frob(event.id):\n    $CREDIT"),
    ),
    "deduplicating_decorator": (
        "PAY301",
        "idempotent",
        {"deduplicators": []},
        module(
            """
            from acme import idempotent

            @csrf_exempt
            @idempotent
            def webhook(request):
                event = $VERIFY
                obj = event.data.object
                if event.type == "payment_intent.succeeded":
                    $CREDIT
                return HttpResponse()
            """
        ),
    ),
    "deduplicating_caller": (
        "PAY301",
        "apply",
        {"deduplicators": []},
        module(
            """
            def apply(event: stripe.Event):
                obj = event.data.object
                if event.type == "payment_intent.succeeded":
                    $CREDIT
            """
        ),
    ),
    "swallowed_call": (
        "PAY501",
        "frob",
        {"effects": ["PAY301", "PAY501"], "harmless": []},
        paid(f"$MARK_PAID{SWALLOWED}"),
    ),
}


@pytest.mark.parametrize(("code", "name", "outcomes", "source"), DOUBTS.values(), ids=DOUBTS)
def test_an_uncertain_finding_names_the_setting_that_settles_it(
    code: str, name: str, outcomes: dict[str, list[str]], source: str, tmp_path: Path
) -> None:
    [finding] = lint(tmp_path, source)
    assert (finding.code, finding.confidence) == (code, Confidence.LOW)
    # Either the doubt quotes the call, or it speaks of the function that holds the finding.
    quoted = [each for each in finding.doubt.split("`")[1::2] if each.endswith(name)]
    [declared] = quoted or [finding.function]
    assert declared.endswith(name)
    for setting, settled in outcomes.items():
        assert f"`{setting}`" in finding.doubt
        assert verdict(tmp_path, source, **{setting: [declared]}) == settled


def test_unknown_payment_methods_name_the_setting_that_settles_them(tmp_path: Path) -> None:
    source = on("checkout.session.completed")(
        """
        $MARK_PAID
        # module:
        from acme import offered

        def checkout(request):
            stripe.checkout.Session.create(mode="payment", allowed_payment_method_types=offered())
        """
    )
    [finding] = lint(tmp_path, source)
    assert (finding.code, finding.confidence) == ("PAY403", Confidence.LOW)
    assert "`instant-payment-methods-only`" in finding.doubt
    assert verdict(tmp_path, source, instant_payment_methods_only=True) == []
