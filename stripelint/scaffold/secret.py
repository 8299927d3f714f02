"""The lines of a test that give the application its signing secret."""

import ast
from collections.abc import Iterator

from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Verify
from stripelint.graph.values import Setting, Site, sources
from stripelint.project import Project
from stripelint.report.masking import Masker
from stripelint.scaffold import code, names

_ENVIRONMENT = ("os.environ", "os.environ.get", "os.getenv", "environ", "environ.get", "getenv")


def before_import(flows: list[Flow]) -> Iterator[str]:
    """An application may refuse to start without the variable."""
    if not any(_checks(flows)):
        yield 'monkeypatch.setenv("STRIPE_WEBHOOK_SECRET", SECRET)  # For the check to come.'
    atoms = (atom for step in _checks(flows) for atom in sources(step.secret))
    found = {atom.name for atom in atoms if isinstance(atom, Setting) and atom.name.isupper()}
    yield from (f"monkeypatch.setenv({code.literal(name)}, SECRET)" for name in sorted(found))


def after_import(project: Project, flows: list[Flow], masker: Masker) -> list[str]:
    """Sets the very thing that the check reads, which may have been loaded long before."""
    check = next(_checks(flows), None)
    if check is None:
        return []
    module = project.dotted(check.site.path)
    read, local = _argument(project, check.site)
    owner, name = _place(read)
    root = next((n.id for n in ast.walk(owner) if isinstance(n, ast.Name)), "") if owner else name
    holder = ast.unparse(owner) if owner else ""
    if holder in _ENVIRONMENT:
        line = f"monkeypatch.setenv({code.literal(name)}, SECRET)"
        return [line] * (line not in before_import(flows))
    if holder.removesuffix(".get").endswith("app.config"):
        return [f"monkeypatch.setitem(app.config, {code.literal(name)}, SECRET)"]
    is_reachable = code.is_importable(f"{module}.{holder.replace('()', '') or name}")
    if name and is_reachable and root not in local and not isinstance(read, ast.Subscript):
        if "(" in holder or names.is_shadowed(project, check.site.path):
            target = ".".join(filter(None, (f'import_module("{module}")', holder)))
            arguments = [target, code.literal(masker.mask(name))]
        else:
            arguments = [code.literal(masker.mask(".".join(filter(None, (module, holder, name)))))]
        is_optional = isinstance(read, ast.Call | ast.BoolOp)
        return code.call(
            "monkeypatch.setattr(", [*arguments, "SECRET", *["raising=False"] * is_optional]
        )
    if any(before_import(flows)):
        return []
    return code.gap(f"make SECRET the secret at {check.site.path}:{check.site.line}.", masker)


def _checks(flows: list[Flow]) -> Iterator[Verify]:
    return (step for flow in flows for step in flow.of(Verify) if step.secret)


def _argument(project: Project, site: Site) -> tuple[ast.expr | None, set[str]]:
    """What is given as the secret at a place, and the local names of the function there."""
    found = names.around(project, site)
    assignments = (node for node in found.inside if isinstance(node, ast.Assign))
    assigned = {ast.unparse(node.targets[0]): node.value for node in assignments}
    for call in found.calls:
        for given in [*call.args[2:3], *(k.value for k in call.keywords if k.arg == "secret")]:
            return assigned.get(ast.unparse(given), given), found.local
    return None, found.local


def _place(read: ast.expr | None) -> tuple[ast.expr | None, str]:
    """What holds a value, and under which name."""
    match read:
        case ast.Name(name):
            return None, name
        case ast.Attribute(owner, name):
            return owner, name
        case ast.BoolOp(values=[first, *_]) | ast.Call(func=ast.Attribute(first, "strip")):
            return _place(first)
        case ast.Call(func=ast.Name("getattr"), args=[owner, ast.Constant(str(name)), *_]):
            return owner, name
        case ast.Subscript(owner, ast.Constant(str(name))):
            return owner, name
        case ast.Call(func=owner, args=[ast.Constant(str(name)), *_]):
            is_known = ast.unparse(owner) in _ENVIRONMENT or "config.get" in ast.unparse(owner)
            return (owner, name) if is_known else (None, "")
    return None, ""
