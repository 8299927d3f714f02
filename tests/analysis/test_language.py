"""Python's idioms and the libraries that wire an application carry an event to its work."""

import pytest
from analysis.programs import cases, paid, using, verified
from harness import expect, run, split_files

WORK = """
import enum, typing
from dataclasses import dataclass, field
def credit(obj):
    $CREDIT  # expect: PAY301
"""


def reached(tmp_path, source):
    analysis = expect(tmp_path, source)
    assert {each.exposure.events for each in analysis.findings} == {("invoice.paid",)}
    assert [each.undecided for each in analysis.handlers] == [()]


@cases(
    using(verified, WORK),
    enum_lookup="""
        try:
            kind = Kind(event.type)
        except ValueError:
            return HttpResponse()
        globals()[kind.name.lower()](obj)
        # module:
        class Kind(enum.StrEnum):
            CREDIT = "invoice.paid"
    """,
    enum_method="""
        for kind in Kind:
            if kind == event.type and kind.earns():
                credit(obj)
        # module:
        class Kind(str, enum.Enum):
            PAID = "invoice.paid"
            VOID = "invoice.voided"
            def earns(self):
                return self is Kind.PAID
    """,
    generator="""
        for each in payments(event):
            credit(each)
        # module:
        def payments(event):
            if event.type == "invoice.paid":
                yield event.data.object
    """,
    queue_of_messages="""
        pending = [Arrived(event)]
        while pending:
            pending.pop(0).run(pending)
        # module:
        @dataclass
        class Arrived:
            event: dict
            def run(self, pending):
                if self.event.type == "invoice.paid":
                    pending.append(Paid(self.event.data.object))
        @dataclass
        class Paid:
            invoice: dict
            def run(self, pending):
                credit(self.invoice)
    """,
    reduced_pipeline="""
        wrap = lambda onward, stage: functools.partial(stage, onward=onward)
        functools.reduce(wrap, [unwrap, choose], credit)(event)
        # module:
        def choose(event, onward):
            if event.type == "invoice.paid":
                onward(event)
        def unwrap(event, onward):
            onward(event.data.object)
    """,
    subclass_of_dict="""
        routes[event.type](obj)
        # module:
        class Routes(dict):
            def __missing__(self, key):
                return print
        routes = Routes({"invoice.paid": credit})
    """,
    descriptor="""
        if event.type == "invoice.paid":
            Services().ledger(obj)
        # module:
        class Lazy:
            def __get__(self, instance, owner):
                return credit
        class Services:
            ledger = Lazy()
    """,
    nonlocal_variable="""
        chosen = print
        def choose():
            nonlocal chosen
            if event.type == "invoice.paid":
                chosen = credit
        choose()
        chosen(obj)
    """,
    keyed_by_annotation="""
        if event.type == "invoice.paid":
            command = Pay(obj)
            TABLE[type(command)](command)
        # module:
        @dataclass
        class Pay:
            invoice: dict
        def pay(command: Pay):
            credit(command.invoice)
        TABLE = {typing.get_type_hints(each)["command"]: each for each in [pay]}
    """,
    star_import_of_one_of_two="""
        if event.type == "invoice.paid":
            gateway.settle(obj)
        # module:
        import gateway
        # file: gateway/__init__.py
        import os
        if os.environ["STAGE"] == "ci":
            from .fake import *
        else:
            from .live import *
        # file: gateway/fake.py
        def settle(obj):
            pass
        # file: gateway/live.py
        from app import credit as settle
    """,
    truth_of_a_result="""
        if Wanted(event.type == "invoice.paid"):
            credit(obj)
        # module:
        @dataclass
        class Wanted:
            answer: bool
            def __bool__(self):
                return self.answer
    """,
)
def test_idioms(tmp_path, source):
    reached(tmp_path, source)


@cases(
    using(verified, WORK),
    tagged_union="""
        try:
            parsed = pydantic.TypeAdapter(Paid | Void).validate_python(event.to_dict())
        except pydantic.ValidationError:
            return HttpResponse()
        parsed.run()
        # module:
        import pydantic
        class Paid(pydantic.BaseModel):
            type: typing.Literal["invoice.paid"]
            invoice: dict = pydantic.Field(validation_alias=pydantic.AliasPath("data", "object"))
            def run(self):
                credit(self.invoice)
        class Void(pydantic.BaseModel):
            type: typing.Literal["invoice.voided"]
            def run(self):
                pass
    """,
    provided_to_a_function="""
        if event.type == "invoice.paid":
            pay(obj)
        # module:
        from dependency_injector import containers, providers
        from dependency_injector.wiring import Provide, inject
        class Ledger:
            def add(self, obj):
                credit(obj)
        class Parts(containers.DeclarativeContainer):
            ledger = providers.Factory(Ledger)
        @inject
        def pay(obj, books=Provide[Parts.ledger]):
            books.add(obj)
    """,
    pyee="""
        emitter.emit(event.type, obj)
        # module:
        import pyee
        emitter = pyee.EventEmitter()
        emitter.on("invoice.paid", credit)
    """,
    blinker_by_name="""
        blinker.signal(event.type).send(obj)
        # module:
        import blinker
        blinker.signal("invoice.paid").connect(credit)
    """,
    pluggy="""
        if event.type == "invoice.paid":
            plugins.hook.settled(invoice=obj, event=event)
        # module:
        import pluggy
        plugins, hookimpl = pluggy.PluginManager("shop"), pluggy.HookimplMarker("shop")
        @hookimpl
        def settled(invoice):
            credit(invoice)
    """,
    celery_class="""
        if event.type == "invoice.paid":
            Pay().delay(obj.to_dict())
        # module:
        import celery
        class Pay(celery.Task):
            def run(self, invoice):
                credit(invoice)
    """,
    temporal="""
        if event.type == "invoice.paid":
            Client().start_workflow(Pay.run, obj.to_dict(), id=event.id)
        # module:
        from temporalio import activity, workflow
        from temporalio.client import Client
        @activity.defn
        def book(invoice):
            credit(invoice)
        @workflow.defn
        class Pay:
            @workflow.run
            async def run(self, invoice):
                await workflow.execute_activity(book, invoice)
    """,
    faststream="""
        if event.type == "invoice.paid":
            broker.publish(obj.to_dict(), "paid")
        # module:
        from faststream.rabbit import RabbitBroker
        broker = RabbitBroker()
        @broker.subscriber("paid")
        async def book(invoice):
            credit(invoice)
    """,
)
def test_libraries(tmp_path, source):
    reached(tmp_path, source)


@pytest.mark.parametrize(
    ("key", "wanted"),
    [
        ('str(Key(obj["id"]))', ""),
        ('f"{Key(uuid.uuid4())}"', "PAY202"),
        ('hashlib.sha256(str(Key(obj["id"])).encode()).hexdigest()', ""),
        ('hashlib.sha256(str(Key("all")).encode()).hexdigest()', "PAY203"),
        ('str(uuid.uuid5(uuid.NAMESPACE_URL, "all"))', "PAY203"),
    ],
)
def test_a_key_is_read_through_its_object_and_its_hash(tmp_path, key, wanted):
    source = f"""
        stripe.Refund.create(payment_intent=obj["id"], idempotency_key={key})
        # module:
        class Key:
            def __init__(self, subject):
                self.subject = subject
            def __str__(self):
                return f"refund:{{self.subject}}"
    """
    codes = {each.code for each in run(tmp_path, split_files(paid(source))).findings}
    assert codes & {"PAY202", "PAY203"} == set(wanted.split())
