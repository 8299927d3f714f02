"""Other names for the project's functions, classes, models, columns, parameters and locals.

There are no types to go by, so a word is renamed in the whole project or not at all. It stays
wherever a library, a framework, a template or a computed look-up might know it.
"""

import ast
import builtins
import keyword
import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from pathlib import Path

import stripelint
from benchmarks.rewrites import nodes
from benchmarks.rewrites.neighbours import columns
from benchmarks.rewrites.program import Program
from benchmarks.rewrites.source import Source

MAX_FILES = 40
"""A word that more files hold is left alone, since each of them would have to be parsed again."""

_MISLEADING = """audit_log event_ticket processed_event cache_entry history debug_trace metric
    already_seen verified lock dummy factura pedido zahlung konto""".split()
# What frameworks call, fill or offer by name.
_RESERVED = {
    *dir(builtins),
    *keyword.softkwlist,
    *(name for kind in (dict, list, set, str, bytes) for name in dir(kind)),
    *"""self cls request app application main handler lambda_handler create_app pk objects query
    session user username password email first_name last_name is_active is_staff is_superuser
    is_authenticated last_login date_joined text content body headers json path method args form
    status_code message date time year month day get_or_create update_or_create is_valid get_json
    get_data find_one update_one insert_one get_item put_item update_item send_message
    construct_event Meta Config Command Migration""".split(),
}
_REFLECTIVE = {"globals", "locals", "vars", "eval", "exec", "__dict__", "__subclasses__"}
_PLAIN_DECORATORS = set(
    """get post put patch delete route api_view csrf_exempt require_POST login_required receiver
    atomic staticmethod classmethod dataclass""".split()
)
# Two underscores part the words of a lookup, such as `order__total__gt`.
_WORD = re.compile(r"\b__\w+|(?:\b_)?[^\W_]+(?:_[^\W_]+)*(?:_\b)?")
_SQL = re.compile(r"\s*(SELECT|INSERT|UPDATE|DELETE|CREATE|ALTER)\s")
# The calls and settings in which a string is the name of a model or of a column.
_NAMING = set(
    """F Q Sum Max Min Count order_by values values_list only defer UniqueConstraint Index
    ForeignKey OneToOneField ManyToManyField relationship Mapped get_model update_fields defaults
    fields unique_together ordering list_display list_filter search_fields readonly_fields
    index_elements __all__ operations""".split()
)


class _Kind(Enum):
    VARIABLE = auto()
    GLOBAL = auto()
    """A function or a class, at the top of a module."""
    MODEL = auto()
    METHOD = auto()
    COLUMN = auto()


def rename(program: Program) -> None:
    kinds = _candidates(program)
    holders = defaultdict(set)
    for word, files in program.words.items():
        for part in {word, *word.split("__")} & kinds.keys():
            holders[part].update(files)
    for name, paths in holders.items():
        code = [
            path for path in paths if not (kinds[name] is _Kind.COLUMN and path.endswith(".sql"))
        ]
        if len(code) > MAX_FILES or not all(p.endswith(".py") and program.source(p) for p in code):
            del kinds[name]
    involved = sorted({path for name in kinds for path in holders[name]})
    others = [program.source(path) for path in involved if path.endswith(".py")]
    sources = list(dict.fromkeys([*program.sources(), *filter(None, others)]))
    kept = {name for source in sources for name in _pinned(program, source, kinds)}
    kept.update(_derived(program, kinds))
    new = {name: _new_name(program, name) for name in sorted(kinds.keys() - kept)}

    renamed_columns = {name: new[name] for name in new if kinds[name] is _Kind.COLUMN}
    in_migrations = {name.lower(): new[name].lower() for name in new if kinds[name] is _Kind.MODEL}
    for source in sources:
        program.changed(source, _respell(source, new, renamed_columns, in_migrations))
    for path in involved:
        if path.endswith(".sql"):
            program.texts[path] = _swap(
                program.texts.get(path, program.original.files[path]), renamed_columns
            )


