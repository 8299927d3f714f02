"""Signs, from the names and strings in some code, that it deals with Stripe. Comments are none."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from stripelint.libraries.stripe import payments, stripe_api
from stripelint.project import signs

if TYPE_CHECKING:
    from stripelint.project import Project
    from stripelint.syntax import ir

_READS = ("retrieve", "list", "search")
_ABOUT_PAYMENTS = (*payments.WORTH_A_KEY, *payments.ISSUES)
_IN_CODE = re.compile(rf"(?i:stripe)|{signs.EVENT_TYPE.pattern.decode()}")
_ANNOTATED = re.compile(rb"""\b(\w+): *["']?[\w.\[]*?([A-Z][a-z]+)Service\b""")
_WRAPPING = re.compile(rb"(?m)(?:^|self\.)(\w+)(?:: [^=\n]+)? *= *(?:[\w.]+\(\s*)*[\w.()]+\Z")
_REACH = 200
_TELLING_WORDS = frozenset(("idempotency_key", *payments.VERIFIERS))


@cache
def _spelled() -> list[list[str]]:
    return [each.split(".")[-2:] for name in _ABOUT_PAYMENTS for each in stripe_api.spellings(name)]


@cache
def resources() -> frozenset[str]:
    """The classes and services through which money moves, such as `Refund` and `refunds`."""
    return frozenset(resource for resource, _ in _spelled())


@cache
def methods() -> frozenset[str]:
    """The methods of those that a rule is about."""
    names = {*_READS, *(method for _, method in _spelled())}
    return frozenset((*names, *(f"{each}_async" for each in names)))


@cache
def _holding() -> re.Pattern[bytes]:
    given = r"(\w+)(?: *:[^=\n]+| ?)=|def (\w+)\(self\)[^\n]*\s+return"
    chain = r"[\w.()]*(?:\.v[12]|client|stripe)[()]*(?:\.\w+)+"
    return re.compile(rf"\b(?:{given}) *{chain}\s*\Z".encode())


@lru_cache(maxsize=4)
def held_services(code: bytes) -> frozenset[str]:
    """The names under which a file keeps a service, as in `self.payouts = client.v1.transfers`.

    One may also be handed in, as in `payouts: TransferService`.
    """
    ends = re.finditer(rf"\.(?:{'|'.join(sorted(resources()))}) *\r?\n".encode(), code)
    found = (_holding().search(code, max(0, each.start() - _REACH), each.end()) for each in ends)
    names = {each[1] or each[2] for each in found if each}
    for name, kind in _ANNOTATED.findall(code) if b"Service" in code and b"stripe" in code else ():
        if kind.decode() in _service_classes():
            names.update((name, *re.findall(rb"\.(\w+) *= *" + name + rb"\b", code)))
    return frozenset(each.decode() for each in names)


@cache
def _service_classes() -> frozenset[str]:
    """The last word of the name of each such service's class, before `Service`."""
    singular = (stripe_api.singular(each) for each in resources() if each.islower())
    return frozenset(each.rpartition("_")[2].title() for each in singular)


def held_methods(code: bytes) -> set[str]:
    """The names under which a module or an object keeps a method, bare or wrapped.

    As in `refund = partial(stripe.Refund.create, api_key=KEY)`.
    """
    starts = (each.start() for each in _method_as_value().finditer(code))
    found = (_WRAPPING.search(code, max(0, start - _REACH), start) for start in starts)
    return {each[1].decode() for each in found if each}


@cache
def _method_as_value() -> re.Pattern[bytes]:
    owners, names = ("|".join(sorted(each)) for each in (resources(), methods()))
    return re.compile(rf"\.(?:{owners})\.(?:{names}) *[,)\r\n]".encode())


def is_about_stripe(code: ir.Function | ir.Unit) -> bool:
    spelled = '"'.join(("", *code.words, *code.strings))
    return not _TELLING_WORDS.isdisjoint(code.words) or _IN_CODE.search(spelled) is not None


def any_user(project: Project) -> list[str]:
    """As `seeds`, with the files that call any of the SDK's services, however rare."""
    from stripelint.libraries.stripe import stripe_api

    call = rf"\.(?:{'|'.join(sorted(stripe_api.owners_of_methods()))})\.\w+\("
    return sorted({*seeds(project), *project.matching(re.compile(call.encode()))})


def seeds(project: Project) -> list[str]:
    """Every file that could have such code, or a call in the SDK's shape, going by its bytes."""
    found = {*project.containing("stripe", ignore_case=True)}
    found.update(project.matching(signs.EVENT_TYPE))
    if found:
        found.update(*map(project.containing, sorted(_TELLING_WORDS)))
        # A client may be made in one file, and used in another that never says whose it is.
        call = rf"\.(?:{'|'.join(sorted(resources()))})\.(?:{'|'.join(sorted(methods()))})\b"
        found.update(project.matching(re.compile(call.encode())))
        # It may also keep one of the client's services, and call that under another name.
        found.update(p for p in project.containing(".v1.") if held_services(project.bare(p)))
    return sorted(found)
