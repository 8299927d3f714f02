"""What the analysis knows of each webhook that a test of it needs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from stripelint.delivery import fulfilment, work
from stripelint.delivery.integration import Integration
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import Effect, Verify
from stripelint.graph.values import Setting, Site, text_of
from stripelint.libraries.stripe.stripe_api import is_stripe_type
from stripelint.libraries.web.frameworks import aws_lambda, django
from stripelint.project import Project
from stripelint.project.paths import ancestors, is_within
from stripelint.suite import cases
from stripelint.suite.routes import routes

_STARTS = {"PaymentIntent.create": "payment", "Subscription.create": "subscription"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Subject:
    """One endpoint. The receivers of dj-stripe share theirs."""

    entry: Entry
    app: Site | None
    """Where its application is made."""
    url: str | None
    types: frozenset[str]
    """The events that it acts on."""
    tables: tuple[str, ...]
    variable: str | None
    """The environment variable that holds the signing secret."""
    can_be_delayed: bool

    @property
    def is_django(self) -> bool:
        return self.entry.runs_on(django.FRAMEWORK) or self.entry.role is Role.RECEIVER

    @property
    def is_lambda(self) -> bool:
        return self.entry.runs_on(aws_lambda.FRAMEWORK)


def subjects(integration: Integration, entries: list[Entry]) -> Iterator[Subject]:
    receivers = [each for each in entries if each.role is Role.RECEIVER]
    workers = [each for each in integration.webhooks if each.role is Role.WORKER]
    groups = [[each, *workers] for each in entries if each not in (*receivers, *workers)]
    for group in filter(None, (*groups, receivers)) if groups or receivers else [workers]:
        flows = [flow for each in group for flow in integration.flows_of[each]]
        found = list(routes(integration, group[0]))
        writes = (
            s for flow in flows for s in flow.work if isinstance(s, Effect) and work.is_write(s)
        )
        acted_on = (name for flow in flows if fulfilment.acts(flow) for name in flow.names)
        yield Subject(
            entry=group[0],
            app=next((each.app for each in found if each.app), None),
            url=next((each.url for each in found if each.url), None),
            types=frozenset(filter(is_stripe_type, acted_on)),
            tables=tuple(sorted({each.resource.label for each in writes} - {""})),
            variable=_variable(integration, group[0]),
            can_be_delayed=any(cases.Case.DELAY in cases.stakes(integration, e) for e in group),
        )


def top_folder(project: Project, path: str) -> str:
    """The folder that a file is imported from, which tells one service from another."""
    above = list(ancestors(path))
    depth = project.dotted(path).count(".") + path.endswith("__init__.py")
    return above[min(depth, len(above) - 1)]


def starts(integration: Integration, entries: list[Entry]) -> dict[str, str]:
    """For `payment` and `subscription`, a function in which the application starts one."""
    tops = {top_folder(integration.project, entry.path) for entry in entries}
    calls = [
        (_STARTS.get(call.method.name), call)
        for flow, call in integration.calls
        if flow.entry not in integration.webhooks
    ]
    calls += [(text_of(each.call.params.get("mode")), each.call) for each in integration.checkouts]
    return {
        mode: f"{call.site.function or 'the code'} in {call.site.path}"
        for mode, call in calls
        if mode and mode in _STARTS.values() and any(is_within(call.site.path, top) for top in tops)
    }


def _variable(integration: Integration, entry: Entry) -> str | None:
    for flow in integration.flows_of[entry]:
        for secret in (each.secret for each in flow.of(Verify)):
            # A field of a settings class is a `Setting` too, and need not be a variable.
            if isinstance(secret, Setting) and secret.name and secret.site.path:
                read = rf"""(environ|getenv)(\.get)?[\[(]\s*["']{re.escape(secret.name)}["']"""
                if re.search(read, integration.project.text(secret.site.path)):
                    return secret.name
    return None
