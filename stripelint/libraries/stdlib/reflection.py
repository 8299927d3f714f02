"""Finding code by its name or its class: `getattr`, `globals`, `isinstance`, dynamic imports."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from stripelint.graph.steps import is_sdk_object
from stripelint.graph.values import (
    ANY_EXCEPTION,
    FALSE,
    LOST_CODE,
    NONE,
    TRUE,
    UNKNOWN,
    Caught,
    Class,
    Const,
    Func,
    Module,
    Object,
    Payload,
    PerType,
    Record,
    Ref,
    Result,
    Seq,
    Site,
    Term,
    Union,
    Unknown,
    Value,
    derived,
    is_code,
    is_none,
    join,
    literals,
    options,
    sources,
    term,
    text_of,
)
from stripelint.interpreter import (
    assignments,
    attributes,
    classes,
    containers,
    functions,
    hierarchy,
    hints,
    operators,
    scopes,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import UNBUILT, State
from stripelint.libraries import settings
from stripelint.libraries.stdlib import tables
from stripelint.libraries.stripe import payments, stripe_api, stripe_objects
from stripelint.libraries.stripe.stripe_objects import SNAPSHOT
from stripelint.project import ModuleRef

_IMPORTS_MODULE = ("importlib.import_module", "builtins.__import__")
_IMPORTS_MEMBER = (
    *("django.utils.module_loading.import_string", "werkzeug.utils.import_string", "pydoc.locate"),
    *("pkgutil.resolve_name", "kombu.utils.imports.symbol_by_name", "frappe.get_attr"),
)
_PLAIN_TYPES = frozenset("dict list str bytes int float bool Decimal datetime date".split())
_TYPE_TESTS = ("builtins.isinstance", "builtins.hasattr", "builtins.type", "builtins.callable")
_RUNS_TEXT = ("builtins.eval", "builtins.exec")


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value | None:
    first, second = arguments.get(0), arguments.get(1)
    if callee.name == "builtins.globals":
        return _members(m, Module(ModuleRef(m.frame.path, None)))
    if first is None:
        return None
    if callee.name in (*_IMPORTS_MODULE, *_IMPORTS_MEMBER):
        return _imported(m, first, callee.name in _IMPORTS_MEMBER)
    if callee.name in _RUNS_TEXT:
        return LOST_CODE
    if callee.name in _TYPE_TESTS:
        for each in options(first):
            m.use("type", each, text_of(second) or "", site)
    match callee.name.removeprefix("builtins."):
        case "getattr" if second:
            found = (
                _getattr(m, state, each, second, arguments.get(2), site) for each in options(first)
            )
            return join(found)
        case "hasattr" if second:
            return _hasattr(m, state, first, second, site)
        case "setattr" if second and len(arguments.positional) == 3:
            for subject in options(first):
                column = text_of(second) or "*"
                assignments.set_attribute(m, state, subject, column, arguments.positional[2], site)
            return NONE
        case "isinstance" if second:
            return _isinstance(m, state, first, second, site)
        case "issubclass" if isinstance(first, Class) and isinstance(second, Class):
            return Const(second in classes.ancestry(m, first))
        case "type":
            kinds = [classes.class_of(each) for each in options(first)]
            return join(filter(None, kinds)) if all(kinds) else None
        case "vars":
            return first if isinstance(first, Object) else _members(m, first)
        case "dir" if names := _names(m, first):
            return Seq(tuple(map(Const, names)))
        case "inspect.getmembers" if names := _names(m, first):
            own = ((Const(name), attributes.get(m, state, first, name, site)) for name in names)
            return Seq(tuple(Seq(pair) for pair in own if second is None or is_code(pair[1])))
        case "typing.get_type_hints" | "inspect.get_annotations" if isinstance(first, Func | Class):
            return hints.of(m, first)
        case "inspect.signature" if isinstance(first, Func | Class):
            return _signature(m, first)
        case "typing.get_args" if isinstance(first, Term | Union):
            return Seq(first.args if isinstance(first, Term) else first.options)
        case "dataclasses.fields" | "attrs.fields" if (
            cls := first if isinstance(first, Class) else classes.class_of(first)
        ):
            return Seq(tuple(_described(name=Const(name)) for name in classes.field_names(m, cls)))
        case "pkgutil.iter_modules" | "pkgutil.walk_packages" if isinstance(first, Seq):
            return _submodules(m, first, text_of(arguments.get(1, "prefix")) or "")
        case "inspect.isclass" if is_code(first):
            return Const(isinstance(first, Class))
        case "inspect.isfunction" | "inspect.ismethod" if is_code(first):
            return Const(isinstance(first, Func))
    return None


def _described(**fields: Value) -> Ref:
    return Ref("inspect.Parameter()", keywords=tuple(fields.items()))


def _signature(m: Machine, subject: Func | Class) -> Value | None:
    func = subject if isinstance(subject, Func) else classes.method(m, subject, "__init__")
    if func is None:
        return None
    declared = hints.of(m, func).fields
    params = func.function.params[func is not subject or func.receiver is not None :]
    each = (
        (p.name, _described(name=Const(p.name), annotation=declared.get(p.name, UNKNOWN)))
        for p in params
    )
    return _described(parameters=containers.new_dict(Record(tuple(each))))


def _submodules(m: Machine, folders: Seq, prefix: str) -> Value:
    """What lies in a package's `__path__`."""
    listed = [each.value for each in literals(folders)]
    files = (PurePosixPath(path.removesuffix("/__init__.py")) for path in m.project.sources)
    names = [Const(prefix + each.stem) for each in files if str(each.parent) in listed]
    return Seq(
        tuple(tables.named_tuple(module_finder=UNKNOWN, name=name, ispkg=FALSE) for name in names)
    )


