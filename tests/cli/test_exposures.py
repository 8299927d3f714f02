"""A baseline entry or a comment hides only what it names, under every rule.

In each case the lines that end in `# new` add one more defect beside an accepted one.
"""

import re
from pathlib import Path

import pytest
from analysis.programs import module, on, paid, verified, view
from harness import examples, split_files

from cli.support import write

WRITE = ("--write-baseline", "known.json")
USE = ("--baseline", "known.json")

SHIP = 'Shipment.objects.create(order_id=obj["metadata"]["order"])'
PRO = 'Account.objects.filter(customer_id=obj["customer"]).update(plan="pro")'
REFUND = 'stripe.Refund.create(charge=obj["id"], amount=5'
SEEN = """
if SeenEvent.objects.filter(event_id=event.id).exists():
    return HttpResponse()
SeenEvent.objects.create(event_id=event.id)
"""
CLAIM = """
_, created = ProcessedEvent.objects.get_or_create(event_id=event.id)
if not created:
    return HttpResponse()
"""
HELPER = "\n# module:\ndef credit(obj):\n    $CREDIT\n"
SDK_15 = "\n# file: requirements.txt\nstripe==15.1.0\n"
completed = on("checkout.session.completed")

# The added defect has a place of its own, but is not shown while the first is.
ELSEWHERE = {
    "PAY202": verified(f"""
key = str(uuid.uuid4())
{REFUND}, idempotency_key=key + "a")
{REFUND}, idempotency_key=key + "b")  # new"""),
    "PAY301 after": paid(f"$CREDIT\n{SHIP}  # new"),
    "PAY301 before": paid(f"{SHIP}  # new\n$CREDIT"),
    "PAY301 identical": paid("$CREDIT\n$CREDIT  # new"),
    "PAY102": view("""
if request.GET.get("replay"):
    event = json.loads(request.body)
elif request.GET.get("trusted"):  # new
    event = json.loads(request.body)  # new
else:
    event = $VERIFY
obj = event["data"]["object"]
if event["type"] == "invoice.paid":
    $MARK_PAID"""),
    "PAY302": paid(f"""
if not SeenEvent.objects.filter(event_id=event.id).exists():
    SeenEvent.objects.create(event_id=event.id)
    $CREDIT
order = Order.objects.get(intent_id=obj["id"])  # new
if not order.paid:  # new
    order.paid = True  # new
    order.save()  # new
    {SHIP}  # new"""),
    "PAY401": on("customer.subscription.updated")("""
Account.objects.filter(customer_id=obj["customer"]).update(status=obj["status"])
Order.objects.filter(intent_id=obj["id"]).update(status=obj["status"])  # new"""),
    "PAY402": verified("""
if event.type == "checkout.session.completed":
    Account.objects.create(subscription_id=obj["subscription"])
if event.type == "customer.subscription.deleted":
    if request.GET.get("team"):  # new
        team = Account.objects.filter(subscription_id=obj["id"]).first()  # new
        if team is None:  # new
            return HttpResponse()  # new
        team.delete()  # new
        return HttpResponse()  # new
    account = Account.objects.filter(subscription_id=obj["id"]).first()
    if account is None:
        return HttpResponse()
    account.delete()"""),
    "PAY403": completed(f"$MARK_PAID\n{PRO}  # new"),
    "PAY404": completed(f"""
if obj["payment_status"] == "paid":
    $MARK_PAID
if obj["payment_status"] != "unpaid":  # new
    {PRO}  # new"""),
    "PAY405": on("customer.subscription.deleted")("""
Account.objects.filter(customer_id=obj["customer"]).update(plan="free")
Order.objects.filter(intent_id=obj["customer"]).update(status="canceled")  # new"""),
    "PAY501": paid("""
try:
    fulfil(request, obj)
except Exception:
    logger.exception("failed")
# module:
def fulfil(request, obj):
    try:
        $MARK_PAID
    except Exception:
        if request.GET.get("quiet"):  # new
            return  # new
        raise"""),
    "PAY601": module("""
def payment_success(request):
    intent = request.GET["payment_intent"]
    Order.objects.filter(intent_id=intent).update(paid=True)
    Wallet.objects.filter(customer_id=intent).update(balance=F("balance") + 1)  # new
    return HttpResponse()"""),
    "PAY701": verified("""
if event.type == "invoice.payed":
    $MARK_PAID
if event.type == "invoice.payed":  # new
    logger.info("paid")  # new"""),
    "PAY702": on("invoice.paid")(
        f'print(obj["subscription"])\nlog(obj["subscription"])  # new{SDK_15}'
    ),
    "PAY703": paid(f'print(obj.get("id"))\nprint(obj.get("amount"))  # new{SDK_15}'),
}

