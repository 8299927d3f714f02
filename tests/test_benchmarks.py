"""The benchmarks run, and measure what they say. No time is judged here."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest
from analysis.programs import paid
from click.testing import CliRunner
from harness import split_files

from benchmarks import generated, kit_speed, kit_survey, scaling, speed, trial
from benchmarks.processes import run
from benchmarks.rewrites import REWRITES, nodes
from benchmarks.rewrites.program import Original, apply
from benchmarks.rewrites.source import Place
from benchmarks.verdicts import Kind, compare
from cli.support import BAD_PROJECT, UNVERIFIED, write
from stripelint.delivery import authenticity, judging
from stripelint.delivery.verdicts import Guard, Hazard

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")


def test_speed_fills_every_cell_and_leaves_the_folder_alone(tmp_path, monkeypatch):
    write(tmp_path, BAD_PROJECT)
    monkeypatch.setattr(speed, "pin", lambda: None)
    monkeypatch.setattr(speed, "SETTLING_NS", 0)
    monkeypatch.setattr(speed, "_QUICK_RUNS", 1)
    monkeypatch.setattr(speed.compileall, "compile_dir", lambda *_, **__: None)
    result = CliRunner().invoke(speed.main, [str(tmp_path), "--runs=1", "--flake8-runs=1"])
    assert result.exit_code == 0, result.output
    assert (result.stdout.count("= flake8 /"), result.stdout.count("= Ruff x")) == (3, 2)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == BAD_PROJECT


def test_the_edit_is_inside_the_handler(tmp_path):
    write(tmp_path, BAD_PROJECT)
    speed._edit(tmp_path / "app.py", 9, "edited = 7")
    edited = UNVERIFIED.replace("webhook():\n", "webhook():\n    edited = 7\n")
    assert (tmp_path / "app.py").read_text() == edited


def test_flake8_runs_without_the_plugin(tmp_path):
    variables = {"PYTHONPATH": str(speed._packages_without_ours(tmp_path))}
    _, plugins = run((*speed._FLAKE8, "--version"), tmp_path, variables)
    assert "pyflakes" in plugins
    assert "stripelint" not in plugins


def test_scaling_says_what_was_found():
    assert scaling._measure(generated.files(2), runs=1)[1] == "1 of 1 defects found"


def try_project(root, *options):
    return CliRunner().invoke(trial.main, [str(root), *options])


def test_trial_passes_a_stable_verdict_and_leaves_the_folder_alone(tmp_path):
    write(tmp_path / "shop", BAD_PROJECT)
    options = ["--rewrite=branches", "--rewrite=neighbour-service", f"--keep={tmp_path / 'kept'}"]
    result = try_project(tmp_path / "shop", *options)
    assert result.exit_code == 0, result.output
    assert "| branches-match | 1 | 1 | 0 | 0 | 0 | 0 | 0 | 0 | 0 |" in result.stdout
    assert "match event" in (tmp_path / "kept/1-shop/branches-match/app.py").read_text()
    assert {file.name: file.read_text() for file in (tmp_path / "shop").iterdir()} == BAD_PROJECT
    assert try_project(tmp_path / "shop", *options).exit_code == 2


def test_trial_reports_a_planted_difference_where_it_stood(tmp_path, monkeypatch):
    def verify(program):
        source = program.source("app.py")
        check = "stripe.Webhook.construct_event(request.data, request.headers['S'], KEY)"
        nodes.find(source.tree, ast.FunctionDef)[0].body[0].value = nodes.expression(check)
        nodes.prepend(source.tree, nodes.statement("import stripe"))
        program.changed(source)

    write(tmp_path, BAD_PROJECT)
    monkeypatch.setitem(REWRITES, "move", verify)
    result = try_project(tmp_path, "--rewrite=move")
    assert result.exit_code == 1, result.output
    assert "move: lost app.py:10 PAY101" in result.stdout
    assert "PAY301" not in result.stdout


def test_trial_goes_on_after_a_project_that_fails(tmp_path, monkeypatch):
    write(tmp_path / "a", {"app.py": ""})
    write(tmp_path / "b", BAD_PROJECT)
    monkeypatch.setitem(REWRITES, "move", lambda program: program.source("models.py"))
    options = [str(tmp_path / "b"), "--rewrite=move", "--rewrite=branches-match"]
    result = try_project(tmp_path / "a", *options)
    assert (result.exit_code, result.stderr.count("the trial failed")) == (2, 1)
    assert "| branches-match | 1 | 1 |" in result.stdout


CALLS = {
    "app.py": """\