def _names(m: Machine, subject: Value) -> list[str]:
    if isinstance(subject, Module) and subject.ref.file:
        return list(scopes.namespace_of(m, subject.ref.file).binders)
    cls = subject if isinstance(subject, Class) else getattr(subject, "cls", None)
    chain = classes.ancestry(m, cls) if cls else ()
    return sorted({name for each in chain for name in each.members.binders})


def _members(m: Machine, subject: Value) -> Value | None:
    if isinstance(subject, Class):
        return hierarchy.members(m, subject)
    if not (isinstance(subject, Module) and subject.ref.file):
        return None
    namespace = scopes.namespace_of(m, subject.ref.file)
    found = ((name, scopes.member(m, namespace, name)) for name in namespace.binders)
    return containers.new_dict(Record(tuple((name, value) for name, value in found if value)))


def _imported(m: Machine, name: Value, is_member: bool) -> Value:
    """A setting's default says nothing about what a deployment loads."""
    if isinstance(name, PerType):
        name = Const(
            m.run.scenarios.decide(
                name,
                lambda each: str(each) if locate(m, m.frame.path, str(each), is_member) else "",
            )
        )
        if not name.value:
            return NONE
    texts = [text_of(each) for each in options(name)]
    return join(
        (text and locate(m, m.frame.path, text, is_member)) or _outside(text) for text in texts
    )


def _outside(dotted: str | None) -> Value:
    return Ref(dotted) if dotted and not dotted.startswith(".") else LOST_CODE


def locate(m: Machine, importer: str, dotted: str, is_member: bool) -> Value | None:
    path, _, member = dotted.replace(":", ".").rpartition(".") if is_member else (dotted, "", "")
    module = m.project.resolve(importer, path.lstrip("."), len(path) - len(path.lstrip(".")))
    if path == m.project.dotted(importer):
        module = ModuleRef(importer, None)
    if module is None:
        return None
    return scopes.module_member(m, module, member) if member else Module(module)


def _getattr(
    m: Machine, state: State, subject: Value, key: Value, default: Value | None, site: Site
) -> Value:
    key = operators.event_type_among(key)
    if isinstance(key, Union):
        return join(_getattr(m, state, subject, each, default, site) for each in key.options)
    if isinstance(key, PerType):
        if _has(m, state, subject, "") is None:
            return LOST_CODE
        if isinstance(subject, Object) and (others := hierarchy.concrete(m, subject)):
            return join(_getattr(m, state, each, key, default, site) for each in others)
        found = m.run.scenarios.decide(
            key, lambda name: name if _has(m, state, subject, str(name)) else None
        )
        if found is None:
            state.crashed = default is None
            return default or UNKNOWN
        key = Const(str(found))
    name = text_of(key)
    if name is None:
        unknown = Unknown("getattr", sources=derived(subject, key).sources)
        return _spelled_like(m, state, subject, key, site) or unknown
    if isinstance(subject, Ref) and (
        setting := settings.from_object(m, subject, name, site, default)
    ):
        return setting
    if default and (is_none(subject) or _has(m, state, subject, name) is False):
        return default
    return attributes.get(m, state, subject, name, site, as_item=default is not None)


def _spelled_like(m: Machine, state: State, subject: Value, key: Value, site: Site) -> Value | None:
    """The members that a name such as `f"on_{kind}"` can be."""
    if not (isinstance(key, Term) and key.op == "text"):
        return None
    parts = (re.escape(text) if (text := text_of(each)) is not None else ".+" for each in key.args)
    pattern = re.sub(r"(\.\+)+", ".+", "".join(parts))
    names = [name for name in _names(m, subject) if pattern != ".+" and re.fullmatch(pattern, name)]
    return join(attributes.get(m, state, subject, each, site) for each in names) if names else None


