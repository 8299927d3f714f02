"""`ContextVar`, through which a request's session or event reaches code that is not given it."""

from stripelint.graph.values import Ref, Site, Value
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State

_HELD = Ref("$context")


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value | None:
    if callee.name.rpartition(".")[0] != "contextvars.ContextVar()":
        return None
    if callee.last == "set" and (value := arguments.get(0)):
        state.store(_HELD, str(callee.site), value)
    return state.load(_HELD, str(callee.site)) if callee.last == "get" else None
