"""Which other operations are sent with the key of a call."""

from collections.abc import Iterator
from typing import NamedTuple

from stripelint import guesses
from stripelint.checks.keys import attempts
from stripelint.delivery import money, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect, Resource, StripeCall, Test
from stripelint.graph.values import (
    NONE,
    Atom,
    ClientInput,
    Const,
    Payload,
    Record,
    Result,
    Seq,
    Site,
    Term,
    Unknown,
    Value,
    literals,
    numbers,
    sources,
    sources_of,
    text_of,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter import containers
from stripelint.libraries.stores import models, rows, schema
from stripelint.libraries.stripe import payments

_IDS = ("id", "pk")
_PAYMENTS = ("payment_intent", "charge")
_SUBJECTS = (*_PAYMENTS, "amount", "customer", "destination")


class Sharing(NamedTuple):
    others: str
    """The operations that get the same key, as a noun phrase."""
    evidence: tuple[tuple[Site, str], ...] = ()
    doubt: str = ""
    is_guess: bool = False


def find(integration: Integration, flow: Flow, call: StripeCall) -> Iterator[Sharing]:
    key = call.key
    if sources(key) and all(attempts.is_made_on_import(flow, each) for each in sources(key)):
        yield Sharing("every call that this process makes here")
    if key is None or provenance.varies(key):
        return
    atoms = [a for a in sources(key) if not isinstance(a, Unknown) or a.name or a.path]
    if others := _in_one_run(flow, call, atoms):
        yield Sharing(others)
    elif atoms and all(isinstance(part, Const) or sources(part) for part in attempts.parts(key)):
        yield from _by_endpoints(integration, flow, call)
        if money.moves_money(call) and call.method.name not in payments.ONE_PER_CUSTOMER:
            yield from _by_owner(call, atoms)
            yield from _by_parent(integration, call, atoms)
            yield from _by_parts(integration, flow, call, atoms)


def _in_one_run(flow: Flow, call: StripeCall, atoms: list[Atom]) -> str:
    # A key built from ids is constant only in a script that passes it literals.
    is_fixed = (
        text_of(call.key)
        and (flow.entry.is_certain or not guesses.is_tooling(flow.entry.path))
        and flow.entry.role is not Role.SCRIPT
    )
    if is_fixed and (sources(call.params) or sources(Seq(call.ids))):
        return "every call made here"
    varying = any(containers.varies(atom) for atom in provenance.inputs(call))
    apart_by = (*atoms, *sources(_account(call)))
    # A loop is run once, so a count that it keeps looks like a constant.
    is_numbered = any(map(numbers, attempts.parts(call.key or NONE)))
    if call.context.loops and varying and not (is_numbered or any(map(_may_vary, apart_by))):
        return "every pass of the loop"
    for other in flow.of(StripeCall):
        if (
            _is_same_key(other.key, call.key)
            and (other.site != call.site or other.params != call.params)
            and _scope(other) == _scope(call)
            and flow.path(call, flow.faults, other)
            and (atoms or isinstance(call.key, Const))
        ):
            return f"the call to `{other.method.name}` before it"
    return ""


def _is_same_key(one: Value | None, other: Value | None) -> bool:
    return one is other or _spelling(one or NONE) == _spelling(other or NONE)


def _spelling(part: Value) -> object:
    """A key apart from where its texts are written. A derived value has lost its own texts."""
    if isinstance(part, Term):
        return (part.op, *map(_spelling, part.args)) if part.args else id(part)
    return part.value if isinstance(part, Const) else part


def _scope(call: StripeCall) -> tuple[object, ...]:
    """Keys are kept apart by API and by account, and from the identifiers of meter events."""
    return call.method.path[:3], _account(call) is not None, attempts.takes_identifier(call)


def _account(call: StripeCall) -> Value | None:
    return call.params.get("stripe_account") or call.options.get("stripe_account")


def _may_vary(atom: Value) -> bool:
    made_inside = isinstance(atom, Result) and bool(atom.step.context.loops)
    return (
        containers.varies(atom)
        or made_inside
        or (isinstance(atom, Unknown) and not atom.is_parameter)
    )


def _by_endpoints(integration: Integration, flow: Flow, call: StripeCall) -> Iterator[Sharing]:
    """A key of one template, which another entry point sends to another endpoint."""
    template = _template(call.key) if call.method.name in payments.WORTH_A_KEY else None
    for elsewhere, other in integration.calls if template else ():
        if (
            other.method.name != call.method.name
            and other.method.verb == "post"
            and _template(other.key) == template
            and _scope(other) == _scope(call)
            # In one run they are judged by its paths, and may be alternatives.
            and not any({call.site, other.site} <= _sites(each) for each in integration.flows)
        ):
            kinds = _required(flow, call), _required(elsewhere, other)
            apart = (c for c in kinds[0].keys() & kinds[1] if kinds[0][c].isdisjoint(kinds[1][c]))
            column = next((each for each in apart if not _is_changed(integration, each)), "")
            yield Sharing(
                f"the call to `{other.method.name}` in `{other.site.function}`",
                ((other.site, "sends the same key"),),
                f"Each is for rows with another `{column}`." if column else "",
                is_guess=True,
            )


def _sites(flow: Flow) -> set[Site]:
    return {each.site for each in flow.of(StripeCall)}


def _template(key: Value | None) -> tuple[str, ...] | None:
    """A key's text and the fields in it, if that is enough to know it again in another run."""
    if key is None or provenance.varies(key):
        return None
    parts = attempts.parts(key)
    is_worded = any(each.isalpha() for part in parts for each in text_of(part) or "")
    found = []
    for part in parts:
        if isinstance(part, Const):
            found.append(str(part.value))
            continue
        if len(atoms := sources(part)) != 1:
            return None
        name = _field(atoms[0])
        # A parameter called `key`, or a task's `request.id`, is another value in each run.
        is_same = _read(atoms[0]) or (is_worded and len(name) > 1 and name[-1] == "id")
        if not (is_same and name and all(name)):
            return None
        found.append("{" + "".join(name) + "}")
    return tuple(filter(None, found))


def _field(atom: Value) -> tuple[str, ...]:
    """`("order", "id")` for `order.id`, `order_id` and the primary key of a row of `orders`."""
    if _read(atom) and isinstance(atom, Result):
        resource, column = rows.locate(atom)
        path: tuple[str, ...] = (resource.key, column)
    elif isinstance(atom, Unknown | ClientInput):
        path = (atom.name, *getattr(atom, "path", ()))[-2:]
    else:
        return ()
    if path[-1].endswith("_id") and not _read(atom):
        path = (path[-1].removesuffix("_id"), "id")
    return (*(Resource(each).key for each in path[:-1]), "id" if path[-1] in _IDS else path[-1])


def _read(atom: Value) -> Effect | None:
    return atom.step if isinstance(atom, Result) and isinstance(atom.step, Effect) else None


def _required(flow: Flow, call: StripeCall) -> dict[str, set[object]]:
    """The values that columns must have for a call to be made."""
    reads = filter(None, map(_read, sources(call.key)))
    found = [(each.column, each.value) for read in reads for each in read.where if each.op == "=="]
    for test in flow.of(Test):
        value = test.value
        is_match = isinstance(value, Term) and value.op == ("==" if test.outcome else "!=")
        if isinstance(value, Term) and is_match and flow.decides(test, call):
            found += [(column, value.args[1]) for _, column in provenance.stored_columns(value)]
    return {c: {each.value for each in literals(v)} for c, v in found if literals(v)}


def _is_changed(integration: Integration, column: str) -> bool:
    """A state, through which one row passes, as opposed to a kind."""
    effects = (each for flow in integration.flows for each in flow.of(Effect))
    return any(column in work.overwritten(each) for each in effects)


def _noun(call: StripeCall) -> str:
    return payments.MOVES_MONEY[call.method.name].noun


def _by_owner(call: StripeCall, atoms: list[Atom]) -> Iterator[Sharing]:
    payload = call.params.get("payload")
    parties = [call.params.get(name) for name in ("customer", "destination")]
    parties += [payload.get("stripe_customer_id")] if isinstance(payload, Record) else []
    # A reward for a referral goes to one customer, and is keyed by the one who was referred.
    given = (each for each in atoms if isinstance(each, Payload | Unknown))
    customers = {each for each in given if each.path[-1:] == ("customer",)}
    named = sources(Seq((*call.ids, *filter(None, parties))))
    if named and not customers.issubset(named):
        return
    if all(atom in parties or _names_owner(atom) for atom in atoms):
        texts = (text_of(each) or "" for each in attempts.parts(call.key or NONE))
        is_once = any(map(guesses.happens_once_per_customer, texts))
        doubt = "By the key's words, a customer may get only one." if is_once else ""
        yield Sharing(f"every {_noun(call)} for the same customer", doubt=doubt)
    elif (amount := call.params.get("amount")) in attempts.parts(call.key or NONE) and all(
        atom in parties or _names_owner(atom) or atom in sources(amount) for atom in atoms
    ):
        yield Sharing(f"every {_noun(call)} of that amount for the same customer", is_guess=True)


def _names_owner(atom: Value) -> bool:
    if isinstance(atom, Result) and isinstance(atom.step, Effect):
        resource, column = rows.locate(atom)
        return guesses.is_owner_id(resource.label if column in ("id", "pk") else column)
    if isinstance(atom, Unknown):
        return guesses.is_owner_id(
            "_".join((atom.name, *atom.path)[-2:])
            if atom.path[-1:] in (("id",), ("pk",))
            else (atom.name, *atom.path)[-1]
        )
    if isinstance(atom, Payload | Result):
        return bool(atom.path) and guesses.is_owner_id(atom.path[-1])
    return isinstance(atom, ClientInput) and guesses.is_owner_id(atom.name)


def _by_parent(integration: Integration, call: StripeCall, atoms: list[Atom]) -> Iterator[Sharing]:
    """A key made of a foreign key alone, for an operation on one of the rows that share it."""
    read, m = _read(atoms[0]), integration.machine
    if not (read and all(_read(atom) is read for atom in atoms)):
        return
    columns = {_column(atom) for atom in atoms if isinstance(atom, Result)}
    related = {each.removesuffix("_id") for each in columns if each.endswith("_id")}
    model = read.resource.model
    if model is None:
        # Only the call says that the column names a parent: it makes a group of its transfers.
        is_group = set(atoms) <= {*sources(call.params.get("transfer_group"))}
        parent = min(related) if is_group and len(related) == len(columns) == 1 else ""
    elif len(columns) == 1:
        parent = next((each for each in related if models.is_many_to_one(m, model, each)), "")
    else:
        parent = models.generic_relation(m, model, columns)
    if not parent or Resource(parent).key == read.resource.key:
        return
    keys = schema.keys_of(m, read.resource, read.store, call.site.path)
    is_unseen = not (model or keys.is_complete)
    is_unique = is_unseen or any(key <= related | columns for key in keys.unique)
    subject = sources_of((*call.ids, *filter(None, map(call.params.get, _SUBJECTS))))
    own = [each for each in subject if _read(each) is read and isinstance(each, Result)]
    if not is_unique and any(parent not in each.path and each not in atoms for each in own):
        # A row that names its own recipient is one share of several.
        recipients = (each for each in own if each in sources(call.params.get("destination")))
        is_one = guesses.is_purchase(parent) and all(parent in each.path for each in recipients)
        yield Sharing(
            f"the {_noun(call)} for every `{read.resource.label}` with the same `{parent}`",
            doubt=f"By its name, each `{parent}` may have only one." if is_one else "",
            is_guess=True,
        )


def _column(field: Result) -> str:
    """`order_id` for `row.order_id`, `row.order.id` and `row.order.pk`."""
    path = [part for part in field.path if not part.startswith("$")]
    return "_".join([*path[:-1], "id"] if path[-1:] == ["pk"] else path)


def _by_parts(
    integration: Integration, flow: Flow, call: StripeCall, atoms: list[Atom]
) -> Iterator[Sharing]:
    """A key that names only the payment, for a refund of some part that is chosen elsewhere."""
    if call.method.name not in payments.WHOLE_WITHOUT_AMOUNT:
        return
    paid = sources_of((*call.ids, *filter(None, map(call.params.get, _PAYMENTS))))
    holders = [each for each in paid if isinstance(each, Result | Unknown) and _row(each)]
    found_by = sources_of(v for each in holders if (r := _read(each)) for v in provenance.keys(r))

    def is_of_payment(atom: Value) -> bool:
        return atom in paid or atom in found_by or _row(atom) in map(_row, holders)

    def names_payment(atom: Value) -> bool:
        return (
            atom in paid
            or atom in found_by
            or (is_of_payment(atom) and _field(atom)[-1:] == ("id",))
        )

    chosen = [
        atom
        for atom in sources(call.params.get("amount"))
        if not is_of_payment(atom) and _is_chosen(integration, flow, call, atom)
    ]
    rest = {atom for atom in atoms if not names_payment(atom)}
    sent = sources_of(filter(None, map(call.params.get, ("amount", "reason"))))
    if not chosen or _happens_once(flow, call) or not rest <= {*sent}:
        return
    # A replay looks like a success, so code that counts each refund counts one that was not made.
    later = (each for each in flow.of(Effect) if flow.precedes(call, each) and each in flow.work)
    is_counted = any(
        work.incremented(each) or (each.kind, each.conflict) == (Kind.INSERT, Conflict.ERROR)
        for each in later
    )
    doubt = ""
    if rest and not is_counted:
        doubt = "The amount is in the key, so only two of the same size collide."
    if any(guesses.is_refund(name) for atom in atoms for name in _field(atom)):
        doubt = "By its name, the row in the key may stand for one refund."
    others = f"every other partial {_noun(call)} of the same {'size and ' if rest else ''}payment"
    yield Sharing(others, doubt=doubt, is_guess=True)


def _row(atom: Value) -> object:
    """What a field is a field of; `None` for anything else."""
    if isinstance(atom, Unknown) and atom.path:
        return atom.name, atom.path[:-1]
    if isinstance(atom, Result) and _read(atom):
        return atom.step, tuple(part for part in atom.path[:-1] if not part.startswith("$"))
    return None


def _is_chosen(integration: Integration, flow: Flow, call: StripeCall, atom: Value) -> bool:
    """Whether a source of an amount may be another each time, for one payment."""
    if isinstance(atom, Unknown):
        depth = len(call.context.calls)
        has_caller = any(
            other.site == call.site and len(other.context.calls) > depth
            for _, other in integration.calls
        )
        is_given = not atom.path or guesses.is_part_of_purchase(atom.name)
        return atom.is_parameter and is_given and not has_caller
    if isinstance(atom, Payload):
        return not flow.types
    if (read := _read(atom)) and read.kind is Kind.READ:
        # A row that is picked apart from the payment, such as one line of the order.
        return any(
            _is_chosen(integration, flow, call, a) and a not in sources(call.key)
            for a in provenance.inputs(read)
        )
    return isinstance(atom, ClientInput)


def _happens_once(flow: Flow, call: StripeCall) -> bool:
    """Whether it leaves a mark that it also tests, so that a payment gets one refund at most."""
    tests = [each for each in flow.of(Test) if flow.decides(each, call)]
    asked = {column for test in tests for _, column in provenance.stored_columns(test.value)}
    asked |= _required(flow, call).keys()
    return any(
        column in asked
        and column not in work.incremented(effect)
        # `"refunded" if all of it else "partly"` leaves room for more.
        and len(literals(value)) < 2
        and not any(flow.decides(t, effect) for t in flow.of(Test) if flow.precedes(call, t))
        for effect in flow.of(Effect)
        if effect in flow.ordinary
        for column, value in work.overwritten(effect).items()
    )
