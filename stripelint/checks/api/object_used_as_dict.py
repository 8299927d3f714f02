"""A Stripe object is used as a dict, which it is not from SDK 15 on, or its copy is misused."""

from collections.abc import Iterable, Iterator

from stripelint.checks.api import dicts, objects
from stripelint.checks.api.dicts import Misuse
from stripelint.checks.rule import Rule
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Use
from stripelint.libraries.stripe import annotated, payments

RULE = Rule("PAY703", "object-used-as-dict", Severity.ERROR)

_CONVERT = (
    "Call `.to_dict()` on the object wherever it is used as a dict. That gives a copy, with plain "
    'dicts all the way down: read it with `["key"]`, not attributes.'
)


def check(integration: Integration) -> Iterator[Finding]:
    code = objects.of(integration)
    for flow, use, misuse in dicts.misuses(code):
        sdk = integration.sdk(use.site.path)
        is_affected = sdk.at_least(payments.OBJECTS_ARE_NOT_DICTS)
        if is_affected is False:
            continue
        origin = annotated.origin(use.subject)
        assert origin
        if misuse is Misuse.SKIPPED:
            yield _skipped(flow, use, sdk.files)
            continue
        what, why, fix = _wording(use, misuse)
        doubt = objects.BEHIND_VERSION if code.is_behind_version(use) else ""
        yield RULE.finding(
            use.site,
            f"{what} raises here: from SDK 15 on, {why}.",
            flow=flow,
            through=use,
            sequence=[
                "The code gets an object from the SDK, and uses it as it could up to SDK 14.",
                "That raises every time, so no retry succeeds.",
            ],
            fix=fix,
            doubt=doubt if is_affected else objects.UNPINNED,
            is_guess=annotated.is_annotated(use.subject),
            files=sdk.files,
            # One conversion cures every use of an object.
            cause=code.cause(RULE, origin.site, misuse.name),
        )


def _skipped(flow: Flow, use: Use, files: Iterable[str]) -> Finding:
    return RULE.finding(
        use.site,
        "This test is false from SDK 15 on, so the Stripe object is quietly left unread.",
        flow=flow,
        through=use,
        sequence=[
            "The code reads the object only if it is a dict, which it was up to SDK 14.",
            "Now it takes the other branch every time, and nothing raises.",
        ],
        fix="Call `.to_dict()` on the object before the test.",
        is_guess=annotated.is_annotated(use.subject),
        severity=Severity.WARNING,
        files=files,
    )


def _wording(use: Use, misuse: Misuse) -> tuple[str, str, str]:
    if misuse is Misuse.DECIMAL:
        why = "`to_dict()` leaves a `Decimal` in this object"
        return f"`{use.name}`", why, "Call `to_dict(for_json=True)`, which gives decimals as text."
    if misuse is Misuse.ATTRIBUTE:
        why = "`to_dict()` gives plain dicts all the way down"
        return f"`.{use.name}`", why, f'Read `["{use.name}"]`, or read the object itself.'
    fix = _CONVERT
    if use.name == "json.dumps()":
        fix = (
            "Use `str(obj)`, which is the object's JSON. `json.dumps(obj.to_dict())` fails on "
            "decimal fields, unless `to_dict` is given `for_json=True`."
        )
    elif use.how == "json":
        fix = "Pass `obj.to_dict(for_json=True)` in the object's place."
    what = "Iterating" if use.how == "walk" else f"`{use.name}`"
    return what, "a Stripe object is not a dict", fix
