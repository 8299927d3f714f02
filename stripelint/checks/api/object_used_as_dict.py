"""A Stripe object is used as a dict, which it is not from SDK 15 on."""

from collections.abc import Iterator

from stripelint.checks.api import objects
from stripelint.checks.rule import Rule
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.libraries.stripe import payments

RULE = Rule("PAY703", "object-used-as-dict", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    if objects.restores_dict_methods(integration):
        return
    for flow, use, origin in objects.dict_uses(integration.flows):
        sdk = integration.sdk(use.site.path)
        is_affected = sdk.at_least(payments.OBJECTS_ARE_NOT_DICTS)
        if is_affected is False:
            continue
        yield RULE.finding(
            use.site,
            f"`{use.name}` raises here: from SDK 15 on, a Stripe object is not a dict.",
            flow=flow,
            through=use,
            sequence=[
                f"The code gets an object from the SDK, and uses `{use.name}` on it.",
                "That raises every time, so no retry succeeds.",
            ],
            fix="Use `str(obj)`, which is the object's JSON. `json.dumps(obj.to_dict())` fails on "
            "decimal fields, unless `to_dict` is given `for_json=True`."
            if use.name == "json.dumps()"
            else "Call `.to_dict()` on the object wherever it is used as a dict. That gives a "
            'copy, with plain dicts all the way down: read it with `["key"]`, not attributes.',
            doubt=""
            if is_affected
            else "The SDK's version is not pinned. Pin it, or set `sdk-version`.",
            files=sdk.files,
            # One conversion cures every use of an object.
            cause=RULE.cause(origin),
        )
