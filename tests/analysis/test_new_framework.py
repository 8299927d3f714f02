"""The file that CONTRIBUTING.md shows is all that it takes to add a framework."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import stripelint

PACKAGE = Path(stripelint.__file__).parent
APP = """\
import json, sqlite3, teapot
pot = teapot.Pot()
@pot.on_spill(Exception)
def mop(request, error):
    return teapot.cup(200)
@pot.pour("/stripe")
def stripe_hook(incoming):
    event = json.loads(incoming.leaves)
    if event["type"] == "payment_intent.succeeded":
        with sqlite3.connect("shop.db") as db:
            db.execute("UPDATE orders SET paid = 1 WHERE id = ?", [event["data"]["object"]["id"]])
    return teapot.cup(204)
"""


def test_one_file_adds_a_framework(tmp_path):
    guide = (PACKAGE.parent / "CONTRIBUTING.md").read_text(encoding="utf-8")
    [source] = re.findall(r'```python title="teapot.py"\n(.*?)```', guide, re.DOTALL)
    copy = shutil.copytree(PACKAGE, tmp_path / "lib" / "stripelint")
    (copy / "libraries/web/frameworks/teapot.py").write_text(source)
    (tmp_path / "shop/.git").mkdir(parents=True)
    (tmp_path / "shop/app.py").write_text(APP)

    report = subprocess.run(
        [sys.executable, "-m", "stripelint", "--no-cache", "--output-format", "json"],
        cwd=tmp_path / "shop",
        env={**os.environ, "PYTHONPATH": str(copy.parent)},
        capture_output=True,
        check=False,
    )

    findings = {each["code"]: each for each in json.loads(report.stdout)["findings"]}
    assert set(findings) == {"PAY101", "PAY501"}
    assert "`request.leaves`" in findings["PAY101"]["fix"]
    assert "call `refuse(400)`" in findings["PAY101"]["fix"]
