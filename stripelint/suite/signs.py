"""What a test mocks and what it expects."""

import re
from collections.abc import Iterator, Sequence

from stripelint.interpreter.program import instructions
from stripelint.libraries.stripe import payments
from stripelint.libraries.web import frameworks
from stripelint.suite.interpreter import is_assertion
from stripelint.suite.values import (
    Bound,
    Call,
    Class,
    Const,
    Func,
    Instance,
    Items,
    Outside,
    Value,
    said,
)
from stripelint.syntax import ir

_MOCKS = frozenset("patch object setattr setitem Mock MagicMock AsyncMock stub raiser".split())
_VERIFIER = re.compile("|".join((*sorted(payments.VERIFIERS), "verify", r"\bWebhook\b")))
_BAD_SIGNATURE = re.compile(r"Signature\w*(Error|Exception)|InvalidSignature")
_ERROR = re.compile(r"(Error|Exception|Timeout|Failure|Unavailable|Boom)$")
_EXPECTS_RAISE = ("raises", "assertRaises", "assertRaisesRegex", "assertRaisesMessage")
_REFUSALS = (400, 401, 403, 422)


def is_staging(call: Call) -> bool:
    """Whether a call tells a mock what to answer, which may be the event itself."""
    return call.callee.last in _MOCKS


class Signs:
    def __init__(self, calls: Sequence[Call], start: int) -> None:
        """The calls before `start` serve every test, as a fixture that bars the network does."""
        mocks = [(n, call, _spelled(call)) for n, call in enumerate(calls) if is_staging(call)]
        self.mocks_verification = any(_VERIFIER.search(text) for _, _, text in mocks)
        raising = [text for n, call, text in mocks if n >= start and _raises(call)]
        expected = [_spelled(call) for call in calls if call.callee.last in _EXPECTS_RAISE]
        self.fails_verification = any(map(_BAD_SIGNATURE.search, (*raising, *expected)))
        # `patch("...construct_event", Mock(side_effect=error))` is two calls.
        checks = [call.facts for _, call, text in mocks if _VERIFIER.search(text)]
        self.breaks_work = not self.fails_verification and any(
            n >= start and _raises(call) and not any(call.facts <= each for each in checks)
            for n, call, _ in mocks
        )
        statuses = {status for call in calls for status in _statuses(call)}
        self.expects_refusal = not statuses.isdisjoint(_REFUSALS) or any(
            "BadRequest" in text or "HTTPException" in text for text in expected
        )
        self.expects_error = any(status >= 500 for status in statuses) and not self.expects_refusal
        self.shuffles = any(call.callee.last in ("permutations", "shuffle") for call in calls)


def _spelled(call: Call) -> str:
    return " ".join(said(call.facts, "text", "name"))


def _raises(call: Call) -> bool:
    if call.callee.last == "raiser" or _is_error(call.arguments.get(None, "side_effect")):
        return True
    return any(map(_can_raise, call.arguments.values()))


def _is_error(value: Value | None) -> bool:
    match value:
        case Items():
            return any(_is_error(each) for each in value.items if not isinstance(each, Items))
        case Instance():
            return _is_error(value.of)
        case Class():
            return any(map(_is_error, value.bases))
        case Outside():
            return bool(_ERROR.search(value.last))
    return False


def _can_raise(value: Value) -> bool:
    if isinstance(value, Bound):
        return _can_raise(value.callee)
    if not isinstance(value, Func):
        return False
    raised = (each for each in instructions(value.function.body) if isinstance(each, ir.Raise))
    # A lambda raises through a generator's `throw`.
    return "throw" in value.function.words or not all(map(is_assertion, raised))


def _statuses(call: Call) -> Iterator[int]:
    """The HTTP statuses that a comparison or an assertion asks for."""
    op, sides = call.callee.last, call.arguments.positional[:2]
    is_comparison = op in ("==", "!=", "in", ">=", ">", "<=") or op.startswith("assert")
    if not is_comparison or not any(map(_is_status, sides)):
        return
    for side in sides:
        for each in side.items if isinstance(side, Items) else [side]:
            status = _number(each)
            if status and op in ("!=", "assertNotEqual"):
                yield from [400] if status == 200 else []
            elif status:
                yield status


def _is_status(value: Value) -> bool:
    return isinstance(value, Outside) and "status" in value.last.lower()


def _number(value: Value) -> int | None:
    if isinstance(value, Outside):
        owner = value.name.rpartition(".")[0]
        return frameworks.status_constant(owner, value.last)
    return value.value if isinstance(value, Const) and type(value.value) is int else None