# The added defect is reported at the place of the accepted one.
SAME_PLACE = {
    "PAY101": view(f"""
event = json.loads(request.body)
obj = event["data"]["object"]
if event["type"] == "invoice.paid":
    $MARK_PAID
    {PRO}  # new"""),
    "PAY301 call": paid(f"credit(obj)\ncredit(obj)  # new{HELPER}"),
    "PAY301 branch": verified(f"""
if event.type == "invoice.paid":
    credit(obj)
if event.type == "charge.refunded":  # new
    credit(obj)  # new{HELPER}"""),
    "PAY301 type": verified("""
if event.type in (
    "invoice.paid",
    "charge.refunded",  # new
):
    $CREDIT"""),
    "PAY301 handler": paid(f"""
credit(obj){HELPER}
@csrf_exempt  # new
def connect(request):  # new
    event = $VERIFY  # new
    if event.type == "payment_intent.succeeded":  # new
        credit(event.data.object)  # new
    return HttpResponse()  # new"""),
    "PAY302 effect": paid(f"{SEEN}$CREDIT\n{SHIP}  # new"),
    "PAY303": paid(f"""
if event.id in seen:
    return HttpResponse()
seen.add(event.id)
$CREDIT
{SHIP}  # new
# module:
seen = set()"""),
    "PAY304": paid(f"{CLAIM}$CREDIT\n{SHIP}  # new"),
    "PAY305": verified(f"""
if event.type in ("payment_intent.succeeded", "checkout.session.completed"):
    credit(obj)
if event.type == "charge.succeeded":  # new
    credit(obj)  # new{HELPER}"""),
    "PAY501 effect": paid(f"""
try:
    $MARK_PAID
    {PRO}  # new
except Exception:
    logger.exception("failed")"""),
    "PAY502": paid(f"""
threading.Thread(target=fulfil, args=(obj,)).start()
# module:
def fulfil(obj):
    $MARK_PAID
    {PRO}  # new"""),
    "PAY503": module("""
def pay(order):
    try:
        stripe.Transfer.create(amount=5, destination=order.seller, idempotency_key=order.key)
    except stripe.StripeError:
        Order.objects.filter(pk=order.pk).update(status="failed")
        Account.objects.filter(pk=order.owner).update(status="failed")  # new"""),
    "PAY504": paid(f"""
if Order.objects.filter(intent_id=obj["id"], paid=False).update(paid=True):
    $CREDIT
    {SHIP}  # new"""),
    "PAY602": view("""
data = json.loads(request.body)
items = [
    {"price_data": {"unit_amount": data["price"]}},
    {"price_data": {"unit_amount": data["shipping_amount"]}},  # new
]
stripe.checkout.Session.create(line_items=items)"""),
}


def each(cases):
    return pytest.mark.parametrize(
        ("code", "source"), [(name[:6], text) for name, text in cases.items()], ids=[*cases]
    )


def put(source):
    write(Path(), split_files(source))


def without_new(source):
    return re.sub(r".*# new\n", "", source)


def comment(place, text):
    path, line = re.split("[: ]", place)[:2]
    lines = Path(path).read_text().split("\n")
    lines[int(line) - 1] += f"  # stripelint: {text}"
    Path(path).write_text("\n".join(lines))


@each(ELSEWHERE | SAME_PLACE)
def test_an_added_defect_is_new_until_it_is_accepted(run, found, code, source):
    put(without_new(source))
    assert found("--select", code)
    run(*WRITE)
    put(source)
    assert found("--select", code, *USE)
    run(*WRITE)
    assert found(*USE) == []
    put(without_new(source))
    assert found("--select", code, *USE) == []


@each(ELSEWHERE)
def test_the_next_is_shown_when_the_first_is_suppressed(found, code, source):
    put(source)
    (first,) = found("--select", code)
    comment(first, f"ignore[{code}]")
    (second,) = found("--select", code)
    comment(second, f"ignore[{code}]")
    assert found("--select", f"{code},PAY002") == []


BAD = [each for each in examples() if each.is_bad]


@pytest.mark.parametrize("example", {each.code: each for each in BAD}.values(), ids=str)
def test_moved_lines_and_new_functions_change_nothing(root, run, found, example):
    write(root, example.files)
    assert found()
    run(*WRITE)
    for path in root.rglob("*.py"):
        spaced = path.read_text().replace("\n\n", "\n\n# A note.\n\n")
        added = "" if example.code == "PAY001" else "\ndef added():\n    return 1\n"
        path.write_text(f"# Moved.\n{spaced}{added}")
    assert found(*USE) == []


def test_a_harmless_branch_exposes_nothing_anew(run, found):
    source = verified("""
$CREDIT
if event.type == "invoice.voided":  # new
    logger.info("void")  # new
    return HttpResponse(status=204)  # new""").replace(
        'environ["STRIPE_WEBHOOK_SECRET"]', 'getenv("S", "")'
    )
    put(without_new(source))
    assert len(found()) == 2
    run(*WRITE)
    put(source)
    assert found(*USE) == []


