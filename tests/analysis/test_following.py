"""However an event is dispatched or wired, it is followed to the work, which here repeats."""

import pytest
from harness import expect

APP = """
import os

import stripe
from flask import Flask, current_app, request

import work

app = Flask(__name__)


@app.post("/stripe")
def receive():
    event = stripe.Webhook.construct_event(
        request.get_data(), request.headers["Stripe-Signature"], os.environ["SECRET"]
    )
    work.dispatch(event)
    return "", 200

# file: ledger.py
import sqlite3


def credit(customer):
    with sqlite3.connect("shop.db") as db:
        db.execute("UPDATE users SET coins = coins + 1 WHERE c = ?", (customer,))  # expect: PAY301

# file: work.py
import ledger


def on_paid(event):
    ledger.credit(event["data"]["object"]["customer"])

"""
BY_TYPE = """
def dispatch(event):
    handler = TABLE.get(event["type"])
    if handler:
        handler(event)
"""
BUS = """
from dataclasses import dataclass
from bus import bus

@dataclass
class Paid:
    customer: str

@dataclass
class Failed:
    customer: str

def dispatch(event):
    if event["type"] == "invoice.paid":
        bus.publish(Paid(event["data"]["object"]["customer"]))
    elif event["type"] == "invoice.voided":
        bus.publish(Failed(event["data"]["object"]["customer"]))

# file: bus.py
from collections import defaultdict

class Bus:
    def __init__(self):
        self._listeners = defaultdict(list)

    def add(self, kind, listener):
        self._listeners[kind].append(listener)

    def on(self, kind):
        def register(listener):
            self.add(kind, listener)
            return listener
        return register

    def publish(self, message):
        for listener in self._listeners[type(message)]:
            listener(message)

bus = Bus()

# file: listeners.py
import ledger
from bus import bus
from work import Paid
"""
DTOS = """
from dataclasses import dataclass
from functools import singledispatch, singledispatchmethod

@dataclass
class Paid:
    customer: str

@dataclass
class Other:
    customer: str

def translate(event):
    if event["type"] == "invoice.paid":
        return Paid(event["data"]["object"]["customer"])
    return Other(event["id"])
"""
PORT = """
from abc import ABC, abstractmethod
from typing import Protocol

from somewhere import container

def dispatch(event):
    wallet: Wallet = container.resolve()
    if event["type"] == "invoice.paid":
        wallet.add(event["data"]["object"]["customer"])
"""
ON_THE_APP = """
from flask import current_app

class Service:
    def __init__(self, action):
        self.action = action

    def run(self, event):
        if event["type"] == "invoice.paid":
            self.action(event)

def dispatch(event):
    current_app.extensions["billing"].run(event)

# file: factory.py
from flask import Flask
from work import Service, on_paid
"""

