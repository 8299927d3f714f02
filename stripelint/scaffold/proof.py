"""Puts together the test that shows one finding."""

import re
from collections.abc import Iterator

from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect
from stripelint.report.masking import Masker
from stripelint.scaffold import actions, code, plots, secret, session
from stripelint.scaffold.application import TRANSACTIONS, application
from stripelint.scaffold.stores import SQL, Stores, stores, wanted_rows
from stripelint.scaffold.subjects import subjects

_PURPOSE = "Fails while the defect is there."
_GAPS = " Replace each `pytest.fail` with what it asks for."
_STANDARD = {
    "import_module(": "from importlib import import_module",
    " patch(": "from unittest.mock import patch",
}
_CLEAN_UP = "with Tables(engine=engine):  # Takes the starting rows out again."
_ON_RETURN = "PAY601"
_EXPECTATIONS = {"PAY305": "one fulfilment", "PAY702": "the value that the field should give"}


def flow_of(finding: Finding, integration: Integration) -> Flow | None:
    exposure = finding.exposure
    flows = (f for f in integration.flows if f.entry.site[:3] in exposure.way[:1])
    return next((flow for flow in flows if flow.types == exposure.events), None)


def name_of(finding: Finding, masker: Masker) -> str:
    return f"test_{code.slug(masker.mask(f'{finding.code} {finding.function}'))}"


class Proof:
    def __init__(
        self, finding: Finding, flow: Flow, integration: Integration, masker: Masker
    ) -> None:
        self._finding, self._masker, self._project = finding, masker, integration.project
        self._plot = plots.plot(finding, flow, integration)
        self._deliveries = [f for f in self._plot.flows if f.entry in integration.webhooks]
        # The same payment is fulfilled by a webhook and by a page, and either may be the finding's.
        places = {(step.path, step.line) for step in finding.trace}
        pages = [f for f in integration.routes if f.entry.site[:2] in places]
        others = [flow] if flow not in self._deliveries else pages[: finding.code == "PAY305"]
        self._action = others[0] if others else None
        self._flows = [*dict.fromkeys((*self._plot.flows, *others))]
        # No event tells it of a new subscription, so its own code must.
        self._stores_subscription = finding.code == "PAY405" and len(self._plot.events) == 1
        self._exposed = session.exposed(finding, flow)
        self._adversaries = plots.adversaries(finding, flow, self._plot.skipped)
        self._subjects = {
            each.entry: next(subjects(integration, [each.entry])) for each in self._flows
        }
        self._is_django = any(each.is_django for each in self._subjects.values()) or any(
            step.store == "django" for each in self._flows for step in each.of(Effect)
        )
        # A fix may need a table where the finding's own flow uses none.
        self._is_sql = self._is_django or any(
            step.store in SQL
            for each in (*self._flows, *integration.deliveries * bool(self._deliveries))
            for step in each.of(Effect)
        )

    def text(self) -> str:
        found = stores(
            self._project,
            self._flows,
            self._exposed,
            self._plot.skipped,
            self._masker,
            is_django=self._is_django,
            is_sql=self._is_sql,
        )
        rows = self._rows()
        trial = [*rows, *code.within(found.managers, list(self._run(found)))]
        # Rows that stayed would collide with those of the next run. Django empties its own tables.
        if rows and found.has_engine:
            trial = [_CLEAN_UP, *code.indented(trial)]
        body = [*self._set_up(), *found.before, *trial]
        fixtures = "monkeypatch" * any(line.startswith("monkeypatch.") for line in body)
        name = name_of(self._finding, self._masker)
        test = code.function(f"{name}({fixtures})", body if body[0] else body[1:])
        return "\n\n\n".join([self._head(test), test]) + "\n"

    def _head(self, test: str) -> str:
        names = ("Adversary", "Harness", "Story", "Tables")
        used = [name for name in names if re.search(rf"\b{name}[.(]", test)]
        has_gaps = "pytest.fail(" in test
        imports = ["import pytest"] * (self._is_django or has_gaps)
        imports += ["from django.test import Client"] * (" Client()" in test)
        # The usual one may be the very default that the finding is about.
        value = "whsec_not_the_default" if self._finding.code == "PAY103" else "whsec_test"
        constants = [f'SECRET = "{value}"'] * ("SECRET" in test)
        if self._deliveries:
            constants += code.call("EVENTS = [", [*map(code.literal, self._plot.events)], "]")
        if "SESSION" in test:
            pairs = self._plot.session.items()
            fields = [self._masker.mask(f"{name}={code.value(value)}") for name, value in pairs]
            constants += code.call("SESSION = dict(", fields)
        blocks = [f'"""{_PURPOSE}{_GAPS * has_gaps}"""']
        blocks += ["\n".join(line for use, line in _STANDARD.items() if use in test)]
        blocks += ["\n".join(imports), f"from stripelint.testing import {', '.join(used)}"]
        blocks += [TRANSACTIONS * self._is_django, "\n".join(constants)]
        return "\n\n".join(filter(None, blocks))

    def _set_up(self) -> Iterator[str]:
        yield from secret.before_import(self._deliveries) if self._deliveries else ()
        if (action := self._action) is not None:
            subject, is_page = self._subjects[action.entry], action.entry.role is Role.ROUTE
            if is_page:
                yield from application(self._project, subject, self._masker)
            wanted = session.required(self._finding, action)
            yield from actions.action(self._project, subject, action, wanted, self._masker)
        if self._stores_subscription:
            what = "store the new subscription, sub_story0002, as the application does."
            yield from actions.defined(code.gap(what, self._masker))
        if self._deliveries:
            subject = self._subjects[self._deliveries[0].entry]
            for line in application(self._project, subject, self._masker):
                if not line.startswith("path"):
                    yield line
                elif not subject.url:
                    yield line.replace("path", "webhook", 1)
            yield from secret.after_import(self._project, self._deliveries, self._masker)

    def _rows(self) -> list[str]:
        plot, is_early = self._plot, self._finding.code == "PAY402"
        if not (wanted := wanted_rows(self._flows, plot.skipped, plot.mode, is_early=is_early)):
            return []
        return code.gap(f"add the starting rows: {'; '.join(wanted)}.", self._masker)

    def _run(self, found: Stores) -> Iterator[str]:
        arguments = ["None"]
        if self._deliveries:
            subject = self._subjects[self._deliveries[0].entry]
            path = code.literal(self._masker.mask(subject.url)) if subject.url else "webhook"
            arguments = ["app", *[path] * (not subject.is_lambda), "events=EVENTS"]
        arguments += ["secret=SECRET", *found.arguments]
        opening = code.call("harness = Harness(", arguments)
        if len(opening) > 1 and arguments[1].startswith('"'):
            yield f"webhook = {arguments[1]}"
            opening = code.call("harness = Harness(", ["app", "webhook", *arguments[2:]])
        yield from opening
        if self._finding.code == _ON_RETURN:
            yield "harness.check_unpaid(action, **SESSION)"
            return
        story = self._plot.story
        if self._action and not (self._deliveries or actions.needs_payment(self._action)):
            story = "Story()"
        if self._action or self._stores_subscription:
            story += ".then(action)"
        if self._adversaries:
            named = [f"Adversary.{each}" for each in self._adversaries]
            if len(single := code.call("harness.check(", [story, *named])) > 1:
                single = [f"story = {story}", *code.call("harness.check(", ["story", *named])]
            yield from single
        elif shows := _EXPECTATIONS.get(self._finding.code):
            yield f"state = harness.run({story})"
            yield from code.gap(f"assert that `state` shows {shows}.", self._masker)
        else:
            yield f"harness.run({story})"