def stripe_webhook(event):
    paid(
        event,
    )
    other()


def paid(event):
    event.total += 1
"""
}


def report_of(*findings, handlers=()):
    return {
        "findings": [
            {
                **place._asdict(),
                "code": "PAY301",
                "confidence": confidence,
                "message": "",
                "trace": [step._asdict() for step in trace],
            }
            for place, confidence, *trace in findings
        ],
        "handlers": [
            {**place._asdict(), "function": "f", "undecided": gaps} for place, *gaps in handlers
        ],
        "errors": [],
    }


def where(rewritten, text):
    return next(
        Place(path, number)
        for path, content in rewritten.files().items()
        for number, line in enumerate(content.split("\n"), 1)
        if text in line
    )


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        (9, "event.total", []),
        (3, ".paid(", []),
        (9, ".paid(", []),
        (2, "event.total", [Kind.MOVED]),
        (5, "event.total", [Kind.LOST, Kind.GAINED]),
        (5, ".paid(", [Kind.GAINED, Kind.LOST]),
    ],
)
def test_findings_are_matched_through_layers(old, new, kinds):
    rewritten = apply([REWRITES["layers"]], Original(CALLS), 0)
    before = report_of((Place("app.py", old), "high"))
    after = report_of((where(rewritten, new), "high", where(rewritten, ".paid(")))
    assert [change.kind for change in compare(before, after, rewritten, audit=False)] == kinds


@pytest.mark.parametrize(("audit", "kinds"), [(False, [Kind.LOST]), (True, [])])
def test_confidence_counts_only_without_audit(audit, kinds):
    before, after = (report_of((Place("app.py", 9), each)) for each in ("high", "low"))
    changes = compare(before, after, apply([], Original(CALLS), 0), audit=audit)
    assert [change.kind for change in changes] == kinds


def test_handlers_are_matched_and_a_neighbours_are_left_out():
    rewritten = apply([REWRITES["neighbour-service"]], Original(CALLS), 0)
    ours, theirs = (folder + "app.py" for folder in rewritten.folders)
    before = report_of(handlers=[(Place("app.py", 1),), (Place("app.py", 5),)])
    after = report_of(handlers=[(Place(ours, 1), "gap"), (Place(ours, 8),), (Place(theirs, 5),)])
    kinds = [change.kind for change in compare(before, after, rewritten, audit=False)]
    assert kinds == [Kind.UNDECIDED, Kind.HANDLER_LOST, Kind.HANDLER_GAINED]


def test_only_suppressions_survive_the_stripping_of_comments():
    text = '''"""Prose."""
# stripelint: ignore-file[PAY601]
total = max(  # stripelint: ignore[PAY301] counted once
    1,  # one
)
'''
    rewritten = apply([REWRITES["comments-strip"]], Original({"a.py": text, "b.py": "( # b"}), 0)
    assert rewritten.places == 2
    assert rewritten.files() == {
        "a.py": "# stripelint: ignore-file[PAY601]\n"
        "total = max(1)  # stripelint: ignore[PAY301] counted once\n",
        "b.py": "( # b",
    }


# Each line of its output depends on something that a careless rewrite would break.
AWKWARD = split_files(
    """
    import asyncio
    from shop import ledger
    from shop.ledger import Wallet, engine, settle

    print("loaded once")
    COUNT = 0
    LIMIT = 3

    def bump():
        global COUNT
        COUNT += 1

    def capped(amount, limit=LIMIT, *rest, **options):
        doubled = [amount * 2 for amount in rest]
        return min(amount, limit), doubled, options, COUNT, LATE

    def each_line(total):
        yield from range(total)

    async def fetch_total(total: "Wallet"):
        return capped(total)

    class Base:
        def on_refund(self):
            return "refund"

    class Router(Base):
        def __secret(self):
            return __name__

        def route_event(self, kind):
            return getattr(self, f"on_{kind}")(), self.__secret(), super().on_refund()

    async def stripe_webhook(kind):
        bump()
        later = fetch_total(1)
        if kind == "refund":
            print(Router().route_event(kind), list(each_line(2)))
        elif kind != "paid":
            print("never")
        print(await later, await fetch_total(5), capped(*[9, 4, 1], **{"a": 1}, b=2))
        print(ledger.stripe_credit(2), settle(engine))

    LATE = "late"
    if __name__ == "__main__":
        asyncio.run(stripe_webhook("refund"))

    # file: shop/__init__.py
    # file: shop/ledger.py
    from sqlalchemy import Column, Integer, UniqueConstraint, create_engine, text
    from sqlalchemy.orm import Session, declarative_base

    from .rates import *

    Model = declarative_base()
    engine = create_engine("sqlite://")

    class Wallet(Model):
        __tablename__ = "purses"
        __table_args__ = (UniqueConstraint("token_count"),)
        id = Column(Integer, primary_key=True)
        token_count = Column(Integer)
        shown_count = Column(Integer)

    def stripe_credit(tokens):
        Model.metadata.create_all(engine)
        with Session(engine) as db:
            wallet = Wallet(token_count=tokens * RATE, shown_count=1)
            db.add(wallet)
            db.commit()
            return wallet.token_count, getattr(wallet, "shown_count")

    def settle(bind):
        with bind.connect() as connection:
            return connection.execute(text("SELECT token_count FROM purses")).all()

    # file: shop/rates.py
    RATE = 7
    """
)


def output_of(root: Path, files, folder=""):
    write(root, files)
    command = [sys.executable, "-B", "app.py"]
    return subprocess.run(
        command, cwd=root / folder, capture_output=True, text=True, check=True
    ).stdout


def test_a_rewritten_program_does_what_it_did(tmp_path):
    expected = output_of(tmp_path / "original", AWKWARD)
    original = Original(AWKWARD)
    assert all(
        apply([rewrite], original, 0).places
        for name, rewrite in REWRITES.items()
        if name != "comments-strip"
    )
    for name, recipe in {"rename": ["rename"], "all": REWRITES}.items():
        rewritten = apply([REWRITES[each] for each in recipe], original, 0)
        files = rewritten.files()
        assert output_of(tmp_path / name, files, rewritten.folders[0]) == expected
        ledger = files[rewritten.folders[0] + "shop/ledger.py"]
        assert ("token_count" in ledger, "stripe_credit" in ledger) == (False, False)


GUARDED = paid("""
    with transaction.atomic():
        order = Order.objects.select_for_update().get(intent_id=obj.id)
        if not order.paid:
            $CREDIT
            order.paid = True
            order.save()