def _candidates(program: Program) -> dict[str, _Kind]:
    on_paths = program.on_paths()
    used = {name for function in on_paths for name in nodes.spelled(function)}
    used |= {each.arg for f in on_paths for each in nodes.find(f, ast.keyword) if each.arg}
    kinds = {name: _Kind.VARIABLE for function in on_paths for name in nodes.own_names(function)}
    for source in program.sources():
        for node in source.tree.body:
            if isinstance(node, nodes.Function):
                # What nothing mentions, and no decorator registers, is found by its name.
                if node.name in used or (node in on_paths and node.decorator_list):
                    kinds[node.name] = _Kind.GLOBAL
            elif isinstance(node, ast.ClassDef) and node.name in used:
                fields = dict(columns(node))
                is_model = fields or any("Model" in ast.unparse(base) for base in node.bases)
                kinds[node.name] = _Kind.MODEL if is_model else _Kind.GLOBAL
                kinds |= dict.fromkeys(fields.keys() & used, _Kind.COLUMN)
                methods = {each.name for each in nodes.functions(node) if "_" in each.name}
                kinds |= dict.fromkeys(methods & used, _Kind.METHOD)
    modules = {part for path in program.original.files for part in re.split(r"[/.]", path)}
    return {
        name: kind
        for name, kind in kinds.items()
        if name not in _RESERVED and name not in modules and "__" not in name
        if kind not in (_Kind.COLUMN, _Kind.METHOD) or name not in _stripes_words()
    }


@cache
def _stripes_words() -> set[str]:
    [table] = Path(stripelint.__file__).parent.rglob("stripe_api.json")
    return set(re.findall(r"\w+", table.read_text(encoding="utf-8")))


def _pinned(program: Program, source: Source, kinds: dict[str, _Kind]) -> Iterator[str]:
    """The words that this file uses in a way that a new name might break."""
    tree = source.tree
    foreign = program.imports.foreign_names(source)
    yield from foreign
    modules = {part for file in program.imports.files(source) for part in re.split(r"[/.]", file)}
    is_reflective = bool(_REFLECTIVE & nodes.spelled(tree))
    fields: set[ast.AST] = {node for _, node in columns(tree)}
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("getattr"), [_, name, *_]) if not isinstance(name, ast.Constant):
                is_reflective = True
            case ast.Attribute(owner, "__name__") if not isinstance(owner, ast.Call):
                is_reflective = True
            case ast.alias(name, asname):
                if "." in name or nodes.imported_as(node) in foreign:
                    yield from (*name.split("."), asname or name)
            case ast.Attribute(owner, name) if name in kinds:
                if kinds[name] in (_Kind.COLUMN, _Kind.METHOD):
                    if nodes.first_name(owner) in foreign | {"request"}:
                        yield name
                elif kinds[name] is _Kind.VARIABLE or nodes.last_name(owner) not in modules:
                    yield name
            case ast.Call(function, keywords=keywords):
                is_library = nodes.first_name(function) in foreign - {"Q", "models"}
                is_text = nodes.last_name(function) in ("dict", "format")
                for name in (part for each in keywords for part in (each.arg or "").split("__")):
                    if is_library or is_text or kinds.get(name) is not _Kind.COLUMN:
                        yield name
            case ast.MatchClass(kwd_attrs=names):
                yield from names
            case ast.ClassDef():
                yield from _members(node, fields, kinds)
        if isinstance(node, nodes.Definition) and any(
            nodes.last_name(each) not in _PLAIN_DECORATORS for each in node.decorator_list
        ):
            yield node.name
        if isinstance(node, nodes.Function):
            # A framework fills parameters by name: from the path, the query or a header.
            if node.decorator_list or node.args.defaults or "Annotated" in nodes.spelled(node.args):
                yield from nodes.bound(node.args)
            # A wrapper is often called what the library's method is called.
            if any(each.attr == node.name for each in nodes.find(node, ast.Attribute)):
                yield node.name
    if is_reflective:
        yield from nodes.bound(tree)
    for node, is_name in _strings(tree):
        yield from _pinned_by_text(str(node.value), kinds, is_name=is_name)


def _members(model: ast.ClassDef, fields: set[ast.AST], kinds: dict[str, _Kind]) -> Iterator[str]:
    """What a class defines, other than columns, and methods that no base class can know."""
    for node in model.body:
        is_own = node in fields or (isinstance(node, nodes.Function) and not model.bases)
        for name in nodes.own_names(ast.Module([node], [])):
            if not is_own or kinds.get(name) not in (_Kind.COLUMN, _Kind.METHOD):
                yield name


