"""Evidence that a value is a float, for spotting amounts that are truncated to cents."""

from __future__ import annotations

import contextlib
import re

from stripelint.graph.steps import Effect, Resource, Unresolved
from stripelint.graph.values import (
    MAX_TERM_DEPTH,
    Class,
    Const,
    Ref,
    Result,
    Site,
    Term,
    Truncated,
    Union,
    Unknown,
    Value,
    derived,
    term,
)
from stripelint.interpreter import classes, hints, operators
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import instructions, spellings
from stripelint.interpreter.state import NOWHERE
from stripelint.project import SourceError
from stripelint.syntax import ir

_KEEPS_FLOAT = frozenset(("+", "-", "*", "/", "abs", "or", "min", "max"))
_FRACTIONAL = r"^(?!.*(decimal_places=0|, 0\))).*(float|decimal|numeric)"


def to_int(m: Machine, value: Value, site: Site) -> Value:
    if isinstance(value, Const) and not is_float(m, value):
        return operators.fold(int, value) or value
    return term("int", value, marks=[Truncated(site)] if _cuts_product(m, value) else ())


def _cuts_product(m: Machine, value: Value) -> bool:
    """Whether a value is a float times 100, which may fall just short of a whole number."""
    amount = _scaled(value)
    return amount is not None and is_float(m, amount) and not _is_ratio(amount)


def times_hundred(m: Machine, product: Value, site: Site) -> Value:
    """Marks `int(x) * 100`, where `x` is seen to have cents."""
    whole = _scaled(product)
    if not (isinstance(product, Term) and isinstance(whole, Term) and whole.op == "int"):
        return product
    # A quotient is cut on purpose, as in `int(cents / 100) * 100`.
    is_cut = any(_has_cents(m, each) and getattr(each, "op", "") != "/" for each in whole.args)
    if not is_cut or any(isinstance(each, Truncated) for each in product.sources):
        return product
    return term("*", *product.args, marks=[*product.sources, Truncated(site, is_early=True)])


def shifted(m: Machine, number: Value, places: Value | None) -> Value | None:
    """A decimal's `scaleb(2)`, as the product that it is."""
    if not (m.call and isinstance(places, Const) and places.value == 2):
        return None
    product = term("*", number, Const(100))
    m.use("scale", product, "*", m.site(m.call))
    return product


def _has_cents(m: Machine, value: Value) -> bool:
    match value:
        case Ref(name="decimal.Decimal()") | Term(op="decimal"):
            return True
        case Union():
            return any(_has_cents(m, each) for each in value.options)
        case Term() if value.op in _KEEPS_FLOAT and any(_has_cents(m, each) for each in value.args):
            return True
        case Result(step=Effect(resource=Resource(model=Class() as model)), path=(*_, name)):
            declared = classes.member(m, model, name)
            # A field is known not to be a float only if it is a decimal.
            if m.hooks.holds_float(m, NOWHERE, declared) is False and isinstance(declared, Ref):
                return declared.argument(None, "decimal_places") != Const(0)
        case Result(step=Effect() | Unresolved(), path=(*_, name)) | Unknown(path=(*_, name)):
            return _is_always_declared(m, name, _FRACTIONAL)
    return is_float(m, value)


def _scaled(value: Value) -> Value | None:
    """`x` in `x * 100` and in `x * 100 * quantity`."""
    if not (isinstance(value, Term) and value.op == "*"):
        return None
    others = [each for each in value.args if not is_hundred(each)]
    return others[0] if len(others) == 1 else next(filter(None, map(_scaled, others)), None)


def is_hundred(value: Value) -> bool:
    if isinstance(value, Ref) and value.last == "Decimal" and value.args:
        value = value.args[0]
    if isinstance(value, Term) and value.op == "**":
        return value.args == (Const(10), Const(2))
    return isinstance(value, Const) and value.value in (100, "100", "100.0", "100.00")


def _is_ratio(value: Value) -> bool:
    """`done / total * 100` is a percentage."""
    return isinstance(value, Term) and value.op == "/" and not isinstance(value.args[1], Const)


