"""The two halves check each other, on the very programs that the rules' pages show."""

import pytest
from harness import examples, run

from testing.isolation import isolated
from testing.page_checks import CHECKS, judge


def key_of(example):
    return example.code, example.heading.partition(": ")[2]


# These go wrong although each event arrives once and in order, so no adversary brings them out.
WRONG_WITHOUT_AN_ADVERSARY = {"PAY107", "PAY306", "PAY406", "PAY407"}
EXAMPLES = [example for example in examples() if key_of(example) in CHECKS]


def test_every_rule_about_deliveries_has_a_pair():
    rules = {example.code for example in examples() if "PAY100" < example.code < "PAY600"}
    assert {code for code, _ in CHECKS} == rules - WRONG_WITHOUT_AN_ADVERSARY
    assert sorted((*key_of(example), example.is_bad) for example in EXAMPLES) == sorted(
        (*key, is_bad) for key in CHECKS for is_bad in (False, True)
    )


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_the_kit_and_the_linter_agree(example, tmp_path, request):
    needs_server = key_of(example) == ("PAY302", "a state check") or any(
        "import psycopg" in text for text in example.files.values()
    )
    postgres = request.getfixturevalue("postgres") if needs_server else None
    found = {finding.code for finding in run(tmp_path, example.files).findings}
    report = isolated(judge, key_of(example), postgres, cwd=tmp_path)
    if example.is_bad:
        assert f"  {example.code}: " in (report or "the kit passed it")
        assert example.code in found
    else:
        assert (report, found) == (None, set())
