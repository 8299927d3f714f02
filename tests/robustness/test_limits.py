"""Code at and past the limits, and failures of stripelint itself."""

import pytest

from benchmarks import generated
from cli.support import BAD_PROJECT, REFUND, UNVERIFIED, write
from robustness.support import DEFECTS, everything, found
from stripelint import api, check
from stripelint.cli import main
from stripelint.entrypoints import runner
from stripelint.project import MAX_FILE_SIZE
from stripelint.syntax import ahead, loader, processes
from stripelint.syntax.limits import MAX_TOKENS

SEGFAULT = "-" * 20_000 + "a"
PAST_A_LIMIT = {
    "unary minus": SEGFAULT,
    "operators": "a + " * 5000 + "a",
    "calls": "a" + "()" * 5000,
    "adjacent strings": "'a' " * 4000,
    "elif": "if a: pass\n    " + "elif a: pass\n    " * 1500,
    "parenthesised target": "(a): int = 1",
    "tokens": "a, " * (MAX_TOKENS // 2),
    "bytes": "pass  " + "#" * MAX_FILE_SIZE,
}


@pytest.fixture
def parser_with(monkeypatch):
    """Gives the analysis a parser's process that first runs some code."""
    parser = processes.Parser()
    monkeypatch.setattr(processes, "shared_parser", lambda: parser)

    def prepare(code):
        program = processes._PROGRAM.replace("\nserve()", f"\n{code}\nserve()")
        monkeypatch.setattr(processes, "_PROGRAM", program)

    yield prepare
    parser.close()


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_reported_and_the_rest_analysed(root, name):
    big = f"import stripe\n\ndef unused():\n    {PAST_A_LIMIT[name]}\n"
    write(root, {**BAD_PROJECT, "big.py": big})
    assert found() == {*DEFECTS, "big.py PAY001"}


def test_a_file_that_is_too_large_may_hold_anything(root):
    code = "import stripe\nstripe.api_version = V\nclient.v1.refunds\nStripeObject.get = get\n"
    write(root, {**BAD_PROJECT, "big.py": code + PAST_A_LIMIT["bytes"]})
    assert found() == {*DEFECTS, "big.py PAY001"}


def test_a_crash_of_the_parser_costs_one_file_and_is_not_remembered(root, parser_with, cache):
    parser_with(
        "import resource, stripelint.syntax.limits as limits\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); limits.MAX_DEPTH = 10**9"
    )
    write(root, {**BAD_PROJECT, "a_deep.py": f"import stripe\nx = {'-' * 200_000}a\n"})
    crash, *others = check()
    assert (crash.path, crash.code) == ("a_deep.py", "PAY001")
    assert processes.CRASHED in crash.message
    assert {f"{each.path} {each.code}" for each in others} == DEFECTS
    assert not any(b"crashed" in entry.read_bytes() for entry in cache.glob("entries/?/*"))


def test_a_parser_that_hangs_is_stopped(root, parser_with):
    parser_with(
        "import stripelint.syntax.worker as w; real = w.lower_outline; w.MAX_SECONDS = 0.5\n"
        "w.lower_outline = lambda text: any(iter(int, 1)) if 'Refund' in text else real(text)"
    )
    write(root, {**BAD_PROJECT, "refunds.py": REFUND})
    assert found() == {*DEFECTS, "refunds.py PAY001"}


def test_a_body_that_fails_late_counts_for_its_whole_file(root, parser_with):
    parser_with("import os, stripelint.syntax.worker as w; w.lower_body = lambda *_: os._exit(1)")
    files = {
        "app.py": "import stripe\nfrom keys import key\n"
        "def pay(order): stripe.Refund.create(charge=order.charge, idempotency_key=key(order))\n",
        "keys.py": "def key(order):\n    return order.id\n",
    }
    write(root, files)
    report = api.run()
    assert [(each.path, each.code) for each in report.findings] == [("keys.py", "PAY001")]
    assert report.coverage.analysed_files == 1


def test_a_bug_in_the_lowering_is_an_internal_error(root, parser_with, capsys):
    parser_with(
        "import stripelint.syntax.worker as w; real = w.lower_outline\n"
        "w.lower_outline = lambda text: 1 / 0 if 'Refund' in text else real(text)"
    )
    write(root, {**BAD_PROJECT, "refunds.py": REFUND})
    assert main([]) == 2
    out, err = capsys.readouterr()
    assert "PAY301" in out
    assert "Internal error while analysing refunds.py: ZeroDivisionError" in err


@pytest.mark.parametrize("executable", ["", "missing", "false"])
def test_without_a_process_the_parser_runs_in_this_one(root, parser_with, monkeypatch, executable):
    monkeypatch.setattr("sys.executable", executable)
    write(root, BAD_PROJECT)
    assert found() == DEFECTS


def test_parsing_ahead_changes_nothing(root, monkeypatch):
    write(root, generated.handlers(12) | {"shop/broken.py": "import stripe\ndef f(:\n"})
    alone = everything(cache=False)
    monkeypatch.setattr(loader, "WORTH_A_PROCESS", 0)
    monkeypatch.setattr(ahead, "spare_cores", lambda: 1)
    submit, futures = ahead.Ahead.submit, []

    def wait_for_it(*arguments):
        futures.append(submit(*arguments))
        futures[-1].result()
        return futures[-1]

    monkeypatch.setattr(ahead.Ahead, "submit", wait_for_it)
    assert everything() == alone
    assert len(futures) > 24


@pytest.mark.parametrize(("shape", "size"), [(generated.branches, 300), (generated.conditions, 60)])
def test_a_wide_handler_is_analysed_in_full(root, shape, size):
    write(root, {**shape(size), "requirements.txt": "stripe==12.0.0"})
    report = api.run()
    [finding] = report.findings
    assert (finding.code, "Wallet.objects" in finding.source) == ("PAY301", True)
    assert [handler.undecided for handler in report.handlers] == [()]


def test_a_spent_budget_is_reported(root, capsys):
    write(root, generated.depth(500))
    main([])
    assert "beyond the analysis budget" in capsys.readouterr().err


def test_an_internal_error_names_its_place_and_keeps_the_rest(root, monkeypatch, capsys):
    write(root, {**BAD_PROJECT, "other.py": UNVERIFIED.replace("stripe_webhook", "unlucky")})

    def launch(machine, entry, focus, real=runner.launch):
        if entry.site.function == "unlucky":
            raise KeyError
        real(machine, entry, focus)

    with monkeypatch.context() as patch:
        patch.setattr(runner, "launch", launch)
        assert main([]) == 2
    out, err = capsys.readouterr()
    assert "app.py:14:9: PAY301" in out
    assert "Internal error while analysing other.py, in `unlucky`: KeyError" in err
    assert "other.py PAY301" in found(), "a result with an error must not be stored"
