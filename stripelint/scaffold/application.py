"""The lines of a test that set `app` and `path`."""

import ast
from collections.abc import Iterator

from stripelint.graph.values import Site
from stripelint.project import Project
from stripelint.report.masking import Masker
from stripelint.scaffold import code, names
from stripelint.scaffold.subjects import Subject

TRANSACTIONS = "pytestmark = pytest.mark.django_db(transaction=True)  # A race needs real commits."


def application(project: Project, subject: Subject, masker: Masker) -> Iterator[str]:
    site, is_lambda = subject.entry.site, subject.is_lambda
    handler = f"{site.function} in {site.path}"
    path, name = (site.path, site.function) if is_lambda else _holder(project, subject.app)
    module, imported = project.dotted(path), name.removesuffix("()")
    if subject.is_django:
        yield "app = Client()"
    elif path and "." not in imported and code.is_importable(f"{module}.{imported}"):
        yield from _import(module, imported, is_lambda=is_lambda, is_factory=name != imported)
    elif is_lambda:
        what = f"a function of (body, headers) that calls {handler} and returns the status."
        yield from code.gap(what, masker, "app")
    else:
        yield from code.gap(f"the ASGI or WSGI application that serves {handler}.", masker, "app")
    if subject.url:
        yield f"path = {code.literal(masker.mask(subject.url))}"
    elif not is_lambda:
        yield from code.gap(f"the path at which {handler} is reached.", masker, "path")


def _holder(project: Project, made: Site | None) -> tuple[str, str]:
    """The file and the name of an application. That of a factory ends in `()`."""
    if made is None:
        return "", ""
    for node in names.statements(project, made):
        match node:
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                return made.path, name
            case ast.FunctionDef(name=name, args=given) if len(given.args) == len(given.defaults):
                return made.path, f"{name}()"
    return "", ""


def _import(module: str, name: str, *, is_lambda: bool, is_factory: bool) -> Iterator[str]:
    """Inside the function, so that the test's environment is set first and no names clash."""
    alias = "handler" if is_lambda else "create_app" if is_factory else "app"
    yield f"from {module} import {name}" + ("" if name == alias else f" as {alias}")
    yield ""
    if is_factory:
        yield "app = create_app()"
    elif is_lambda:
        yield "def app(body, headers):"
        yield "    names = headers | {name.lower(): value for name, value in headers.items()}"
        yield '    return handler({"body": body.decode(), "headers": names}, None)["statusCode"]'
        yield ""
