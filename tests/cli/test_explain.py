import pytest

from stripelint import catalogue


@pytest.mark.parametrize("rule", ["PAY301", "pay301", "non-idempotent-handler"])
def test_by_code_or_name(run, rule):
    result = run("explain", rule)
    assert result.status == 0
    assert result.out.startswith("PAY301 non-idempotent-handler\n")


def test_only_the_full_page_has_the_limits(run):
    assert "\nLimits\n" not in run("explain", "PAY301").out
    assert "\nLimits\n" in run("explain", "--full", "PAY301").out


@pytest.mark.parametrize(
    ("rule", "ending"),
    [
        ("PAY999", "Unknown rule `PAY999`."),
        ("../README", "Unknown rule `../README`."),
        ("301", "Did you mean PAY301 (non-idempotent-handler)?"),
        ("PYA301", "Did you mean PAY301 (non-idempotent-handler)?"),
        ("swallowed", "Did you mean PAY501 (swallowed-failure)?"),
        ("PAY20", "PAY204 (misplaced-key)."),
    ],
)
def test_an_unknown_rule(run, rule, ending):
    result = run("explain", rule)
    assert (result.status, result.out) == (2, "")
    assert result.err.endswith(f"{ending}\n")


def test_a_folder_named_explain(run, root, analyser):
    (root / "explain").mkdir()
    assert run("explain", "PAY301").status == 0
    bare = run("explain")
    assert bare.status == 2
    assert "./explain" in bare.err
    assert not analyser.calls
    assert run("./explain").status == run("--", "explain").status == 0
    assert len(analyser.calls) == 2


def test_each_page_is_named_for_its_rule_and_names_are_unique():
    rules = catalogue.rules()
    assert [rule.path.stem for rule in rules] == [rule.code for rule in rules]
    assert len({rule.name for rule in rules}) == len(rules) > 0
