"""Which handler a call in a test delivers to."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stripelint import guesses
from stripelint.delivery.integration import Integration
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import Step, Verify
from stripelint.libraries.stripe.stripe_api import is_stripe_type
from stripelint.libraries.web import frameworks
from stripelint.project.paths import ancestors
from stripelint.suite.routes import Route, routes
from stripelint.suite.values import HOLE, Call, Facts, Origin, Value, facts_of, said, text_of

SIGNATURE = re.compile(r"stripe\w*[-_.]signature", re.IGNORECASE)

_DOTTED = re.compile(r"[a-z_]+(?:\.[a-z_]+)+")
_HOST = re.compile(rf"^(?:https?://[^/]*|{HOLE})")
_POSTS = {"post": 0, "post_json": 0, "simulate_post": 0, "open": 0, "fetch": 0}
_POSTS |= {"request": 1, "generic": 1}
_NOT_A_CLIENT = re.compile(r"factory|^rf\.|\.rf\.|^open$|^respx|responses|mock", re.IGNORECASE)
_PASSES_ON = frozenset("as_view delay apply apply_async run fn send __wrapped__ __func__".split())
_DJSTRIPE = ("invoke_webhook_handlers", "process")
_HANDLING = frozenset("handle handler webhook fulfil fulfill callback".split())
_COMMON = frozenset("get create update save delete add commit execute run wrapper inner".split())


class Part(NamedTuple):
    """A function through which a test can deliver without the framework."""

    path: str
    qualname: str
    verifies: bool
    works: bool

    @property
    def name(self) -> str:
        """A view's method goes by the name of its class."""
        *owners, last = self.qualname.split(".")
        return owners[-1] if owners and last in (*frameworks.VIEW_METHODS, "__call__") else last


@dataclass(frozen=True, slots=True, eq=False)
class Address:
    entry: Entry
    routes: Sequence[Route]
    parts: Sequence[Part]
    types: frozenset[str]


class Arrival(NamedTuple):
    address: Address
    verifies: bool = True
    works: bool = True


def address(integration: Integration, entry: Entry) -> Address:
    # A worker is the far end of some handler's queue.
    workers = [each for each in integration.webhooks if each.role is Role.WORKER]
    found: dict[tuple[str, str], set[bool]] = {(entry.path, entry.site.function): {True, False}}
    for each in (entry, *workers):
        found.setdefault((each.path, each.site.function), {False})
        for flow in integration.flows_of[each]:
            for step in (*flow.of(Verify), *flow.work):
                for key in _on_the_way(step, integration.stripe_files):
                    found.setdefault(key, set()).add(isinstance(step, Verify))
    parts = [Part(*key, True in kinds, False in kinds) for key, kinds in found.items()]
    types = frozenset(name for flow in integration.flows_of[entry] for name in flow.names)
    return Address(entry, list(routes(integration, entry)), parts, types)


def _on_the_way(step: Step, seeds: frozenset[str]) -> Iterator[tuple[str, str]]:
    """The functions that handle the event before a step. Not the helpers that all code uses."""
    if isinstance(step, Verify):
        # A check that is written by hand counts where its answer is tested, outside its function.
        yield step.site.path, step.site.function
    is_dispatched = True
    for number, (call, onward) in enumerate(step.context.way_to(step.site)):
        function, home = call.function, onward.path
        own = guesses.words(function.name)
        takes_event = any(param.name in ("event", "payload") for param in function.params)
        is_handling = isinstance(step, Verify) or takes_event or not own.isdisjoint(_HANDLING)
        is_near = not seeds.isdisjoint((home, call.site.path)) and function.name != "__init__"
        if is_near and (is_handling or (is_dispatched and function.name not in _COMMON)):
            yield home, function.qualname
        is_dispatched = number == 0 or any(map(is_stripe_type, function.strings))


def event_types(facts: Facts) -> set[str]:
    found = (each for text in said(facts, "text") for each in _DOTTED.findall(text))
    return set(filter(is_stripe_type, found))


def is_signed(facts: Facts) -> bool:
    return any(map(SIGNATURE.search, said(facts, "text", "name")))