SHAPES = {
    "fromkeys": f'TABLE = dict.fromkeys(("invoice.paid",), on_paid){BY_TYPE}',
    "zip": f'TABLE = dict(zip(["invoice.paid", "invoice.voided"], [on_paid, print])){BY_TYPE}',
    "pairs": f'TABLE = dict([("invoice.paid", on_paid)]){BY_TYPE}',
    "comprehension": f'TABLE = {{f"invoice.{{k}}": on_paid for k in ["paid"]}}{BY_TYPE}',
    "merged": f'TABLE = {{**{{"invoice.paid": on_paid}}}} | {{"x": print}}{BY_TYPE}',
    "tuple-key": """
TABLE = {("invoice", "paid"): on_paid}
def dispatch(event):
    if handler := TABLE.get(tuple(event["type"].split("."))):
        handler(event)
""",
    "patterns": """
from fnmatch import fnmatch
ROUTES = [("charge.*", print), ("invoice.pai*", on_paid)]
def dispatch(event):
    for pattern, handler in ROUTES:
        if fnmatch(event["type"], pattern):
            handler(event)
""",
    "globals": """
on_invoice_paid = on_paid
def dispatch(event):
    globals().get("on_" + event["type"].replace(".", "_"), print)(event)
""",
    "map": """
def dispatch(event):
    if event["type"] == "invoice.paid":
        list(map(on_paid, [event]))
""",
    "sequence-pattern": """
def dispatch(event):
    match event["type"].split("."):
        case ["customer", *_]:
            return
        case ["invoice", "paid"]:
            on_paid(event)
""",
    "dotted-path": """
from django.utils.module_loading import import_string
TABLE = {"invoice.paid": "work.on_paid"}
def dispatch(event):
    if event["type"] in TABLE:
        import_string(TABLE[event["type"]])(event)
""",
    "decorator-in-another-file": f"""
TABLE = {{}}
def on(kind):
    def register(function):
        TABLE[kind] = function
        return function
    return register
{BY_TYPE}
# file: kinds.py
import enum
class Kind(str, enum.Enum):
    PAID = "invoice.paid"
# file: plugin.py
from kinds import Kind
from work import on, on_paid
@on(Kind.PAID)
def paid(event):
    on_paid(event)
""",
    "marked-methods": """
import inspect
def handles(kind):
    def mark(method):
        method.kind = kind
        return method
    return mark
class Router:
    def __init__(self):
        self.table = {}
        for _, method in inspect.getmembers(self, callable):
            if hasattr(method, "kind"):
                self.table[method.kind] = method
    @handles("invoice.paid")
    def paid(self, event):
        on_paid(event)
def dispatch(event):
    Router().table.get(event["type"], print)(event)
""",
    "init-subclass": """
class Handler:
    registry = {}
    def __init_subclass__(cls, kind, **more):
        super().__init_subclass__(**more)
        Handler.registry[kind] = cls
def dispatch(event):
    if cls := Handler.registry.get(event["type"]):
        cls().run(event)
# file: plugin.py
from work import Handler, on_paid
class Paid(Handler, kind="invoice.paid"):
    def run(self, event):
        on_paid(event)
""",
    "metaclass": f"""
TABLE = {{}}
class Registering(type):
    def __new__(mcs, name, bases, members):
        cls = super().__new__(mcs, name, bases, members)
        if members.get("kind"):
            TABLE[members["kind"]] = cls
        return cls
class Handler(metaclass=Registering):
    kind = None
class Paid(Handler):
    kind = "invoice.paid"
    def __init__(self, event):
        on_paid(event)
{BY_TYPE}""",
    "class-decorator": f"""
TABLE = {{}}
def register(cls):
    for kind in cls.kinds:
        TABLE[kind] = cls()
    return cls
@register
class Paid:
    kinds = ("invoice.paid",)
    def __call__(self, event):
        on_paid(event)
{BY_TYPE}""",
    "subclasses": """
class Handler:
    kind = ""
def dispatch(event):
    for cls in Handler.__subclasses__():
        if cls.kind == event["type"]:
            cls().run(event)
# file: plugin.py
from work import Handler, on_paid
class Paid(Handler):
    kind = "invoice.paid"
    def run(self, event):
        on_paid(event)
""",
    "getattr-into-a-subclass": """
from somewhere import container
class Base:
    def route(self, event):
        getattr(self, "on_" + event["type"].replace(".", "_"), self.ignore)(event)
    def ignore(self, event):
        pass
class Billing(Base):
    def on_invoice_paid(self, event):
        on_paid(event)
def dispatch(event):
    router: Base = container.resolve()
    router.route(event)
""",
    "bus-by-decorator": f"""{BUS}
@bus.on(Paid)
def top_up(message):
    ledger.credit(message.customer)
""",
    "bus-wired-when-ready": f"""{BUS}
def top_up(message):
    ledger.credit(message.customer)
class Config:
    def ready(self):
        bus.add(Paid, top_up)
""",
    "bus-that-is-re-entered": f"""{BUS}
class Granted:
    def __init__(self, customer):
        self.customer = customer
bus.add(Paid, lambda message: bus.publish(Granted(message.customer)))
bus.add(Granted, lambda message: ledger.credit(message.customer))
""",
    "cached-getter": """
from functools import lru_cache
class Router:
    def __init__(self):
        self.routes = {}
    def add(self, kind, handler):
        self.routes.setdefault(kind, []).append(handler)
@lru_cache
def router():
    return Router()
def dispatch(event):
    for handler in router().routes.get(event["type"], ()):
        handler(event)
# file: plugin.py
from work import on_paid, router
router().add("invoice.paid", on_paid)
""",
    "isinstance": f"""{DTOS}
def dispatch(event):
    message = translate(event)
    if not isinstance(message, Other):
        ledger.credit(message.customer)
""",
    "class-pattern": f"""{DTOS}
def dispatch(event):
    match translate(event):
        case Other():
            pass
        case Paid(customer):
            ledger.credit(customer)
""",
    "singledispatch": f"""{DTOS}
@singledispatch
def apply(message):
    pass
@apply.register
def _(message: Paid):
    ledger.credit(message.customer)
@apply.register(Other)
def _(message):
    print(message)
def dispatch(event):
    apply(translate(event))
""",
    "singledispatchmethod": f"""{DTOS}
class Projector:
    @singledispatchmethod
    def apply(self, message):
        pass
    @apply.register
    def _paid(self, message: Paid):
        ledger.credit(message.customer)
def dispatch(event):
    Projector().apply(translate(event))
""",
    "protocol": f"""{PORT}
class Wallet(Protocol):
    def add(self, customer): ...
# file: adapters.py
import ledger
class FakeBook:
    def add(self, customer):
        print(customer)
class SqlBook:
    def add(self, customer):
        ledger.credit(customer)
""",
    "abstract-base": f"""{PORT}
class Wallet(ABC):
    def add(self, customer):
        self._post(customer)
    @abstractmethod
    def _post(self, customer): ...
# file: adapters.py
import ledger
from work import Wallet
class SqlWallet(Wallet):
    def _post(self, customer):
        ledger.credit(customer)
""",
    "kept-on-the-app": f"""{ON_THE_APP}
def create_app():
    app = Flask(__name__)
    service = Service(on_paid)
    app.extensions["billing"] = service
    return app
""",
    "given-to-the-factory": f"""{ON_THE_APP}
def install(app, service):
    app.extensions["billing"] = service
def create_app():
    app = Flask(__name__)
    install(app, Service(on_paid))
    return app
""",
    "global-set-at-start-up": """
class Service:
    def __init__(self, action):
        self.action = action
service = None
def start():
    global service
    service = Service(on_paid)
def dispatch(event):
    if event["type"] == "invoice.paid":
        service.action(event)
""",
    "through-a-context-variable": """
from contextvars import ContextVar
current = ContextVar("current")
def run():
    on_paid(current.get())
def dispatch(event):
    current.set(event)
    if event["type"] == "invoice.paid":
        run()
""",
    "last-of-a-reversed-list": """
def idle(event):
    pass
def dispatch(event):
    stages = [idle]
    stages.insert(0, on_paid)
    if event["type"] == "invoice.paid":
        stages[::-1][1](event)
    else:
        list(reversed(stages))[0](event)
""",
    "called-back-by-a-library": """
from breakers import breaker
def dispatch(event):
    if event["type"] == "invoice.paid":
        breaker.call(on_paid, event)
""",
    "sixty-calls-deep": "".join(
        f"def step_{n}(event):\n    print(1)\n    step_{n + 1}(event)\n" for n in range(60)
    )
    + """
step_60 = on_paid
def dispatch(event):
    if event["type"] == "invoice.paid":
        step_0(event)
""",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_work_is_reached_for_its_event_alone(tmp_path, shape):
    analysis = expect(tmp_path, APP + SHAPES[shape])
    assert {each.exposure.events for each in analysis.findings} == {("invoice.paid",)}
    assert [each.function for each in analysis.handlers] == ["receive"]
