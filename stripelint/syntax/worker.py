"""The parser's process. It lowers what it is sent, until its input ends."""

from __future__ import annotations

import gc
import os
import signal
import sys
import traceback
from contextlib import suppress

from msgspec import msgpack

from stripelint.syntax import shapes
from stripelint.syntax.errors import LoweringError
from stripelint.syntax.jobs import READY, Failure, Job, Reply, receive, send
from stripelint.syntax.lower import lower_body, lower_outline

MAX_SECONDS = 60
"""The processor time that one request may take. The largest file allowed needs a fraction of it."""

_RECURSION_LIMIT = 4_000


def serve() -> None:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    gc.freeze()
    gc.enable()
    with suppress(EOFError, OSError):
        sys.stdout.buffer.write(READY)
        sys.stdout.buffer.flush()
        while True:
            jobs = msgpack.decode(receive(sys.stdin.buffer), type=list[Job])
            if hasattr(signal, "setitimer"):
                # The signal is not handled, so it ends the process even inside native code.
                signal.setitimer(signal.ITIMER_VIRTUAL, MAX_SECONDS)
            send(sys.stdout.buffer, msgpack.encode([perform(job) for job in jobs]))


def perform(job: Job) -> Reply:
    text = job.text.decode(errors="surrogatepass")
    try:
        if job.qualname:
            return msgpack.encode(lower_body(text, job.qualname, job.first_line))
        module = lower_outline(text)
        module.shape = shapes.encoded(text, module)
        return msgpack.encode(module)
    except LoweringError as error:
        return Failure("source", error.reason, error.line, error.column)
    except Exception as error:
        if os.environ.get("STRIPELINT_DEBUG"):
            traceback.print_exc()
        # The exception's text may quote a secret.
        return Failure("bug", type(error).__name__, job.first_line)
