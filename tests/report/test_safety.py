"""No output shows a secret, or lets analysed code control the terminal."""

from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from report.samples import COVERAGE, finding, handler
from stripelint.findings import Analysis, InternalError, TraceStep
from stripelint.report.build import build_report
from stripelint.report.formats import FORMATS
from stripelint.report.masking import Masker, mask_path
from stripelint.report.selection import Scope
from stripelint.report.summary import render_summary
from stripelint.report.terminal import Style

# Built at run time, so that secret scanners do not take this file for a leak.
TAIL = "a1B2c3D4" * 3


def all_output(text, *, path="app.py", secrets=()):
    """Put the text in every field, and return what every format makes of it."""
    analysis = Analysis(
        findings=(
            finding(
                message=text,
                path=path,
                function=text,
                source=text,
                trace=(TraceStep(path, 1, 1, text),),
                sequence=(text,),
                cause="one",
                fix=text,
                doubt=text,
                rests_on=frozenset({path}),
            ),
            finding(message=f"{text}!", path=path, line=99, cause="one"),
        ),
        handlers=(handler(path=path, function=text, events=(text,), undecided=(text,)),),
        coverage=COVERAGE,
        errors=(InternalError(path, text, text),),
        secrets=frozenset(secrets),
    )
    root = Path.cwd()
    report = build_report(
        analysis, root=root, scope=Scope(frozenset({root})), skipped=[(root / path, text)]
    )
    assert [len(each.other_places) for each in report.findings] == [1]
    renderers = [*FORMATS.values(), render_summary]
    return "".join(render(report, Style()) for render in renderers) + repr(report)


def test_a_known_secret_is_masked_in_every_field():
    assert "horse" not in all_output('x = "correct horse"', secrets=["correct horse"])


@pytest.mark.parametrize("prefix", ["whsec_", "sk_live_", "sk_test_", "rk_live_", "sk_"])
def test_a_key_is_masked_by_its_shape_even_in_a_path(prefix):
    output = all_output(f'x = "{prefix}{TAIL}"', path=f"{prefix}{TAIL}.py")
    assert TAIL[:8] not in output
    assert f"{prefix}****" in output


@pytest.mark.parametrize(
    ("secrets", "text", "masked"),
    [
        ([], '"whsec_dev"', '"whsec_***"'),
        ([], '"whsec_ab+c/d=="', '"whsec_********"'),
        ([], f'"\\nsk_live_{TAIL}"', f'"\\nsk_live_{"*" * 24}"'),
        ([], "task_test_mode, work_live_queue", "task_test_mode, work_live_queue"),
        ([""], "nothing to hide", "nothing to hide"),
        (["secret"], 'The secret is "secret".', 'The secret is "******".'),
        (["abc1"], "abc1, not abc12", "****, not abc12"),
        (["a.b(c)[d]"], "f(a.b(c)[d])", "f(*********)"),
        (["12345678", "567890ab"], "1234567890ab", "************"),
        (["first-half\nsecond-half"], '"""first-half', '"""**********'),
    ],
)
def test_masking(secrets, text, masked):
    assert Masker(secrets).mask(text) == masked


def test_a_path_that_only_resembles_a_key_stays_usable():
    assert mask_path("sk_test_utils/whsec_rotation.py") == "sk_test_utils/whsec_rotation.py"


@given(st.text(st.characters(exclude_categories=())))
@example("\x1b]0;title\x07\x1b[2J\x9b31m\r\x08\x7f")
@example("\u202e\u2066\u200f\u061c\u2028\x85\udcff")
def test_control_characters_never_pass(text):
    output = all_output(text, path=f"a{text.replace('/', '').replace(chr(0), '')}.py")
    assert output.replace("\n", "").isprintable()


def test_a_newline_cannot_forge_a_finding():
    forged = "x\nfake.py:1:1: PAY101 forged"
    assert "\nfake.py" not in all_output(forged, path=forged)
