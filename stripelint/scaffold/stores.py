"""The lines of a test that reset and observe the stores on a finding's trace."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Effect, Step
from stripelint.graph.values import (
    ClientInput,
    Const,
    Fresh,
    Result,
    Unknown,
    Value,
    options,
    sources,
)
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stripe import stripe_api
from stripelint.project import Project
from stripelint.report.masking import Masker
from stripelint.scaffold import code, names, session

WATCHED = frozenset(
    """beanie cache django dynamodb firestore mongodb mongoengine peewee redis sql sqlalchemy
    sqlalchemy-core supabase supabase-http tortoise""".split()
)
"""Those whose drivers the kit holds and fails with no hook."""


SQL = ("peewee", "sql", "sqlalchemy", "sqlalchemy-core", "tortoise")
_WITH_MODELS = ("django", "sqlalchemy", "sqlalchemy-core")
_ENGINE = re.compile(
    rb"^(\w+)(?: *:[^=\n]+)? *= *(?:\w+\.)*(create_engine|create_async_engine|SQLAlchemy)\(",
    re.MULTILINE,
)


class Stores(NamedTuple):
    before: list[str]
    managers: list[str]
    """What the check runs inside."""
    arguments: list[str]
    """Those of the harness."""
    has_engine: bool = False
    """Whether `before` sets `engine`."""


def stores(
    project: Project,
    flows: list[Flow],
    exposed: list[Step],
    skipped: set[Step],
    masker: Masker,
    *,
    is_django: bool,
    is_sql: bool,
) -> Stores:
    done = [step for flow in flows for step in flow.work if step not in skipped]
    writes = [step for step in done if isinstance(step, Effect) and work.is_write(step)]
    outside = [step for step in exposed if _is_outside(step)]
    if not (outside or is_sql):
        outside = [step for step in done if _is_outside(step)]
    before, managers, sent = _stand_in(project, outside[0], masker) if outside else ([], [], "")
    if outside and not sent:
        how = f"what is left when the code {work.describe(outside[0])}"
        lines = [
            *code.gap(f"a function that puts the stores back, and undoes {how}.", masker, "reset"),
            *code.gap(f"a function that returns, as plain values, {how}.", masker, "observe"),
        ]
        return Stores(lines, [], ["reset=reset", "observe=observe"])
    if not is_sql:
        reset, observe = ("sent.reset_mock", "lambda: sent.call_count") if sent else ("dict",) * 2
        return Stores(before, managers, [f"reset={reset}", f"observe={observe}"])
    writes = [each for each in writes if not _is_outside(each)]
    named = [_table(project, write) for write in writes]
    # Where one table is not known, all are observed.
    known = [each for each in named if each] if all(named) else []
    imported: dict[str, dict[str, None]] = {}
    for module, name in known:
        imported.setdefault(module, {})[name] = None
    before += [f"from {m} import {', '.join(sorted(each))}" for m, each in imported.items() if m]
    arguments = [*dict.fromkeys(name for _, name in known)]
    if not is_django:
        before += _engine(project, flows[0], masker)
        arguments.append("engine=engine")
    if left_out := sorted(set(_unsteady(writes))):
        arguments.append(f"leave_out={code.value([*map(masker.mask, left_out)])}")
    arguments += [f"sent={sent}"] * bool(sent)
    managers.append(f"Tables({', '.join(arguments)}) as tables")
    return Stores(before, managers, ["tables=tables"], has_engine=not is_django)


def _is_outside(step: Step) -> bool:
    """Whether it leaves its mark neither in an SQL database nor at Stripe."""
    if work.mail_site(step):
        return True
    if not isinstance(step, Effect) or step.store in (*SQL, "django"):
        return False
    return work.is_write(step) or step.kind in (Kind.HTTP, Kind.WORK)


def _stand_in(project: Project, step: Step, masker: Masker) -> tuple[list[str], list[str], str]:
    """For a message or a request: the imports, the patches, and what then collects those sent."""
    site = work.mail_site(step)
    if site and b"django.core.mail" in project.bare(step.site.path):
        return ["from django.core import mail"], [], "mail.outbox"
    is_stored = not site and isinstance(step, Effect) and step.kind not in (Kind.HTTP, Kind.WORK)
    if is_stored or not (target := names.callee(project, site or step.site)):
        return [], [], ""
    return [], [f"patch({code.literal(masker.mask(target))}) as sent"], "sent"


def _table(project: Project, write: Effect) -> tuple[str, str] | None:
    """The module to import it from, if any, and its name in the test."""
    if (model := write.resource.model) and write.store in _WITH_MODELS:
        module = project.dotted(model.members.path)
        can_import = code.is_importable(f"{module}.{model.name}")
        is_top_level = model.definition.qualname == model.name
        return (module, model.name) if can_import and is_top_level else None
    # An ORM's table is known only by what the code calls it.
    is_named = write.store == "sql" and write.resource.name.isidentifier()
    return ("", code.literal(write.resource.name)) if is_named else None


def _engine(project: Project, flow: Flow, masker: Masker) -> list[str]:
    found = [
        (project.dotted(path), match[1].decode(), match[2])
        for path in project.matching(_ENGINE)
        if path in flow.files and (match := _ENGINE.search(project.bare(path)))
    ]
    if len(found) != 1 or not code.is_importable(".".join(found[0][:2])):
        return code.gap("the test database's SQLAlchemy engine, or its URL.", masker, "engine")
    module, name, maker = found[0]
    if maker != b"SQLAlchemy":
        return [f"from {module} import {name}{'' if name == 'engine' else ' as engine'}"]
    return [
        f"from {module} import {name}",
        "with app.app_context():",
        f"    engine = {name}.engine",
    ]


def _unsteady(writes: list[Effect]) -> Iterator[str]:
    """The columns that hold a random value, or say which event wrote last."""
    for write in writes:
        for column, value in (write.values | write.updates).items():
            is_envelope = provenance.has_event_id(value) or provenance.holds_event(value)
            if is_envelope or _is_random(value):
                yield column


def _is_random(value: Value) -> bool:
    """A time is left in, since the kit rounds it, and a period that grows twice must show."""
    calls = (atom.call for atom in sources(value) if isinstance(atom, Fresh))
    return any(not re.search(r"time|date|now", call) for call in calls) or any(
        isinstance(atom, Result) and provenance.varies(atom) for atom in sources(value)
    )


def wanted_rows(flows: list[Flow], skipped: set[Step], mode: str, *, is_early: bool) -> list[str]:
    """What the code looks for, as in `Order with checkout_id = cs_story0001`.

    `is_early` says that the defect needs an event to come before the one that stores its key.
    """
    found: dict[str, dict[str, str]] = {}
    effects = [effect for flow in flows for effect in flow.of(Effect) if effect not in skipped]
    inserted = {each.resource.key for each in effects if each.kind is Kind.INSERT}
    for flow in flows:
        others = (effect for each in flows if each is not flow for effect in each.of(Effect))
        stored = {(each.resource.key, column) for each in others for column in each.values}
        for effect in (each for each in flow.of(Effect) if each not in skipped):
            if effect.where and effect.resource.label and effect.resource.key not in inserted:
                columns = found.setdefault(effect.resource.label, {})
                for column, _, value in (each for each in effect.where if each.op == "=="):
                    is_late = is_early and (effect.resource.key, column) in stored
                    if not is_late and (shown := _in_the_story(value, flow, mode)):
                        columns.setdefault(column, shown)
    return [
        " with ".join(filter(None, (name, ", ".join(f"{c} = {v}" for c, v in columns.items()))))
        for name, columns in found.items()
    ]


def _in_the_story(value: Value, flow: Flow, mode: str) -> str:
    if isinstance(first := options(value)[0], Const):
        return str(first.value or "")
    for atom in sources(value):
        if isinstance(atom, ClientInput) or (isinstance(atom, Unknown) and atom.is_parameter):
            return str(session.example(atom.name))
    for path in session.stripe_paths([value]):
        if "metadata" in path or "client_reference_id" in path:
            return "1"
        if path[-1:] in (("email",), ("customer_email",)):
            return session.EMAIL
        if path[-2:] == ("price", "id"):
            return f"price_{mode}"
        if len(path) > 2:
            kind = stripe_api.event_object(flow.event) if path[2:] == ("id",) else path[-1]
            return session.IDS.get(kind or "", "")
    return ""
