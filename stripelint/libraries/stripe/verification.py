"""The ways in which a delivery is shown to come from Stripe."""

from __future__ import annotations

from stripelint.graph import logic
from stripelint.graph.steps import Verify
from stripelint.graph.values import (
    FALSE,
    NONE,
    ClientInput,
    Const,
    Fresh,
    Header,
    LoopItem,
    Payload,
    Setting,
    SignatureMatch,
    Site,
    Value,
    sources,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import exceptions
from stripelint.libraries.web import frameworks

_NOT_THE_BODY = (ClientInput, Header, Setting, Fresh)
_REJECTION = exceptions.lineage("SignatureVerificationError")


def with_sdk(m: Machine, state: State, name: str, arguments: Arguments, site: Site) -> Value:
    tolerance = arguments.get(3, "tolerance")
    # `verify_header` alone has no default tolerance.
    if tolerance is None and name == "verify_header":
        tolerance = NONE
    step = Verify(
        site=site,
        how="sdk",
        payload=arguments.get(0, "payload", "raw", "webhook_body"),
        secret=arguments.get(2, "secret"),
        tolerance=tolerance,
    )
    m.run.parsers.setdefault(name, site)
    m.may_fail(state, step, "rejected", _REJECTION)
    event = _passed(m, state, step)
    return Const(True) if name == "verify_header" else event


def by_refetching(m: Machine, state: State, site: Site) -> Payload:
    step = Verify(site=site, how="refetch")
    m.may_fail(state, step, "rejected", exceptions.lineage("InvalidRequestError"))
    return _passed(m, state, step)


def trust(m: Machine, state: State, site: Site) -> Payload:
    """An event that something outside the analysis has already checked."""
    return _passed(m, state, Verify(site=site, how="trusted"))


def _passed(m: Machine, state: State, step: Verify) -> Payload:
    m.emit(state, step)
    m.notice_webhook()
    state.verified = True
    return Payload(m.run.origins.setdefault(step.site, step), plain=step.how == "trusted")


def by_hand(m: Machine, holds: State, match: SignatureMatch, fails: State, value: Value) -> None:
    """The arm that a mismatch cannot take is the verified one."""
    # Behind the check, a digest is that of something else, such as an outgoing webhook. So is one
    # of a token in the URL, which says nothing about the body.
    signed = [each for each in sources(match.digest.message) if not isinstance(each, LoopItem)]
    if holds.verified or (signed and all(isinstance(each, _NOT_THE_BODY) for each in signed)):
        return
    on_mismatch = logic.truth_if(value, match, FALSE)
    verified, rejected = (fails, holds) if on_mismatch else (holds, fails)
    verified.verified = rejected.diverted = True
    is_stripes = any(map(frameworks.SIGNATURE_HEADER.search, match.headers))
    m.emit(
        verified,
        Verify(
            site=match.site,
            how="hmac",
            payload=match.digest.message,
            secret=match.digest.secret,
            constant_time=match.constant_time,
            other_header="" if is_stripes else next(iter(match.headers), ""),
        ),
    )
