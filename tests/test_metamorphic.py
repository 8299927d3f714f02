"""A rewrite that keeps a program's meaning must keep its verdict."""

import ast
import builtins
import symtable
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path
from zlib import crc32

import pytest
from harness import Example, examples, run
from rewrites import alias_imports, extract_helper, sync_to_async

from benchmarks.rewrites import REWRITES
from benchmarks.rewrites.program import Original, Rewritten, apply
from benchmarks.verdicts import Kind, Report, compare

pytestmark = pytest.mark.slow

KNOWN_FAILURES = ["PAY106-Bad:together"]

# PAY001 is about a file that does not parse, which no rewrite can touch.
EXAMPLES = {str(example): example for example in examples() if example.code != "PAY001"}
RECIPES = {name: (rewrite,) for name, rewrite in REWRITES.items()} | {
    "alias-imports": (alias_imports,),
    "async": (sync_to_async,),
    "extract": (extract_helper,),
    # Many examples have no helper of their own.
    "move": (extract_helper, REWRITES["move"]),
    "layers": (extract_helper, REWRITES["layers"]),
    # In an order in which each still finds work.
    "together": (
        sync_to_async,
        *(REWRITES[name] for name in ("branches-match", "branches-invert")),
        extract_helper,
        alias_imports,
        *(REWRITES[name] for name in ("rename", "move", "comments-strip")),
    ),
}
# For the others, another seed gives little but other names.
SEEDS = {"extract": 3, "move": 2}


@cache
def variants(example: str, recipe: str) -> list[Rewritten]:
    original = Original(EXAMPLES[example].files)
    seeds = (crc32(f"{example} {seed}".encode()) for seed in range(SEEDS.get(recipe, 1)))
    return [each for seed in seeds if (each := apply(RECIPES[recipe], original, seed)).places]


def listing(files: dict[str, str]) -> str:
    return "\n".join(f"# file: {path}\n{text}" for path, text in files.items())


def report(root: Path, files: dict[str, str]) -> Report:
    analysis = run(root, files)
    parts = ("findings", "handlers", "errors")
    return {part: [asdict(each) for each in getattr(analysis, part)] for part in parts}


@pytest.fixture(scope="module", params=EXAMPLES)
def example(request: pytest.FixtureRequest) -> Example:
    return EXAMPLES[request.param]


@pytest.fixture(scope="module")
def before(example: Example, tmp_path_factory: pytest.TempPathFactory) -> Report:
    return report(tmp_path_factory.mktemp("original"), example.files)


@pytest.mark.parametrize("recipe", RECIPES)
def test_verdict_is_unchanged(example, before, recipe, tmp_path, request):
    if f"{example}:{recipe}" in KNOWN_FAILURES:
        request.applymarker(pytest.mark.xfail(strict=True, raises=AssertionError))
    audit = REWRITES["rename"] in RECIPES[recipe]
    for number, rewritten in enumerate(variants(str(example), recipe)):
        files = rewritten.files()
        changes = compare(before, report(tmp_path / str(number), files), rewritten, audit=audit)
        assert not [change for change in changes if change.kind is not Kind.MOVED], listing(files)


@pytest.mark.parametrize("recipe", RECIPES)
def test_rewrite_makes_sound_changes_to_most_examples(recipe: str) -> None:
    rewritten = [variants(example, recipe) for example in EXAMPLES]
    # Only the Bad half of the examples has comments.
    assert sum(map(bool, rewritten)) > len(EXAMPLES) * (0.4 if recipe == "comments-strip" else 0.6)
    for programs in rewritten:
        for files in (each.files() for each in programs):
            assert not list(undefined_names(files)), listing(files)


def undefined_names(files: dict[str, str]) -> Iterator[str]:
    """Compile each module, and yield the globals and project imports that nothing defines."""
    sources = {path: text for path, text in files.items() if path.endswith(".py")}
    tables = {path: symtable.symtable(text, path, "exec") for path, text in sources.items()}
    defined = {
        path: {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
        for path, table in tables.items()
    }
    for path, text in sources.items():
        compile(text, path, "exec")
        known = {*defined[path], *dir(builtins)}
        scopes = [tables[path]]
        for scope in scopes:
            scopes.extend(scope.get_children())
            used = {s.get_name() for s in scope.get_symbols() if s.is_global()}
            # Newer Pythons add dunder names of their own for annotations.
            yield from (name for name in used - known if not name.startswith("__"))
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ImportFrom) and node.module:
                exported = defined.get(node.module.replace(".", "/") + ".py")
                if exported is not None:
                    yield from {alias.name for alias in node.names} - exported
