"""Routes that the browser may call after paying. A trusting one never mentions Stripe."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from stripelint import guesses
from stripelint.entrypoints import entries
from stripelint.entrypoints.entries import classify
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import Gap, StripeCall
from stripelint.graph.values import Ref, Result, Term, Value, options, text_of
from stripelint.interpreter.program import Definition, Program, spellings
from stripelint.libraries import registrations, urls
from stripelint.libraries.stripe import payments
from stripelint.libraries.web import frameworks
from stripelint.project import signs
from stripelint.syntax import ir

_RETURN_ROUTE = re.compile(
    rb"(?:def |class |[\"']/)\S{0,80}(?:[Ss]uccess|[Cc]onfirm|[Tt]hank|[Cc]omplete)"
)
_PAYMENT_REFERENCE = re.compile(
    rb"payment_intent|checkout[-_/]s|payment[-_/]success|session_id[\"']"
)
_VARIABLE = re.compile(r"[{<(]|^:")


def by_name(program: Program) -> Iterator[Definition]:
    """Those that are called so, or that read what Stripe.js adds to a `return_url`."""
    project = program.project
    named = {*project.matching(_RETURN_ROUTE)} & {*project.matching(_PAYMENT_REFERENCE)}
    told = {path for each in payments.RETURN_PARAMETERS for path in project.containing(each)}
    for path in sorted(named | told):
        for each in program.definitions(path):
            function = each.function
            spelled = " ".join((function.qualname, *spellings(function.decorators)))
            read = (*function.strings, *(param.name for param in function.params))
            if (
                (path in named and guesses.is_return_route(spelled))
                or not payments.RETURN_PARAMETERS.isdisjoint(read)
            ) and classify(program, each).role is Role.ROUTE:
                yield each


def given_by(entry: Entry) -> list[str]:
    """The addresses to which the calls of an entry point tell Stripe to send the browser."""
    steps = (step for _, each in entry.runs for step in each.steps)
    given = (
        step.params.get(name)
        for step in steps
        if isinstance(step, StripeCall) and step.method.name in payments.SETS_PRICE
        for name in ("success_url", "return_url")
    )
    return sorted({each for url in given if url for each in _addresses(url)})


def by_address(program: Program, addresses: Iterable[str]) -> list[Definition]:
    found = (each for address in sorted(addresses) for each in _served_at(program, address))
    return [
        each
        for each in found
        if classify(program, each).role is Role.ROUTE and _may_be_visited(each.function)
    ]


def _may_be_visited(function: ir.Function) -> bool:
    """A browser that is sent somewhere makes a GET."""
    verbs = {entries.called(thunk) for thunk in function.decorators}
    return "get" in verbs or verbs.isdisjoint(("post", "put", "patch", "delete"))


def _addresses(url: Value) -> Iterator[str]:
    """The URL in outline, and what is given to `reverse` or `url_for` to make it."""
    for each in options(url):
        # The host may end in the slash.
        yield re.sub(r"^\{\}(?=\w)", "/", urls.outline(each).partition("?")[0])
        call = each.step if isinstance(each, Result) else each
        for part in call.args if isinstance(call, Term | Ref | Gap) else ():
            if not (isinstance(call, Term) and text_of(part)):
                yield from _addresses(part)


def _served_at(program: Program, address: str) -> Iterator[Definition]:
    project = program.project
    fixed = [each for each in _segments(address) if not _VARIABLE.search(each)]
    word = re.split(r"[.:]", fixed[-1])[-1] if fixed else ""
    # With no slash, it is the name of a view or of its row in a table.
    name = word if "/" not in address else None

    def fits(spelled: Iterable[str]) -> bool:
        return any(
            each in (name, address) or ("/" in each and _matches(each, address)) for each in spelled
        )

    if not word:
        return
    quoted = re.compile(rb"(?:[\"'/]%b[\"'/$]|def %b\()" % ((re.escape(word.encode()),) * 2))
    for path in project.matching(quoted):
        if not signs.has_entry_point(project.data(path)):
            continue
        for each in program.definitions(path):
            if each.function.name == name or fits(spellings(each.function.decorators)):
                yield each
        for row in registrations.written(program, path, frozenset(frameworks.TABLES)):
            views = entries.routed(row) if fits(spellings(row.arguments)) else ()
            for view in views:
                for each in (d for p in project.defining(view) for d in program.definitions(p)):
                    if view in each.function.qualname.split(".")[-2:] and entries.sees(
                        program, path, each
                    ):
                        yield each


def _segments(path: str) -> list[str]:
    return [each for each in path.strip("^$").split("/") if each]


def _matches(route: str, address: str) -> bool:
    """Whether a URL ends in a route's path, which may be mounted under any prefix."""
    wanted, given = _segments(route), _segments(address)
    pairs = list(zip(reversed(wanted), reversed(given), strict=False))
    fixed = [(one, other) for one, other in pairs if not _VARIABLE.search(one)]
    return len(pairs) == len(wanted) and bool(fixed) and all(one == other for one, other in fixed)