def _pinned_by_text(text: str, kinds: dict[str, _Kind], *, is_name: bool) -> Iterator[str]:
    is_prose = re.search(r"\w \w", text) and "{" not in text
    for word in _WORD.findall(text):
        if kinds.get(word) is _Kind.COLUMN:
            # What looks like prose may be a piece of SQL. A placeholder is filled from elsewhere.
            if not (is_name or _SQL.match(text)) or f":{word}" in text or f"({word})s" in text:
                yield word
        elif not is_prose and not (is_name and kinds.get(word) in (_Kind.MODEL, _Kind.GLOBAL)):
            yield word
    if re.fullmatch(r"\w+_(\{\w*\}|%s)?", text):
        # The start of a name that is computed.
        yield from (name for name in kinds if name.startswith(text[: text.rindex("_") + 1]))


def _strings(node: ast.AST, *, is_name: bool = False) -> Iterator[tuple[ast.Constant, bool]]:
    """Each string but the docstrings, and whether it stands where a model or column is named."""
    match node:
        case ast.Expr(ast.Constant()):
            return
        case ast.Constant(str(text)):
            yield node, is_name and re.fullmatch(r"-?[\w.]+", text) is not None
        case ast.Call(target) | ast.Assign([target]) | ast.Subscript(target):
            is_name = nodes.last_name(target) in _NAMING or (
                is_name and nodes.first_name(target) in ("migrations", "models")
            )
        case ast.keyword(name):
            is_name = name in _NAMING or (is_name and name in ("name", "model_name", "to"))
    values = node.values if isinstance(node, ast.Dict) else []
    for child in ast.iter_child_nodes(node):
        yield from _strings(child, is_name=is_name and child not in values)


def _derived(program: Program, kinds: dict[str, _Kind]) -> Iterator[str]:
    """The models and columns from whose names a framework makes other names that are in use."""
    elsewhere = {
        part
        for word, paths in program.words.items()
        if any("migrations/" not in path for path in paths)
        for part in word.split("__")
    }
    code = "\n".join(program.original.files.values())
    apps = {Path(path).parent.name for path in program.original.files}
    for name, kind in kinds.items():
        if kind is _Kind.COLUMN:
            if {f"get_{name}_display", f"validate_{name}", f"clean_{name}"} & elsewhere:
                yield name
        elif kind is _Kind.MODEL:
            low = name.lower()
            snake = re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()
            # An accessor or lookup from the other side of a relation, or a table named by default.
            if (
                {f"{low}_set", *(f"{app}_{low}" for app in apps)} & elsewhere
                or re.search(rf"\b{low}__|__{low}\b", code)
                or ("OneToOneField" in program.words and f".{low}" in code)
                or re.search(
                    rf"""(?i:from|into|update|table)[ ("']+({low}|{snake})\b(?! import|\.)""", code
                )
                or re.search(rf"""ForeignKey\(["']({low}|{snake})\.""", code)
            ):
                yield name


def _new_name(program: Program, old: str) -> str:
    name = program.fresh()
    if program.random.random() < 0.5:
        name = f"{name}_{program.random.choice(_MISLEADING)}"
    if old.lstrip("_")[:1].isupper():
        name = name.title().replace("_", "")
    # `import *` leaves out what begins with an underscore.
    return f"_{name}" if old.startswith("_") else name


def _respell(
    source: Source, new: dict[str, str], in_sql: dict[str, str], in_migrations: dict[str, str]
) -> int:
    places = 0
    for node in ast.walk(source.tree):
        for field in ("id", "attr", "arg", "name", "asname", "rest"):
            old = getattr(node, field, None)
            if isinstance(old, str) and (name := _swap(old, new)) != old:
                setattr(node, field, name)
                places += 1
        if isinstance(node, ast.Global | ast.Nonlocal):
            node.names = [new.get(name, name) for name in node.names]
    names = in_migrations | new if "migrations/" in source.path else new
    for node, is_name in _strings(source.tree):
        old = str(node.value)
        node.value = _swap(old, names if is_name else in_sql if _SQL.match(old) else {})
        places += node.value != old
    return places


def _swap(text: str, new: dict[str, str]) -> str:
    return _WORD.sub(lambda word: new.get(word[0], word[0]), text)
