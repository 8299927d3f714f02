"""The lines of a test that set `app` and `path`."""

from collections.abc import Iterator

from stripelint.project import Project
from stripelint.report.masking import Masker
from stripelint.scaffold import code
from stripelint.scaffold.subjects import Subject

TRANSACTIONS = """\
# A race needs two connections, so the data must really be committed.
pytestmark = pytest.mark.django_db(transaction=True)"""


def application(project: Project, subject: Subject, masker: Masker) -> Iterator[str]:
    site, is_lambda = subject.entry.site, subject.is_lambda
    handler = f"{site.function} in {site.path}"
    app = subject.route.app if subject.route else None
    path, name = (site.path, site.function) if is_lambda else app or ("", "")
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
