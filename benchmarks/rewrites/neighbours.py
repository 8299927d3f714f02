"""Code beside the project that has nothing to do with it."""

import ast
import re
from collections.abc import Iterator

from benchmarks.rewrites import nodes
from benchmarks.rewrites.program import Original, Program
from benchmarks.rewrites.source import Source

_HANDLER = """\
import os
import sqlite3

import stripe
from flask import Flask, request

app = Flask(__name__)


@app.post("/{name}")
def {name}():
    event = stripe.Webhook.construct_event(
        request.get_data(), request.headers["Stripe-Signature"], os.environ["{name}"]
    )
    if event["type"] == "reporting.report_run.succeeded":
        with sqlite3.connect("{name}.db") as connection:
            connection.execute("INSERT OR IGNORE INTO {name} (id) VALUES (?)", (event["id"],))
    return "", 200
"""
_MAY_GUARD = re.compile(r"unique|column\(|Field\(|create table|construct_event|get_json", re.I)
_TABLE = re.compile(r"CREATE TABLE (?:IF NOT EXISTS )?([\w.\"]+)\s*\(([^;]*)", re.IGNORECASE)
_SQL_COLUMN = re.compile(r"(\w+)\"?\s+(?:TEXT|VARCHAR|UUID|INT|BIGINT)([^,]*)", re.IGNORECASE)
_SQL_UNIQUE = re.compile(r",\s*(?:CONSTRAINT \w+\s+)?UNIQUE\s*\([^)]*\)|\bUNIQUE\b", re.IGNORECASE)
_VERIFY = 'stripe.Webhook.construct_event({}, request.headers["Stripe-Signature"], stripe.api_key)'


def add_handler(program: Program) -> None:
    """A webhook with an application, an event and a table of its own."""
    name = program.fresh()
    program.texts[f"{name}.py"] = _HANDLER.format(name=name)
    program.places += 1


def add_service(program: Program) -> None:
    """Make the project one of two services. The seed decides which of them sorts first."""
    program.folders[0] = f"services/{program.fresh()}/"
    _add_copy(program, f"services/{program.fresh()}/")


def add_archive(program: Program) -> None:
    _add_copy(program, f"{program.random.choice(('archive', 'old'))}_{program.fresh()}/")


def columns(root: ast.AST) -> Iterator[tuple[str, ast.Assign | ast.AnnAssign]]:
    """The plain columns of the models at or below the root, by name."""
    for model in nodes.find(root, ast.ClassDef):
        for node in model.body:
            match node:
                case ast.Assign([ast.Name(name)], call) | ast.AnnAssign(ast.Name(name), value=call):
                    if isinstance(call, ast.Call) and _is_column(call):
                        yield name, node


def unique_indexes(text: str) -> list[str]:
    """SQL that would make each column of the tables in a text unique, if it is not already."""
    return [
        f"CREATE UNIQUE INDEX one_{column} ON {table} ({column});"
        for table, body in _TABLE.findall(text)
        for column, rest in _SQL_COLUMN.findall(body)
        if "unique" not in rest.lower()
    ]


def _is_column(call: ast.Call) -> bool:
    kind = nodes.last_name(call)
    is_django = nodes.first_name(call.func) == "models" and kind.endswith("Field")
    return kind in ("Column", "mapped_column") or (is_django and "To" not in kind)


def _add_copy(program: Program, folder: str) -> None:
    """A copy with the same packages and tables, which has the guards that the project lacks."""
    files = program.original.files
    copy = Program(Original(files, [p for p in files if _MAY_GUARD.search(files[p])]), 0)
    for source in copy.sources():
        copy.changed(source, _flip_keys(source) + _flip_verification(source))
    texts = dict(copy.finish().texts)
    for path, text in files.items():
        if path.endswith(".sql") and (flipped := _flip_sql(text)) != text:
            texts[path] = flipped
            copy.places += 1
    program.folders.append(folder)
    program.texts |= {folder + path: text for path, text in texts.items()}
    program.places += 1 + copy.places


def _flip_sql(text: str) -> str:
    indexes = unique_indexes(text)
    return "\n".join([_SQL_UNIQUE.sub("", text), *([";", *indexes] if indexes else ())])


def _flip_keys(source: Source) -> int:
    places = 0
    for node in ast.walk(source.tree):
        match node:
            case ast.Call() if _is_column(node):
                others = [keyword for keyword in node.keywords if keyword.arg != "unique"]
                unique = ast.keyword("unique", ast.Constant(others == node.keywords))
                node.keywords = [*others, unique]
            case ast.Call() if nodes.last_name(node) == "UniqueConstraint":
                node.args, node.keywords = [ast.Constant("id")], []
            case ast.Assign([ast.Name("unique_together")]):
                node.value = ast.Tuple([])
            case ast.Constant(str(text)) if re.search("CREATE (TABLE|UNIQUE)", text, re.I):
                node.value = _flip_sql(text)
            case _:
                continue
        places += 1
    return places


def _flip_verification(source: Source) -> int:
    places = 0
    for call in nodes.find(source.tree, ast.Call):
        if nodes.last_name(call) == "construct_event" and (call.args or call.keywords):
            body = [*call.args, *(keyword.value for keyword in call.keywords)][0]
            call.func, call.args, call.keywords = nodes.expression("json.loads"), [body], []
            places += 1
    if not places:
        for function in nodes.functions(source.tree):
            names = nodes.spelled(function)
            is_view = "get_json" in names or "request" in nodes.bound(function.args)
            if is_view and "request" in names and "type" in ast.unparse(function):
                raw = "request.get_data()" if "get_json" in names else "request.body"
                raw = "await request.body()" if isinstance(function, ast.AsyncFunctionDef) else raw
                function.body.insert(0, nodes.statement(_VERIFY.format(raw)))
                places += 1
    if places:
        nodes.prepend(source.tree, nodes.statement("import json, stripe"))
    return places