class Directory:
    """The handlers of a project, as a test in some file would reach them."""

    def __init__(self, addresses: Sequence[Address]) -> None:
        self.addresses = addresses

    def arrivals(self, call: Call, path: str) -> list[Arrival]:
        callee = call.callee
        if called := self._called(call):
            return called
        if callee.last in _DJSTRIPE and event_types(callee.facts | call.facts):
            return [Arrival(each) for each in self.addresses if each.entry.role is Role.RECEIVER]
        if callee.last not in _POSTS or _NOT_A_CLIENT.search(callee.name):
            return []
        url = call.arguments.get(_POSTS[callee.last], "url", "path")
        found = self.at(url, call.facts, facts_of(callee), path) if url else []
        return [Arrival(each) for each in found]

    def at(self, url: Value, sent: Facts, client: Facts, path: str) -> list[Address]:
        """The handlers behind a URL. When it could be any of several, it is all of them."""
        spelled = [text_of(url) or ""] if text_of(url) else said(facts_of(url), "text")
        words = guesses.words(" ".join((*spelled, *said(facts_of(url), "name"))))
        scores = {each: _score(each, spelled) for each in self.addresses}
        if best := max(scores.values()):
            found = [each for each, score in scores.items() if score == best]
        else:
            found = self._guess(spelled, words, sent)
        if "stripe" not in words and not words.isdisjoint(guesses.OTHER_SENDERS):
            found = [each for each in found if any(r.path in spelled for r in each.routes)]
        imported = set(said(client, "origin"))
        return _best(
            found,
            lambda each: not imported.isdisjoint(_files(each)),
            lambda each: len(set(ancestors(path)) & set(ancestors(each.entry.path))),
            lambda each: not each.types.isdisjoint(event_types(sent)),
        )

    def _guess(self, spelled: list[str], words: frozenset[str], sent: Facts) -> list[Address]:
        is_hook = not words.isdisjoint(("webhook", "webhooks", "hook", "hooks"))
        is_stripe = is_signed(sent) or bool(event_types(sent)) or (is_hook and "stripe" in words)
        unrouted = [each for each in self.addresses if not each.routes]
        if unrouted and (is_stripe or is_hook):
            return unrouted
        is_unread = not any("/" in text for text in spelled)
        is_only = len(self.addresses) == 1
        is_likely = (is_stripe and is_only) or (is_unread and (is_stripe or is_hook))
        return list(self.addresses) if is_likely else []

    def _called(self, call: Call) -> list[Arrival]:
        callee, origin = call.callee, call.callee.origin
        trail = re.split(r"(?:\(\))?\.", origin.name if origin else callee.name.removesuffix("()"))
        while len(trail) > 1 and trail[-1] in (*_PASSES_ON, *frameworks.VIEW_METHODS, "dispatch"):
            trail.pop()
        name = trail[-1]
        named = [(each, p) for each in self.addresses for p in each.parts if p.name == name]
        # `View()` and `View.as_view()` only make the view.
        if not named or (name[0].isupper() and not _is_request(callee.name, name)):
            return []
        exact = [(each, part) for each, part in named if origin and origin.path == part.path]
        # A function that is imported from elsewhere is a namesake. A method may be inherited.
        is_loose = len(guesses.words(name)) > 1 and not (origin and _is_bare(origin))
        is_loose |= len(trail) > 1 and bool(event_types(call.facts))
        chosen = exact or (named if is_loose else [])
        return [Arrival(each, part.verifies, part.works) for each, part in chosen]


def _is_bare(origin: Origin) -> bool:
    return "." not in origin.name


def _is_request(spelled: str, view: str) -> bool:
    return not spelled.endswith((view, "as_view"))


def _files(each: Address) -> set[str]:
    return {each.entry.path, *(route.app.path for route in each.routes if route.app)}


def _best(found: list[Address], *measures: Callable[[Address], int]) -> list[Address]:
    for measure in measures:
        top = max(map(measure, found), default=0)
        found = [each for each in found if measure(each) == top]
    return found


def segments(url: str) -> list[str]:
    return [each for each in _HOST.sub("", url.partition("?")[0]).split("/") if each]


def _score(each: Address, spelled: list[str]) -> int:
    """How well a URL, or the name of one, fits a handler. 0 if it does not."""
    scores = [0]
    for route in each.routes:
        for text in spelled:
            if "/" in text:
                scores.append(_fit(segments(route.path), segments(text)))
            elif route.name and re.split("[:.]", text)[-1] == route.name:
                scores.append(1)
    return max(scores)


def _fit(route: list[str], url: list[str]) -> int:
    """Either may lack a prefix, so they are compared from the end."""
    pairs = list(zip(route[::-1], url[::-1], strict=False))
    if not all(ours == theirs or HOLE in ours + theirs for ours, theirs in pairs):
        return 0
    same = sum(ours == theirs and HOLE not in ours for ours, theirs in pairs)
    return 2 * same + (len(route) == len(url)) if same or not (route or url) else 0