""")


def test_a_safe_verdict_goes_with_each_guard_that_it_cites(tmp_path):
    write(tmp_path, split_files(GUARDED))
    result = try_project(tmp_path, "--falsify")
    assert result.exit_code == 0, result.output
    assert result.stdout.startswith(("3 ended,", "4 ended,"))


def test_a_verdict_that_outlives_its_guard_is_listed(tmp_path, monkeypatch):
    write(tmp_path, split_files(GUARDED))
    monkeypatch.setattr(authenticity, "forgeries", lambda flow: [])
    monkeypatch.setitem(
        judging._REASONS, Hazard.FORGED, lambda _, flow: [Guard(flow.entry.site, "Trust me.")]
    )
    result = try_project(tmp_path, "--falsify")
    assert result.exit_code == 1, result.output
    assert "forged stays safe" in result.stdout


def test_the_ablation_names_the_guess_that_a_finding_hangs_on(tmp_path):
    write(tmp_path, split_files(paid("AuditLog.objects.create(order=obj.metadata.order)")))
    command = [sys.executable, "-m", "benchmarks.vetoes", "--only=guesses", "--others", tmp_path]
    printed = subprocess.run(
        command, cwd=Path(__file__).parent.parent, capture_output=True, text=True, check=True
    ).stdout
    assert re.search(r"`is_side_record` always False, in .*\n  \+ PAY301 app.py:\d+ high", printed)
    assert "`is_undo` always False: never fires" in printed


def test_the_survey_names_what_the_kit_lacks(tmp_path):
    write(tmp_path / "covered", BAD_PROJECT)
    write(tmp_path / "old", BAD_PROJECT | {"requirements.txt": "stripe==2.40.0\n"})
    result = CliRunner().invoke(kit_survey.main, [str(each) for each in tmp_path.iterdir()])
    assert "| Versions | 1 of 2 | SDK 2.40 (1) |" in result.stdout, result.output


@pytest.mark.slow
def test_the_kit_is_timed_for_each_adversary(monkeypatch):
    monkeypatch.setattr(kit_speed, "pin", lambda: None)
    result = CliRunner().invoke(kit_speed.main, ["--runs=1"])
    assert result.stdout.count(" s, ") == 8, result.output
