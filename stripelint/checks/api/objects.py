"""The objects that come from Stripe: where they are used, in which version, and how expanded."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from stripelint import guesses
from stripelint.cache.memos import memoised
from stripelint.checks.api.conditions import Body, Setting, words
from stripelint.checks.rule import Rule
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.graph.steps import Step, StripeCall, Usage, Use
from stripelint.graph.values import (
    ELEMENT,
    Const,
    Path,
    Payload,
    Result,
    Seq,
    Site,
    Value,
    options,
    text_of,
)
from stripelint.interpreter.program import code_of
from stripelint.libraries.stripe import annotated
from stripelint.libraries.stripe.stripe_api import Removal
from stripelint.libraries.stripe.stripe_objects import EVERY_PAGE, Typed, type_of
from stripelint.syntax import ir

UNPINNED = "The SDK's version is not pinned. Pin it, or set `sdk-version`."
BEHIND_VERSION = "It stands behind what looks like a test of the version."

_DATE = rb"""["'](\d{4}-\d\d-\d\d)"""
_SETS_VERSION = re.compile(
    rb"(?:\.api_version|StripeClient\((?:[^()]|\([^()]*\))*?stripe_version)\s*=(?!=)\s*"
    rb"(?:" + _DATE + rb"|([\w.]+)(?=[\s,)]))?"
)
_ALIAS = re.compile(rb"(?m)import stripe as (\w+)|(\w+) *= *stripe\s*$")


class Frame(NamedTuple):
    """One function on the way to a use, and the place in it that leads on."""

    body: Body
    site: Site
    function: ir.Function | None

    @property
    def nodes(self) -> list[ir.Node]:
        return self.body.at(self.site.line, self.site.column)

    def spells(self, name: str) -> bool:
        return self.function is None or name in (*self.function.words, *self.function.strings)


class Expansion(Enum):
    EXPANDED = auto()
    NOT_EXPANDED = auto()
    UNKNOWN = auto()


class Code:
    """All the project's use of the SDK, as the rules of this family see it."""

    def __init__(self, integration: Integration) -> None:
        self.integration = integration
        self.flows = [*integration.flows, *integration.swept]
        self._bodies: dict[ir.Function | str, Body] = {}

    def uses(self, *kinds: Usage) -> Iterator[tuple[Flow, Use, Typed]]:
        """Each with the type of what is used, where that is known to be Stripe's."""
        for flow in self.flows:
            for use in dict.fromkeys(each for each in flow.run.uses if each.how in kinds):
                call = fetch_of(use.subject)
                # dj-stripe's methods give its own models.
                typed = None if call and call.style == "djstripe" else self.type(flow, use.subject)
                if typed:
                    yield flow, use, typed

    def type(self, flow: Flow, value: Value) -> Typed | None:
        return type_of(value, flow.types)

    def body(self, path: str, function: ir.Function | None) -> Body:
        if (key := function or path) not in self._bodies:
            module = self.integration.program.module(path)
            code = function.body if function else code_of(module) if module else []
            self._bodies[key] = Body(code)
        return self._bodies[key]

    def frames(self, use: Use | Step) -> list[Frame]:
        """From the innermost out."""
        way = [(call.function, site) for call, site in use.context.way_to(use.site)]
        outermost = use.context.calls[0].site if use.context.calls else use.site
        script = [] if outermost.function else [(None, outermost)]
        return [Frame(self.body(s.path, f), s, f) for f, s in reversed([*script, *way])]

    def tests_version(self, frame: Frame, setting: Setting) -> bool:
        """By the names in the conditions, and in the module's statements that set those."""
        names = words(frame.body.sources(setting.tested))
        module = self.integration.program.module(frame.site.path)
        units = (u for u in (module.body if module else ()) if not names.isdisjoint(u.binds))
        more = (word for u in units if isinstance(u.code[-1], ir.Assign) for word in u.words)
        return any(map(guesses.names_version, (*names, *more)))

    def is_behind_version(self, use: Use | Step) -> bool:
        frames = self.frames(use)
        return any(self.tests_version(f, f.body.settings[n]) for f in frames for n in f.nodes[:1])

    def cause(self, rule: Rule, *shared: Site | str) -> str:
        """An upgrade check lists every place. Otherwise the first speaks for its like."""
        return "" if self.integration.declarations.is_upgrade else rule.cause(*shared)

    def lacks(self, removal: Removal, call: StripeCall | None, path: str) -> bool | None:
        """Whether a call, or else an event, has an API version from which something is gone."""
        if call is None:
            version = self.integration.declarations.api_version
        elif asked := _version_asked_by(call):
            version = text_of(asked) or "?"
        else:
            version = None
        version = version or self.version_in_code
        if version == "?":
            return False
        if version:
            return version[:10] >= removal.api_version[:10]
        return self.integration.sdk(path).at_least(removal.sdk)

    @cached_property
    def version_in_code(self) -> str | None:
        """The API version that the code sets for itself; `?` if that cannot be read."""
        project = self.integration.project
        for path in project.matching(_SETS_VERSION):
            if match := next(filter(_is_stripes, _SETS_VERSION.finditer(project.bare(path))), None):
                dates = {match[1]} if match[1] else self._dates_named(match[2] or b"")
                return dates.pop().decode() if len(dates) == 1 else "?"
        return None

    def _dates_named(self, dotted: bytes) -> set[bytes]:
        project, name = self.integration.project, dotted.rpartition(b".")[2]
        constant = re.compile(rb"\b" + name + rb"(?:: *\w+)? *= *" + _DATE)
        files = project.matching(constant) if name.isupper() else ()
        return {date for path in files for date in constant.findall(project.bare(path))}


def _is_stripes(setting: re.Match[bytes]) -> bool:
    """Other SDKs have an `api_version` too, and so has a stored event."""
    code = setting.string
    before = code[code.rfind(b"\n", 0, setting.start()) + 1 : setting.start()]
    holder = before.rpartition(b".")[2].strip()
    aliases = {name for pair in _ALIAS.findall(code) for name in pair if name}
    return not setting[0].startswith(b".") or b"stripe" in holder or holder in aliases


def _version_asked_by(call: StripeCall) -> Value | None:
    """By a keyword, a header or its client."""
    headers = call.options.get("headers")
    given = (*call.params.fields, *call.options.fields, *getattr(headers, "fields", ()))
    named = (v for k, v in given if str(k).lower() in ("stripe_version", "stripe-version"))
    return next(named, None)


@memoised
def of(integration: Integration) -> Code:
    return Code(integration)


def fetch_of(value: Value) -> StripeCall | None:
    """The call that returned an object; `None` for an event."""
    step = annotated.origin(value)
    return step if isinstance(step, StripeCall) else None


def expand_path(value: Value, *more: str) -> str:
    """How `expand` would name a part of an object. It goes into a list through `data`."""
    assert isinstance(value, Payload | Result)
    path: Path = value.path[2:] if isinstance(value, Payload) else value.path
    names: list[str] = []
    for name in (*path, *more):
        names += ["data"] if name == EVERY_PAGE else [] if name in (ELEMENT, "0") else [name]
    return ".".join(names)


def expansion(flow: Flow, value: Value, *more: str) -> Expansion:
    """Whether the request for an object named this part of it. An event expands nothing."""
    call = fetch_of(value)
    if call is None:
        return Expansion.NOT_EXPANDED
    # A method such as `invoice.pay(expand=...)` refreshes the object that it is called on.
    refreshes = {u.site for u in flow.run.uses if u.how == "method" and u.subject == Result(call)}
    calls = [call, *(each for each in flow.of(StripeCall) if each.site in refreshes)]
    lists = [each for c in calls for each in options(c.params.get("expand") or Const(None))]
    asked = [item for each in lists for item in (each.items if isinstance(each, Seq) else [each])]
    asked = [option for item in asked for option in options(item)]
    # Walking a page is walking its `data`.
    wanted = _without_data(expand_path(value, *more))
    if any(_without_data(text_of(each) or "")[: len(wanted)] == wanted for each in asked):
        return Expansion.EXPANDED
    is_seen = (
        call.style in ("legacy", "service")
        and all(isinstance(each, Const) for each in asked)
        and not any(c.params.rest or c.params.get("params") for c in calls)
    )
    return Expansion.NOT_EXPANDED if is_seen else Expansion.UNKNOWN


def _without_data(path: str) -> list[str]:
    return [name for name in path.split(".") if name != "data"]
