"""The lines of a test that give the application its signing secret."""

import ast
from collections.abc import Iterator

from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Verify
from stripelint.graph.values import Setting, sources
from stripelint.project import Project
from stripelint.report.masking import Masker
from stripelint.scaffold import code

_ENVIRONMENT = ("os.environ", "os.environ.get", "os.getenv", "environ", "environ.get", "getenv")


def before_import(flows: list[Flow]) -> Iterator[str]:
    """An application may refuse to start without the variable."""
    if not any(_checks(flows)):
        yield "# The signature check, once there is one, must use this secret."
        yield 'monkeypatch.setenv("STRIPE_WEBHOOK_SECRET", SECRET)'
    atoms = (atom for step in _checks(flows) for atom in sources(step.secret))
    names = {atom.name for atom in atoms if isinstance(atom, Setting) and atom.name.isupper()}
    yield from (f"monkeypatch.setenv({code.literal(name)}, SECRET)" for name in sorted(names))


def after_import(project: Project, flows: list[Flow], masker: Masker) -> list[str]:
    """Sets the very thing that the check reads, which may have been loaded long before."""
    check = next(_checks(flows), None)
    if check is None:
        return []
    module = project.dotted(check.site.path)
    read, local = _argument(project.text(check.site.path), check.site.line)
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
        target = ".".join(filter(None, (f'import_module("{module}")', holder)))
        arguments = [target, code.literal(masker.mask(name)), "SECRET", "raising=False"]
        return code.call("monkeypatch.setattr(", arguments)
    if any(before_import(flows)):
        return []
    return code.gap(f"make SECRET the secret at {check.site.path}:{check.site.line}.", masker)


def _checks(flows: list[Flow]) -> Iterator[Verify]:
    return (step for flow in flows for step in flow.of(Verify) if step.secret)


def _argument(text: str, line: int) -> tuple[ast.expr | None, set[str]]:
    """What is given as the secret on a line, and the local names of the function there."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, RecursionError):
        # The analysis reads newer syntax than this Python does.
        return None, set()
    around = [n for n in ast.walk(tree) if getattr(n, "lineno", 0) <= line <= _last_line(n)]
    functions = [n for n in around if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
    inside = [node for function in functions for node in ast.walk(function)]
    local = {node.arg for node in inside if isinstance(node, ast.arg)}
    local |= {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    local |= {node.asname or node.name for node in inside if isinstance(node, ast.alias)}
    assigned = {ast.unparse(n.targets[0]): n.value for n in inside if isinstance(n, ast.Assign)}
    for call in (node for node in around if isinstance(node, ast.Call)):
        for given in [*call.args[2:3], *(k.value for k in call.keywords if k.arg == "secret")]:
            return assigned.get(ast.unparse(given), given), local
    return None, local


def _last_line(node: ast.AST) -> int:
    return getattr(node, "end_lineno", None) or 0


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
