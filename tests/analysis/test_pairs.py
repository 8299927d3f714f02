"""Three small apps for each rule, written from its definition alone, each with a corrected twin.

A file in `pairs/` holds cases (`=== name`) made of files (`--- path`). A line that starts with `-|`
is only in the defective app, and one that starts with `+|` only in its twin.

`variants/` holds further shapes, where only the file's own rule is judged and a twin is optional.
A case named `quiet: ...` is a look-alike, and a line `@@name` stands for that part of `shared.txt`.
"""

import re
from pathlib import Path

import pytest
from harness import pages, run

from stripelint.findings import Confidence

PAIRS = sorted((Path(__file__).parent / "pairs").glob("PAY*.txt"))
FURTHER = Path(__file__).parent / "variants"


def parts(text, marker):
    _, *found = re.split(rf"(?m)^{marker} (.+)\n", text)
    return zip(found[::2], found[1::2], strict=True)


CASES = [
    pytest.param(path.stem, body, id=f"{path.stem}-{name}")
    for path in PAIRS
    for name, body in parts(path.read_text(encoding="utf-8"), "===")
]
SHARED = dict(parts((FURTHER / "shared.txt").read_text(encoding="utf-8"), "==="))
VARIANTS = [
    pytest.param(path.stem, name, body, id=f"{path.stem}-{name}")
    for path in sorted(FURTHER.glob("PAY*.txt"))
    for name, body in parts(path.read_text(encoding="utf-8"), "===")
]


def codes(root, body, kept, dropped):
    lines = (line for line in body.split("\n") if not line.startswith(dropped))
    files = dict(parts("\n".join(line.removeprefix(kept) for line in lines), "---"))
    return {f.code for f in run(root, files).findings if f.confidence is not Confidence.LOW}


@pytest.mark.parametrize(("code", "body"), CASES)
def test_the_defect_is_found_and_its_twin_is_clean(tmp_path, code, body):
    assert codes(tmp_path / "bad", body, "-|", "+|") == {code}
    assert codes(tmp_path / "good", body, "+|", "-|") == set()


@pytest.mark.parametrize(("code", "name", "body"), VARIANTS)
def test_a_variant(tmp_path, code, name, body):
    body = re.sub(r"(?m)^@@(\w+)\n", lambda match: SHARED[match[1]], body)
    assert (code in codes(tmp_path / "first", body, "-|", "+|")) != name.startswith("quiet:")
    if re.search(r"(?m)^[-+]\|", body):
        assert code not in codes(tmp_path / "twin", body, "+|", "-|")


def test_every_rule_has_pairs():
    assert {path.stem for path in PAIRS} == {page.stem for page in pages()} - {"PAY001", "PAY003"}
