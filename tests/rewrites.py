"""Rewrites that keep the meaning of small programs such as the catalogue's examples.

Those that are sound on any project are in `benchmarks/rewrites`.
"""

import ast
from collections import Counter
from collections.abc import Iterator

from benchmarks.rewrites.nodes import Function, find, own_names, statement
from benchmarks.rewrites.program import Program

_ROUTE_DECORATORS = {"get", "post", "put", "patch", "delete", "route"}


def alias_imports(program: Program) -> None:
    """Import everything under another name."""
    for source in program.sources():
        module = source.tree
        shadowed = _stores(module) | {arg.arg for arg in find(module, ast.arg)}
        new: dict[str, str] = {}
        for alias in find(module, ast.alias):
            name = alias.asname or alias.name
            if name.isidentifier() and name not in shadowed:
                alias.asname = new.setdefault(name, program.fresh())
        for node in find(module, ast.Name):
            node.id = new.get(node.id, node.id)
        program.changed(source, len(new))


def extract_helper(program: Program) -> None:
    """Turn one statement, simple or compound, into a call of a new function."""
    candidates = [
        (source, function, block, node)
        for source in program.sources()
        for function in _functions(source.tree)
        for block in _blocks(function)
        for node in block
        if _can_extract(node, function)
    ]
    if not candidates:
        return
    source, function, block, node = program.random.choice(candidates)
    inputs = _loads(node) & own_names(function)
    outputs = _stores(node)
    if not isinstance(node, ast.Assign):
        inputs, outputs = inputs - outputs, set()

    call = f"{program.fresh()}({', '.join(sorted(inputs))})"
    results = ", ".join(sorted(outputs))
    helper = statement(f"def {call}: return {results}")
    assert isinstance(helper, ast.FunctionDef)
    helper.body = [node, *helper.body] if outputs else [node]
    block[block.index(node)] = caller = statement(f"{results} = {call}" if outputs else call)
    source.tree.body.insert(source.tree.body.index(function), helper)
    program.stands_for(caller, node)
    program.changed(source)


def sync_to_async(program: Program) -> None:
    """Make routes and their helpers coroutines, and await the SDK's `_async` methods in them."""
    modules = [source.tree for source in program.sources()]
    is_django = any(_imports(module, "django") for module in modules)
    names = _can_be_async(modules)
    for source in program.sources():
        body = source.tree.body
        for function in _functions(source.tree):
            # Django's ORM refuses to run in a coroutine, so the view hands its body to a thread.
            if is_django and [arg.arg for arg in function.args.args] == ["request"]:
                coroutine = _delegate_to_thread(source.tree, function, program.fresh())
            elif not is_django and (
                function.name in names or isinstance(function, ast.AsyncFunctionDef)
            ):
                coroutine = ast.AsyncFunctionDef(**dict(ast.iter_fields(function)))
                body[body.index(function)] = _Awaiter(names).visit(
                    ast.copy_location(coroutine, function)
                )
            else:
                continue
            program.stands_for(coroutine, function)
            program.changed(source)


def _can_extract(node: ast.stmt, function: Function) -> bool:
    tied = ast.Return | ast.Break | ast.Continue | ast.Await | ast.Yield | ast.YieldFrom
    if any(isinstance(n, tied | ast.AsyncWith | ast.AsyncFor) for n in ast.walk(node)):
        return False
    if isinstance(node, ast.Assign | ast.Expr):
        # Only a statement that does something is worth a helper: a call, or a write to a field.
        return bool(find(node, ast.Call)) or not _stores(node)
    if isinstance(node, ast.If | ast.With | ast.For | ast.Try | ast.Match):
        # It may leave a name unbound, so none of its names may be needed outside it.
        outside = Counter(n.id for n in find(function, ast.Name))
        outside -= Counter(n.id for n in find(node, ast.Name))
        parameters = {arg.arg for arg in find(function.args, ast.arg)}
        return not _stores(node) & {*outside, *parameters}
    return False


def _can_be_async(modules: list[ast.Module]) -> set[str]:
    """Routes, and plain functions whose every use is a call that could be awaited."""
    functions = [function for module in modules for function in _functions(module)]
    uses = Counter(node.id for module in modules for node in find(module, ast.Name))
    uses.update(node.attr for module in modules for node in find(module, ast.Attribute))
    names = {
        function.name
        for function in functions
        if isinstance(function, ast.FunctionDef)
        and (_is_route(function) or not function.decorator_list)
    }
    while True:
        awaitable = Counter(
            call.func.id
            for function in functions
            if function.name in names or isinstance(function, ast.AsyncFunctionDef)
            for call in find(function, ast.Call)
            if isinstance(call.func, ast.Name)
        )
        if not (stuck := {name for name in names if uses[name] != awaitable[name]}):
            return names
        names -= stuck


class _Awaiter(ast.NodeTransformer):
    def __init__(self, coroutines: set[str]) -> None:
        self.coroutines = coroutines

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node.func:
            case ast.Name(name) if name in self.coroutines:
                return ast.Await(node)
            case ast.Attribute(owner, "create" | "retrieve") if ast.unparse(owner).startswith(
                ("stripe.", "client.v1.")
            ):
                node.func.attr += "_async"
                return ast.Await(node)
        return node


def _delegate_to_thread(module: ast.Module, view: Function, name: str) -> ast.stmt:
    coroutine = statement(
        f"async def {view.name}(request): return await sync_to_async({name})(request)"
    )
    assert isinstance(coroutine, ast.AsyncFunctionDef)
    coroutine.decorator_list, view.decorator_list = view.decorator_list, []
    view.name = name
    module.body.insert(module.body.index(view) + 1, coroutine)
    module.body.insert(0, statement("from asgiref.sync import sync_to_async"))
    return coroutine


def _functions(module: ast.Module) -> list[Function]:
    return [node for node in module.body if isinstance(node, Function)]


def _blocks(root: ast.AST) -> Iterator[list[ast.stmt]]:
    for node in ast.walk(root):
        for _, value in ast.iter_fields(node):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                yield value


def _is_route(function: Function) -> bool:
    return any(
        isinstance(decorator, ast.Call)
        and isinstance(decorator.func, ast.Attribute)
        and decorator.func.attr in _ROUTE_DECORATORS
        for decorator in function.decorator_list
    )


def _imports(module: ast.Module, package: str) -> bool:
    return any((n.module or "").split(".")[0] == package for n in find(module, ast.ImportFrom))


def _loads(root: ast.AST) -> set[str]:
    return {node.id for node in find(root, ast.Name) if isinstance(node.ctx, ast.Load)}


def _stores(root: ast.AST) -> set[str]:
    """The names that are assigned, less those that live only inside a comprehension."""
    inner = {n for loop in find(root, ast.comprehension) for n in find(loop.target, ast.Name)}
    assigned = [n for n in find(root, ast.Name) if isinstance(n.ctx, ast.Store)]
    caught = {handler.name for handler in find(root, ast.ExceptHandler) if handler.name}
    return caught | {node.id for node in assigned if node not in inner}
