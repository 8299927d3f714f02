"""Decides who may call Stripe: the fake inside its block, and other tests' own code after it."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn

from stripelint.testing.containment import children, handoffs, scope, wire
from stripelint.testing.containment.scope import Scope, State
from stripelint.testing.errors import NotModelled, Stopped

_BASES = ("api_base", "connect_api_base", "upload_api_base", "meter_events_api_base")


@dataclass(eq=False)
class Block:
    """One `with` of a fake Stripe."""

    client: Any
    gaps: list[NotModelled]
    root: Scope = field(default_factory=Scope)


_blocks: list[Block] = []
_free = Scope(State.FREE)


@contextmanager
def opened(block: Block) -> Iterator[None]:
    global _free
    handoffs.install()
    wire.guard(_check_address)
    _free.state = State.SUPERSEDED
    outer = scope.current()
    with children.sealing(_bases(), _check_address) as seal:
        _blocks.append(block)
        scope.hosts.append(threading.current_thread())
        # Not undone with a token, as an async fixture may be entered and left in two contexts.
        scope.context.set(block.root)
        try:
            yield
        finally:
            _blocks.pop()
            scope.hosts.pop()
            put_off = any(not work.may_be_a_service() for work in block.root.unfinished())
            block.root.state = State.STOPPED if put_off else State.CLOSED
            block.root.work.clear()
            if not _blocks:
                outer = _free = Scope(State.FREE)
                scope.threads[threading.current_thread()] = _free
                scope.threads[threading.main_thread()] = _free
                # The last to be registered runs first, and so before the application's.
                atexit.unregister(_end)
                atexit.register(_end)
            scope.context.set(outer)
            block.gaps += [
                NotModelled(f"A child process, which the fake cannot serve, called {host}.")
                for host in seal.calls()
            ]


def _end() -> None:
    _free.state = State.CLOSED


def client() -> Any:
    """The fake's client for a call of the SDK, or None if the call is another test's own."""
    if children.sealed:
        children.sealed(*wire.address(_bases()[0]))
    state = scope.current().state
    if state is State.STOPPED or not (_blocks or state is State.FREE):
        refuse("call to Stripe")
    return _blocks[-1].client if _blocks else None


def refuse(what: str) -> NoReturn:
    raise Stopped(
        f"stripelint.testing stopped this {what}: it comes from a thread, task or exit handler "
        "that may have got its work from a check that is over."
    )


def _bases() -> list[str]:
    import stripe

    return [base for name in _BASES if (base := getattr(stripe, name, None))]


def _check_address(host: Any, port: Any) -> None:
    if wire.is_stripe(host, port, _bases()) and client():
        gaps = _blocks[-1].gaps
        gaps.append(
            NotModelled(f"A call to {os.fsdecode(host)} bypassed the SDK, and was stopped.")
        )
        raise gaps[-1]
