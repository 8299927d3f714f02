"""No output holds any piece of a secret, however it is written."""

import re

import pytest
from analysis.programs import paid
from harness import split_files

from cli.support import write
from stripelint.report.formats import FORMATS
from stripelint.syntax.secrets import conceal

# Every piece has a `Q` and a digit in a row, which nothing else in the output has.
PIECE = re.compile(r"Q\d|\dQ")
REQUIRED = 'os.environ["STRIPE_WEBHOOK_SECRET"]'
SPELLINGS = [
    '"whsec_" "Q1aQ2b"',
    '"whs" + "ec_Q1a" + "Q2b"',
    '"Q1" "Q2" "Q3"',
    '"-".join(["Q1", "Q2"])',
    '"".join(("whsec_", "Q1a", "Q2b"))',
    """f"whsec_{'Q1a'}Q2b\"""",
    '"%s%s" % ("Q1a", "Q2b")',
    '"{}{}".format("Q1a", "Q2b")',
    '(\n    "Q1a"\n    "Q2b"\n)',
    '"Q1a" \\\n    "Q2b"',
    '"""Q1a\nQ2b"""',
    '(b"Q1a" b"Q2b").decode()',
    '"\\x41Q1a" "Q2b"',
    '"Q1a-Q2b".replace("-", "")',
    '"Q1aQ2b"[::-1]',
    'base64.b64decode("Q1aQ2b==").decode()',
    'os.getenv("S", "Q1a" "Q2b")',
    'os.getenv("S") or "Q1a" + "Q2b"',
    'os.environ["HEAD"] + "Q1a"',
]


@pytest.fixture
def printed(root, run):
    def printed(source, *commands):
        write(root, split_files(source))
        results = [run(*each) for each in commands or [("--output-format", "json"), ()]]
        assert all(each.status != 2 for each in results)
        # SARIF's fingerprints and the like are in lower case.
        return "".join(each.out + each.err for each in results)

    return printed


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_in_a_constant_of_any_name(printed, spelling):
    output = printed(paid("$CREDIT").replace(REQUIRED, spelling).replace("SECRET", "W"))
    assert "PAY301" in output
    assert not PIECE.search(output)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_on_the_line_of_another_finding(printed, spelling):
    output = printed(paid("$MARK_PAID").replace(", SECRET)", f", {spelling}, tolerance=0)"))
    assert "PAY105" in output
    assert not PIECE.search(output)


def test_through_constants_and_in_every_output(printed, root):
    source = paid("$CREDIT\n# module:\nA, B = 'Q1', 'Q2'\nW = A + B + 'Q3'").replace(
        "request.body, request", "json.dumps(json.loads(request.body)), request"
    )
    output = printed(
        source.replace(", SECRET)", ', W + "Q4")'),
        *(("--output-format", name) for name in FORMATS),
        ("map",),
        ("map", "--output-format", "json"),
        ("--diff",),
        ("--write-baseline", "known.json"),
    )
    assert "PAY103" in output
    assert "+++ app.py" in output
    assert not PIECE.search(output + (root / "known.json").read_text())


@pytest.mark.parametrize(
    "argument",
    [
        'api_key="sk_live_" "Q1aQ2b"',
        'api_key=PREFIX + "Q1aQ2b"',
        'api_key=os.getenv("KEY", "Q1a")',
        'stripe_account=pick("sk_" + "live_" + "Q1aQ2b")',
        'stripe_account=pick(PREFIX + "Q1aQ2bQ3cQ4dQ5eQ6f")',
        'metadata={"password": "Q1a" + "Q2b"}',
    ],
)
def test_a_secret_that_no_signature_check_uses(printed, argument):
    output = printed(f"import stripe\ndef pay(o):\n    stripe.Refund.create(charge=o, {argument})")
    assert "PAY201" in output
    assert not PIECE.search(output)


@pytest.mark.parametrize(
    "line", ['W = "Q1a" +', 'W = "Q1a', "W = Q1a Q2b", 'W = f"Q1a{"', "W = '\\N{Q1a}'", "W = 0Q1"]
)
def test_in_a_file_that_does_not_parse(printed, line):
    output = printed(f"import stripe\n{line}\n")
    assert "PAY001" in output
    assert not PIECE.search(output)


@pytest.mark.parametrize(
    "line",
    [
        'secret = os.environ["STRIPE_SECRET"] or settings.get("stripe_secret")',
        'stripe.Refund.create(api_key=key, reason="duplicate", idempotency_key=f"refund-{pk}")',
        'construct_event(body.decode("utf-8"), request.headers.get("Stripe-Signature"), secret)',
        'user.tokens = db.execute("SELECT tokens FROM users")',
        'items = [{"price": "price_1MoBy5LkdIwHu7ixZhnattbh", "mode": "task_test_mode"}]',
    ],
)
def test_ordinary_strings_stay_readable(line):
    assert conceal(line, {"dev"}) == line


def test_columns_and_the_kind_of_key_are_kept():
    assert conceal('f("whsec_ab", """c\r\nd""")', ()) == 'f("whsec_**", """*\r\n*""")'


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_other_line_ends(end):
    text = '# Keys.\nsecret = \\\n    "ab"\nname = "cd"\n'.replace("\n", end)
    assert conceal(text, ()) == text.replace("ab", "**")


# Built here, so that no scanner takes this file for a leak.
LIVE_KEY = (
    "sk_" + "live_" + "".join(f"Q{digit}{letter}" for digit, letter in enumerate("wzkrmtvhxn"))
)


@pytest.mark.parametrize(
    "line",
    [
        'stripe.api_key = "KEY"',
        'stripe.api_key = os.getenv("STRIPE", "KEY")',
        'class Production:\n    PAYMENTS = {"live": "KEY"}',
        'def client(key="KEY"):\n    return stripe.StripeClient(key)',
        'def headers():\n    return {"Authorization": "Bearer KEY"}',
        'NOTE = f"""\n{os.name}\nKEY\n"""',
        "stripe.api_key = 'KEY'; print(stripe.api_key)",
    ],
)
def test_a_live_key_is_reported_and_never_shown(printed, root, line):
    output = printed(
        f"import os, stripe\n{line.replace('KEY', LIVE_KEY)}\n",
        *(("--output-format", name) for name in FORMATS),
        ("map",),
        ("--write-baseline", "known.json"),
    )
    assert "PAY107" in output
    assert not PIECE.search(output + (root / "known.json").read_text())


@pytest.mark.parametrize(
    "key",
    [
        LIVE_KEY.replace("live", "test"),
        LIVE_KEY.replace("sk_", "pk_"),
        "sk_live_" + "x" * 24,
        "sk_live_" + "PutYourOwnKeyHere00AbCdEf",
        "sk_live_",
    ],
)
def test_other_keys_and_placeholders_are_not_reported(printed, key):
    assert "PAY107" not in printed(f'import stripe\nstripe.api_key = "{key}"\n')
