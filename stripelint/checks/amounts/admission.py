"""The names in the tests that stand before a view, which a run may not enter."""

from collections.abc import Iterable, Iterator

from stripelint.interpreter.program import Definition, Program, nodes, spellings
from stripelint.syntax import ir

_TESTS = ("test_func", "has_object_permission")


def required_by(view: Definition) -> Iterator[str]:
    """Those of its decorators, its dependencies, its mixins and its permission classes.

    One of several, as in `require_role("buyer", "admin")`, is not required.
    """
    function, owners = view.function, [each for each in view.within if isinstance(each, ir.Class)]
    code: list[object] = [function.decorators, [(e.default, e.annotation) for e in function.params]]
    for cls in owners:
        code += (cls.bases, cls.decorators)
        code += (unit.code for unit in cls.body if "permission_classes" in unit.binds)
    choices = {name for node in nodes(code) for name in _choices(node)}
    yield from (name for name in spellings(code) if name not in choices)


def _choices(node: ir.Node) -> list[str]:
    if isinstance(node, ir.BinOp) and node.op == "|":
        return list(spellings(node))
    listed = (
        node.args if isinstance(node, ir.Call) else node.items if isinstance(node, ir.Seq) else []
    )
    # The names in a list of permissions all have to hold, but texts and members are roles.
    roles = [each for each in listed if isinstance(each, ir.Const | ir.Attr)]
    return list(spellings(roles)) if len(roles) > 1 else []


def _permissions(cls: ir.Class) -> list[str]:
    return [word for unit in cls.body if "permission_classes" in unit.binds for word in unit.words]


def of_function(program: Program, definition: Definition) -> Iterator[str]:
    for decorator in definition.function.decorators:
        if "user_passes_test" in (names := list(spellings(decorator))):
            yield from names
            yield from _words(each for each in _named(program, names) if not each.within)
    for cls in definition.within[-1:]:
        if isinstance(cls, ir.Class):
            yield from of_class(program, definition.path, cls)


def of_class(program: Program, path: str, cls: ir.Class) -> Iterator[str]:
    """Its own test, a mixin's, or that of a permission class."""
    own = (each for each in program.definitions(path) if each.within[-1:] == (cls,))
    others = _named(program, [*spellings(cls.bases), *_permissions(cls)])
    yield from _words(each for each in (*own, *others) if each.function.name in _TESTS)


def _named(program: Program, names: list[str]) -> Iterator[Definition]:
    """The project's functions of these names, and the methods of its classes of these names."""
    for name in filter(str.isidentifier, dict.fromkeys(names)):
        for path in program.project.defining(name):
            for each in program.definitions(path):
                if (each.within[-1] if each.within else each.function).name == name:
                    yield each


def _words(tests: Iterable[Definition]) -> Iterator[str]:
    return (word for each in tests for word in each.function.words)
