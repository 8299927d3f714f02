"""Runs the opt-in rules, which read a project's tests."""

from collections.abc import Iterator

from stripelint.checks.tests import (
    untested_delay,
    untested_duplicate,
    untested_failure,
    untested_forgery,
    untested_order,
)
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding
from stripelint.suite.audit import audit

_RULES = (untested_forgery, untested_duplicate, untested_order, untested_failure, untested_delay)


def check(integration: Integration) -> Iterator[Finding]:
    verdicts = audit(integration)
    for rule in _RULES:
        yield from rule.check(verdicts)
