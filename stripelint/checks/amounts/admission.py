"""The names in the tests that Django and DRF put before a view, which a run does not enter."""

from collections.abc import Iterable, Iterator

from stripelint.interpreter.program import Definition, Program, spellings
from stripelint.syntax import ir

_TESTS = ("test_func", "has_object_permission")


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
    listed = (
        word for unit in cls.body if "permission_classes" in unit.binds for word in unit.words
    )
    own = (each for each in program.definitions(path) if each.within[-1:] == (cls,))
    others = _named(program, [*spellings(cls.bases), *listed])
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