def _has(m: Machine, state: State, subject: Value, name: str) -> bool | None:
    """Whether a module or an instance of the project has an attribute; `None` if unknown."""
    if isinstance(subject, Module) and subject.ref.file:
        return name in scopes.namespace_of(m, subject.ref.file).binders
    if isinstance(subject, Func):
        return functions.attribute(m, state, subject, name) is not None
    cls = (
        subject
        if isinstance(subject, Class)
        else subject.cls
        if isinstance(subject, Object)
        else None
    )
    if cls is None:
        return None
    if (
        state.load(subject, name)
        or hierarchy.added(m, cls, name)
        or any(name in c.members.binders for c in classes.ancestry(m, cls))
    ):
        return True
    return (
        False
        if name.startswith(("handle", "on_", "_"))
        or not name
        or (not classes.library_bases(m, cls) and not classes.declared_fields(cls))
        else None
    )


def _hasattr(m: Machine, state: State, subject: Value, key: Value, site: Site) -> Value:
    if isinstance(key, PerType):
        if _has(m, state, subject, "") is None or (
            isinstance(subject, Object) and hierarchy.concrete(m, subject)
        ):
            return UNKNOWN
        return Const(
            m.run.scenarios.decide(key, lambda name: bool(_has(m, state, subject, str(name))))
        )
    name = text_of(key) or ""
    if isinstance(subject, Payload | Result) and name in payments.DICT_METHODS:
        return _is_dict(m, subject, site)
    if name == "to_dict" and (isinstance(subject, Payload) or is_sdk_object(subject)):
        return Const(is_sdk_object(subject))
    found = _has(m, state, subject, name)
    return Const(found) if found or (found is False and isinstance(subject, Func)) else UNKNOWN


def _isinstance(m: Machine, state: State, subject: Value, kind: Value, site: Site) -> Value:
    kinds = kind.items if isinstance(kind, Seq) else options(kind)
    if (
        isinstance(subject, Object | Result)
        and (cls := classes.class_of(subject))
        and not getattr(subject, "path", ())
    ):
        if any(each in classes.ancestry(m, cls) for each in kinds):
            return TRUE
        is_exact = isinstance(subject, Object) and UNBUILT not in subject.fields
        is_nominal = all(isinstance(k, Class) and not hierarchy.is_protocol(k) for k in kinds)
        return FALSE if is_exact and is_nominal else UNKNOWN
    if isinstance(subject, Const) and all(isinstance(each, Class) for each in kinds):
        # The member of an enum is held as its value.
        return FALSE if is_none(subject) else UNKNOWN
    if of_event := stripe_objects.is_instance(m, state, subject, kinds, site):
        return of_event
    if (
        (resources := _resources(kinds))
        and isinstance(subject, Payload)
        and subject.path == SNAPSHOT
    ):
        return (
            operators.fold(
                lambda name: stripe_api.event_object(name) in resources, m.run.scenarios.event_type
            )
            or UNKNOWN
        )
    builtins = {each.last for each in kinds if isinstance(each, Ref)}
    if isinstance(subject, Caught) and not builtins.isdisjoint(ANY_EXCEPTION):
        return TRUE
    if isinstance(subject, Caught) and state.faulted and all(isinstance(k, Class) for k in kinds):
        # An outage is raised by a library, so it is of none of the project's classes.
        return FALSE
    if "StripeObject" in builtins and isinstance(subject, Payload | Result):
        typed = stripe_objects.type_of(subject, m.run.scenarios.types)
        if typed and typed.kind in ("object", "mapping") and not typed.is_link:
            return Const(not subject.plain or "dict" in builtins)
    if isinstance(subject, Const | PerType) and len(builtins) == len(kinds):
        return Const(type(subject.value if isinstance(subject, Const) else "").__name__ in builtins)
    if isinstance(subject, Object) and subject.cls is None:
        # A set is held as a list.
        fits = ("dict", "Mapping") if subject.kind == "dict" else ("list", "set", "Sequence")
        if not builtins.isdisjoint(fits) or (builtins and builtins <= _PLAIN_TYPES):
            return Const(not builtins.isdisjoint(fits))
    if builtins <= {"dict", "Mapping"} and builtins and isinstance(subject, Payload | Result):
        return _is_dict(m, subject, site)
    is_error = any(isinstance(atom, Caught) for atom in sources(subject))
    return term("isinstance", subject) if is_error or isinstance(subject, Union) else UNKNOWN


def _resources(kinds: tuple[Value, ...]) -> list[str]:
    """The objects that some classes stand for, if all are the SDK's."""
    names = (each.name.removeprefix("stripe.") for each in kinds if isinstance(each, Ref))
    found = list(filter(None, map(stripe_api.resource_object, names)))
    return found if len(found) == len(kinds) else []


def _is_dict(m: Machine, subject: Payload | Result, site: Site) -> Value:
    if is_sdk_object(subject):
        is_new = m.project.sdk(site.path).at_least(payments.OBJECTS_ARE_NOT_DICTS)
        return UNKNOWN if is_new is None else Const(not is_new)
    return TRUE if isinstance(subject, Payload) and len(subject.path) < 3 else UNKNOWN
