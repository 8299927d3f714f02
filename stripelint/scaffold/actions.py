"""The lines of a test that call a task or a route, as its `action`."""

from collections.abc import Iterable, Iterator

from stripelint.delivery.flows import Flow
from stripelint.graph.entries import Role
from stripelint.graph.steps import StripeCall
from stripelint.graph.values import ClientInput, Payload, sources_of
from stripelint.libraries.web.frameworks import flask
from stripelint.project import Project
from stripelint.report.masking import Masker
from stripelint.scaffold import code, session
from stripelint.scaffold.subjects import Subject

_READS_OF_PAYMENTS = ("/v1/charges/", "/v1/checkout/sessions/", "/v1/payment_intents/")


def needs_payment(flow: Flow) -> bool:
    """Whether it works on a payment that has been made, as a refund does."""
    paths = (call.method.path for call in flow.of(StripeCall))
    return any(p == "/v1/refunds" or p.startswith(_READS_OF_PAYMENTS) for p in paths)


def action(
    project: Project, subject: Subject, flow: Flow, wanted: dict[str, str], masker: Masker
) -> list[str]:
    """For a route, it comes after the lines that set `app` and `path`."""
    if flow.entry.role is Role.ROUTE:
        return defined(_request(subject, flow, wanted, masker))
    return defined(_call(project, flow, masker))


def defined(body: Iterable[str]) -> list[str]:
    return ["", "def action():", *code.indented(list(body)), ""]


def _call(project: Project, flow: Flow, masker: Masker) -> Iterator[str]:
    site, definition = flow.entry.site, flow.entry.definition
    module = project.dotted(site.path)
    if (
        definition is None
        or definition.within
        or not code.is_importable(f"{module}.{site.function}")
    ):
        yield from code.gap(f"call {site.function or 'the code'} in {site.path}.", masker)
        return
    yield f"from {module} import {site.function}"
    yield ""
    # A bound task is given itself.
    needed = [
        each.name
        for each in definition.function.params
        if each.kind in ("positional", "keyword") and not each.default and each.name != "self"
    ]
    arguments = []
    for name in needed:
        if name.isascii() and (name.endswith(("_id", "_pk")) or name in ("id", "pk")):
            arguments.append(f"{name}={code.value(session.example(name))}")
        elif name.isascii():
            yield from code.gap(f"the {name} to call it with.", masker, name)
            arguments.append(f"{name}={name}")
    yield from code.call(f"return {site.function}(", arguments)


def _request(subject: Subject, flow: Flow, wanted: dict[str, str], masker: Masker) -> Iterator[str]:
    def given(names: Iterable[str]) -> dict[str, object]:
        return {name: wanted.get(name, session.example(name)) for name in names if name}

    atoms, definition = sources_of(session.values_of(flow)), flow.entry.definition
    query = given(atom.name for atom in atoms if isinstance(atom, ClientInput))
    body = given(atom.path[0] for atom in atoms if isinstance(atom, Payload) and atom.path)
    said = [*definition.function.words, *definition.function.strings] if definition else []
    is_post = body or not {"post", "POST", "require_POST"}.isdisjoint(said)
    is_flask = flow.entry.runs_on(flask.FRAMEWORK)
    if subject.is_django:
        yield "client = Client()"
    elif is_flask:
        yield "client = app.test_client()"
    else:
        yield from ("from starlette.testclient import TestClient", "", "client = TestClient(app)")
    if flow.entry.login:
        yield from code.gap("log the client in.", masker)
    arguments = ["path"]
    if body:
        arguments.append(
            f"{'data' if subject.is_django else 'json'}={masker.mask(code.value(body))}"
        )
        arguments += ['content_type="application/json"'] * subject.is_django
    elif query:
        is_form = subject.is_django or (is_flask and is_post)
        name = "data" if is_form else "query_string" if is_flask else "params"
        arguments.append(f"{name}={masker.mask(code.value(query))}")
    yield from code.call(f"return client.{'post' if is_post else 'get'}(", arguments)
