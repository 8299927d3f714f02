"""Baselines as users have them stored. Never write the files in `baselines/` again.

`format-1.json` was written by d7d86ae, and both are of `project.txt`.
"""

import json
import shutil
from pathlib import Path

import pytest
from harness import split_files

from cli.support import write

STORED = Path(__file__).parent / "baselines"
FILES = split_files((STORED / "project.txt").read_text())
WRITE = ("--write-baseline", "known.json")
USE = ("--baseline", "known.json")
BONUS = '    Wallet.objects.filter(pk=1).update(balance=F("balance") + 1)\n'


def store(root, version):
    write(root, FILES)
    shutil.copy(STORED / f"format-{version}.json", "known.json")


def add_bonus(root, before):
    write(root, {"work.py": FILES["work.py"].replace(before, BONUS + before)})


def rows():
    return json.loads(Path("known.json").read_text())["findings"]


@pytest.mark.parametrize("version", [1, 2])
def test_it_accepts_what_it_accepted(root, run, found, version):
    store(root, version)
    assert len(found()) == 8
    result = run(*USE)
    assert (result.status, result.out) == (0, "")
    assert ("old format" in result.err) == (version == 1)


def test_format_1_still_shows_what_it_showed(root, found):
    store(root, 1)
    add_bonus(root, "    Wallet.objects")
    assert found(*USE) == ["work.py:9 PAY301"]


def test_writing_upgrades_format_1(root, run, found):
    store(root, 1)
    assert "(0 added, 0 removed)" in run(*WRITE).err
    assert all("subject" in row for row in rows())
    assert found(*USE) == []
    add_bonus(root, "    Shipment.objects")
    assert "work.py:10 PAY301" in found(*USE)


def test_a_partial_run_keeps_the_other_entries_of_format_1(root, run, found):
    store(root, 1)
    others = [row for row in rows() if row["code"] != "PAY301"]
    run(*WRITE, "--select", "PAY301")
    assert [row for row in rows() if "subject" not in row] == others
    assert found(*USE) == []


def test_pruning_leaves_the_other_entries_of_format_1_as_they_are(root, run, found):
    store(root, 1)
    before = rows()
    assert run(*USE, "--prune-baseline").status == 0
    assert (root / "known.json").read_bytes() == (STORED / "format-1.json").read_bytes()
    gone = before[0] | {"fingerprint": "0" * 16}
    write(root, {"known.json": json.dumps({"stripelint_baseline": 1, "findings": [*before, gone]})})
    assert found(*USE) == ["known.json:1 PAY002"]
    assert run(*USE, "--prune-baseline").status == 0
    assert rows() == before
