"""Short ways to run the analysis on the working directory."""

from cli.support import BAD_PROJECT, HARMLESS, REFUND, UNVERIFIED
from stripelint import api
from stripelint.report.formats import FORMATS
from stripelint.report.terminal import Style

DEFECTS = {"app.py PAY101", "app.py PAY301"}
"""What `BAD_PROJECT` has."""
HANDLER = HARMLESS.replace("print(event.type)", "fulfil(event.data.object)").replace(
    "import stripe\n", "import stripe\nfrom work import fulfil\n"
)
WORK = """\
import sqlite3


def fulfil(payment):
    with sqlite3.connect("shop.db") as db:
        db.execute("INSERT INTO orders (payment) VALUES (?)", (payment.get("id"),))
"""
QUIET = "def fulfil(payment):\n    print(payment, 1)\n\ndef unused():\n    return 1\n"
# Each file's versions differ in what is found, or in where.
VERSIONS = {
    "hook.py": [HANDLER, f"\n{HANDLER}", HANDLER + "def broken(:\n", UNVERIFIED],
    "work.py": [
        WORK,
        WORK.replace("INSERT", "DELETE"),
        QUIET,
        QUIET.replace("return 1", "return +"),
    ],
    "work/__init__.py": ["def fulfil(payment):\n    print(payment)\n"],
    "models.py": [BAD_PROJECT["models.py"]],
    "other.py": ["x = 1\n", "x = 2\n", REFUND, REFUND + "# stripelint: ignore-file[PAY201]\n"],
    "schema.sql": [f"CREATE TABLE orders (payment TEXT {each});" for each in ("UNIQUE", "NULL  ")],
    "uv.lock": [f'[[package]]\nname = "stripe"\nversion = "{v}.0.0"\n' for v in (12, 15)],
    "stripelint.toml": ['harmless = ["fulfil"]', 'exclude = ["other.py"]', 'sdk-version = "15"'],
    ".gitignore": ["work.py\n", "*.sql\n"],
}


def found(**options) -> set[str]:
    report = api.run(**options)
    assert not report.errors, report.errors
    return {f"{finding.path} {finding.code}" for finding in report.findings}


def everything(**options) -> tuple[object, ...]:
    """All that a run says, in a form that can be compared."""
    report = api.run(audit=True, **options)
    return FORMATS["sarif"](report, Style()), report.findings, report.handlers, report.coverage