def test_fewer_events_and_more_layers_expose_nothing_anew(run, found):
    put(verified(f"credit(obj){HELPER}"))
    run(*WRITE)
    put(on("invoice.paid")(f"handle(obj){HELPER}def handle(obj):\n    credit(obj)"))
    assert found()
    assert found(*USE) == []


def test_a_doubt_that_becomes_certain_is_new(run, found):
    source = paid("if once.is_duplicate(event.id): return HttpResponse()  # new\n$CREDIT")
    doubtful = source.replace("import stripe", "import once, stripe")
    put(doubtful)
    assert (found(), len(found("--audit"))) == ([], 1)
    run(*WRITE, "--audit")
    put(without_new(source))
    assert found(*USE)
    run(*WRITE)
    put(doubtful)
    assert found(*USE, "--audit") == []


def test_per_file_ignores_leave_the_effects_in_other_files(root, found):
    other = "\n# file: ship.py\nfrom models import Shipment\ndef ship(obj):\n    "
    put(paid(f"$CREDIT\nship(obj)\n# module:\nfrom ship import ship{other}{SHIP}"))
    write(root, {"stripelint.toml": 'per-file-ignores = { "app.py" = ["PAY301"] }'})
    assert found() == ["ship.py:3 PAY301"]


def test_another_table_in_the_same_statement_is_new(run, found):
    source = paid("""
with connection.cursor() as cursor:
    cursor.execute("UPDATE plan SET renewals = renewals + 1 WHERE id = %s", [obj["customer"]])
# module:
from django.db import connection""")
    put(source)
    run(*WRITE)
    put(source.replace("plan SET renewals = renewals", "wallet SET balance = balance"))
    assert found(*USE, "--ignore=PAY002") == found() != []


def test_one_rule_gives_way_to_another_only_while_it_is_shown(found):
    put(verified(f'{REFUND}, metadata={{"idempotency_key": obj["id"]}})'))
    (first,) = found()
    comment(first, "ignore[PAY204]")
    assert found() == [first.replace("PAY204", "PAY201")]


TWO_HANDLERS = paid(f"""
credit(obj){HELPER}    {REFUND})
@csrf_exempt
def connect(request):  # new
    event = $VERIFY  # new
    credit(event.data.object)  # new
    return HttpResponse()  # new
def unused(): ...""")


@pytest.mark.parametrize("code", ["PAY301", "PAY201"])
def test_a_comment_on_a_handler_speaks_for_that_handler(found, code):
    source = TWO_HANDLERS.replace("def webhook(request):", f"def webhook(request):  # noqa: {code}")
    put(without_new(source))
    assert found("--select", code) == []
    put(source)
    assert found("--select", code)


def test_a_comment_on_a_handler_does_not_speak_for_other_callers(found):
    source = without_new(TWO_HANDLERS).replace("(request):", "(request):  # noqa: PAY201")
    put(source.replace("def unused(): ...", "def by_hand(obj):\n    credit(obj)"))
    assert found("--select", "PAY201")


ISSUED = "whsec_" + "a1B2" * 8


@pytest.mark.parametrize(
    ("old", "new"),
    [("", "dev"), ("", ISSUED), ("whsec_test", ISSUED), (ISSUED, ISSUED + "c"), ("dev", "9f" * 20)],
    ids=range(5),
)
def test_a_secret_that_is_pasted_over_another_is_new(run, found, old, new):
    source = paid("$MARK_PAID").replace('environ["STRIPE_WEBHOOK_SECRET"]', 'getenv("S", "$S")')
    put(source.replace("$S", old))
    run(*WRITE)
    assert found(*USE) == []
    put(source.replace("$S", new))
    assert found(*USE, "--ignore=PAY002") == found() != []


@pytest.mark.parametrize("tail", ["", "def ("])
def test_a_weak_secret_cannot_be_tried_against_the_file(run, tail):
    files = set()
    for secret in ("hunter2", "my.secret", "whsec_abc"):
        source = paid(f"$CREDIT\n{tail}")
        put(source.replace('os.environ["STRIPE_WEBHOOK_SECRET"]', f'"{secret}"'))
        run(*WRITE)
        files.add(Path("known.json").read_text())
    assert len(files) == 1


@pytest.mark.parametrize("fault", [b"def (\n", b"# \xff\n", b'"""\n'])
def test_an_unanalysed_file_is_accepted_only_as_it_is(root, run, found, fault):
    (root / "pay.py").write_bytes(b"import stripe\n" + fault)
    run(*WRITE)
    assert found(*USE) == []
    (root / "pay.py").write_bytes(b"import stripe\n" + fault + b"stripe.Refund.create(charge=x)\n")
    assert [each[-6:] for each in found(*USE)] == ["PAY002", "PAY001"]
    assert "(1 added, 1 removed)" in run(*WRITE).err
