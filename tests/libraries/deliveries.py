"""Runs handlers against a real store, and prints the codes of the rules that each breaks.

It reads `[module, [handler, ...]]` as JSON. The module defines `reset()` and `balance()`, and each
handler adds 1 to the balance. Django can be set up only once, hence the process of its own.
"""

import contextlib
import json
import sys
import time
from types import SimpleNamespace

import time_machine

EVENT = SimpleNamespace(id="evt_1")


class OutageError(Exception):
    pass


def outage():
    raise OutageError


def broken(app, handler):
    def deliver(at_stripe=lambda: None):
        app["stripe"] = SimpleNamespace(Charge=SimpleNamespace(retrieve=lambda _: at_stripe()))
        with contextlib.suppress(OutageError):
            handler(EVENT)

    def deliver_later():
        with time_machine.travel(time.time() + 2 * 3600):
            deliver()

    def balance_after(*steps):
        app["reset"]()
        for step in steps:
            step()
        return app["balance"]()

    assert balance_after(deliver) == 1
    if balance_after(deliver, deliver) == 2:
        return ["PAY301"]
    if handler.__name__ == "overtaken":
        return ["PAY302"] if balance_after(lambda: deliver(deliver)) == 2 else []
    if balance_after(deliver, deliver_later) == 2:
        return ["PAY303"]
    return ["PAY304"] if balance_after(lambda: deliver(outage), deliver) == 0 else []


def main():
    module, handlers = json.load(sys.stdin)
    app = {"__name__": "app"}
    exec(module, app)
    found = []
    for name, source in handlers:
        exec(source, app)
        found.append(broken(app, app[name]))
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main()
