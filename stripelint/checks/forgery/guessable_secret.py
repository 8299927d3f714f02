"""The signing secret is, or falls back to, something that is written in the code."""

from collections.abc import Iterator

from stripelint.checks.forgery import secrets
from stripelint.checks.rule import Rule
from stripelint.delivery import authenticity
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Verify
from stripelint.graph.values import NONE, options
from stripelint.libraries.stripe import payments
from stripelint.syntax.secrets import likeness

RULE = Rule("PAY103", "guessable-secret", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        for verify in flow.of(Verify):
            sdk = integration.sdk(verify.site.path)
            is_safe_when_empty = (
                verify.how == "sdk" and (sdk.lowest or ()) >= payments.REJECTS_EMPTY_SECRET
            )
            # With no pin, the SDK may be one that rejects an empty secret.
            is_exposed = bool(sdk.lowest) or authenticity.has_effects(flow)
            for secret in secrets.known_secrets(flow, verify):
                setting = secret.setting
                is_checked, files = secrets.start_up_checks(integration.program, flow, secret)
                if is_checked or (is_safe_when_empty and not secret.text):
                    continue
                what = (
                    "a literal that anyone with the code can read"
                    if secret.text
                    else "the empty string"
                )
                name = f"`{setting.name}`" if setting and setting.name else "The signing secret"
                deployed = (
                    f"The app is deployed without {name}, and starts as usual."
                    if setting
                    else "Someone reads the secret in the code or its history."
                )
                is_default = setting or len(options(verify.secret or NONE)) > 1
                verb = "defaults to" if is_default else "is"
                yield RULE.finding(
                    secret.site,
                    f"{name} {verb} {what}, so events can be forged.",
                    flow=flow,
                    through=verify,
                    evidence=[(verify.site, "checks the signature with it")],
                    sequence=[
                        deployed,
                        "A forger signs an event with that value, and the check passes.",
                    ],
                    fix=(
                        "Make the secret a required setting, as in `os.environ[...]` or a settings "
                        "field with no default, and stop the app if it is empty. Set it in every "
                        "deployment first."
                        + (
                            " If this value was ever real, roll it in the Dashboard."
                            if secret.text
                            else ""
                        )
                    ),
                    doubt="" if secret.text or is_exposed else "The handler changes nothing yet.",
                    files=files | sdk.files,
                    detail=likeness(secret.text),
                    # A test can unset a variable, but must replace a literal to get in at all.
                    is_demonstrable=bool(setting),
                )