def declared(value: Value) -> Value:
    """A value that an annotation, or a call to `float`, says is a float."""
    if isinstance(value, Const):
        return value
    is_long = isinstance(value, Term) and not _scaled(value)
    return term("float", derived(value) if is_long else value)


def to_decimal(m: Machine, value: Value) -> Value | None:
    """`Decimal(19.99)` keeps the float's error, and `Decimal(str(19.99))` does not.

    A value does not say that it has been through `str`, so the argument must be spelled plainly.
    """
    given = m.call.args[0] if m.call and m.call.args else None
    if isinstance(given, ir.Name):
        params = m.frame.func.function.params if m.frame.func else ()
        declares = (each.annotation for each in params if each.name == given.id)
        assigned = (
            each.target
            for each in instructions(m.frame.func.function.body if m.frame.func else [])
            if isinstance(each, ir.Assign)
        )
        is_plain = "float" in spellings([*declares]) and given.id not in spellings([*assigned])
    else:
        is_plain = isinstance(given, ir.Attr | ir.BinOp)
    return declared(value) if is_plain and is_float(m, value) else None


def keep_evidence(m: Machine, value: Value) -> Value:
    """Shorten a long float calculation before it is cut down to its sources, which have no type."""
    is_long = isinstance(value, Term) and value.depth >= MAX_TERM_DEPTH - 2
    if is_long and not _scaled(value) and is_float(m, value):
        return term("float", derived(value))
    return value


def is_float(m: Machine, value: Value) -> bool:
    match value:
        case Const(value=float(number)):
            return not (number * 4).is_integer()
        case Term(op="float"):
            return True
        case Term(op="round", args=(number, _)):
            return is_float(m, number)
        case Term() if value.op in _KEEPS_FLOAT:
            return any(is_float(m, each) for each in value.args)
        case Union():
            return any(is_float(m, each) for each in value.options)
        case Result(step=Effect(resource=Resource(model=Class() as model))) if (
            len(own := [part for part in value.path if not part.startswith("$")]) == 1
        ):
            return is_float_field(m, model, own[0])
        case Result(step=Effect() | Unresolved(), path=(*_, name)) | Unknown(path=(*_, name)):
            return _is_always_declared(m, name, "float")
    return False


def is_float_field(m: Machine, cls: Class, name: str) -> bool:
    known = m.hooks.holds_float(m, NOWHERE, classes.member(m, cls, name))
    if known is not None:
        return known
    return hints.named_type(classes.annotation(m, cls, name)) == Ref("builtins.float")


def as_field(m: Machine, cls: Class, name: str, given: Value) -> Value:
    """Data that a class parses into one of its fields, with the kind of number that it then is."""
    if is_float_field(m, cls, name):
        return term("float", given)
    is_decimal = hints.named_type(classes.annotation(m, cls, name)) == Ref("decimal.Decimal")
    return term("decimal", given) if is_decimal else given


def _is_always_declared(m: Machine, name: str, kinds: str) -> bool:
    """Whether every class of the project that has a field of this name gives it such a type."""
    found: list[str] = m.memo(("declarations", name), lambda: _declarations(m, name), [])
    return bool(found) and all(re.search(kinds, text, re.IGNORECASE) for text in found)


def _declarations(m: Machine, name: str) -> list[str]:
    if not name.isidentifier():
        return []
    declaration = re.compile(rf"(?m)^[ \t]+{name}\s*(?::|= *(?:\w+\.)?(?=Column|\w+Field))(.*)$")
    found = []
    for path in m.project.containing(name):
        with contextlib.suppress(SourceError):
            found += [
                text
                for text in declaration.findall(m.project.bare(path).decode(errors="replace"))
                if not text.endswith(",")
            ]
    return found


def note_name(m: Machine, name: str, value: Value) -> None:
    """Record what a truncated number is called, since that says whether it is money."""
    if isinstance(value, Term) and value.op in ("int", "max", "*"):
        m.run.truncations += [
            (cut, name)
            for cut in value.sources
            if isinstance(cut, Truncated) and (cut.is_early or value.op != "*")
        ]
