"""Each entry of a store's table is run against its library, and must do what the graph says.

A file in `conformance/` gives a module, and groups of cases. A case is a line of statements whose
last is tested for truth. It acts on one row of `things`, which is first absent and then there with
`n = 5`, and may set `n` to 1 or add 1 to it. Compared are the answer, the clause that catches what
it raises, what another connection sees and can lock meanwhile, and what is left, for how long.

A case that starts with `?` is one whose answer the analysis does not claim to know. One that ends
in `# postgres` or `# sqlite` is for that server alone.

Where no server can be installed, `sources.toml` ties the entry to its library's source instead.
"""

import json
import os
import re
import subprocess
import sys
import tomllib
from dataclasses import fields
from enum import Enum
from pathlib import Path
from textwrap import indent

import pytest
from libraries.conformance import claims
from libraries.graphs import APP, ROUTE, deliveries

from stripelint.graph.steps import Gap
from stripelint.libraries.stores import tables
from stripelint.libraries.stores.description import SAME

FOLDER = Path(__file__).with_name("conformance")
LIBRARIES = {path.stem: tomllib.loads(path.read_text()) for path in sorted(FOLDER.glob("*.toml"))}
SCHEMA = "CREATE TABLE things (id text PRIMARY KEY, n integer NOT NULL DEFAULT 0)"
SOURCES = tomllib.loads(FOLDER.with_name("sources.toml").read_text())
# With these, boto3 looks for no credentials of the machine's.
AWS = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
BODY = """\
{before}
if {tested}:
    stripe.Charge.retrieve(event.id)
    return "", 201
stripe.Charge.retrieve(event.id)
return "", 202
"""


def cases_of(library, server):
    for group in library["groups"]:
        lines = (line.strip() for line in group["cases"].strip().splitlines())
        for line in lines if server in group.get("servers", library["servers"]) else ():
            case, _, only = line.partition("  # ")
            if only in ("", server):
                yield from ((within, case) for within in group.get("within", ["if True"]))


def handler(library, within, case):
    before, _, tested = case.removeprefix("? ").rpartition("; ")
    body = f"{within}:\n" + indent(BODY.format(before=before, tested=tested), "    ")
    clauses = (
        f'except {name}:\n    return "", {n}\n' for n, name in enumerate(library["errors"], 460)
    )
    body = indent(f"try:\n{indent(body, '    ')}{''.join(clauses)}", "    ")
    return f"{'async ' * bool(re.search('await |async ', body))}def handle(event):\n{body}"


def flows(root, module, handlers):
    routes = (
        source.replace("def handle(", f"def handle{n}(") + ROUTE.format(name=f"handle{n}")
        for n, source in enumerate(handlers)
    )
    (root / "app.py").write_text("\n".join((module, APP, *routes)))
    (root / "schema.sql").write_text(SCHEMA)
    if "CACHES" in module:
        (root / "settings.py").write_text(module)
    found = {flow.entry.site.function: flow for flow in deliveries(root)}
    return [found[f"to_handle{n}"] for n in range(len(handlers))]


def agrees(claimed, seen):
    return all(claimed.get(name) in (seen.get(name), ...) for name in {*claimed, *seen} - {"error"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "server"),
    [(name, server) for name, library in LIBRARIES.items() for server in library["servers"]],
)
def test_the_graph_says_what_the_library_does(name, server, tmp_path, url_of):
    library = LIBRARIES[name]
    cases = list(cases_of(library, server))
    handlers = [handler(library, *each) for each in cases]
    done = subprocess.run(
        [sys.executable, FOLDER / "probe.py"],
        input=json.dumps([server, library["module"], handlers]),
        env={**os.environ, **AWS, "URL": url_of(server), "SCHEMA": SCHEMA},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr

    wrong = []
    graphs = flows(tmp_path, library["module"], handlers)
    for (within, case), flow, happened in zip(cases, graphs, json.loads(done.stdout), strict=True):
        wrong += [f"{case}: {each.name} is a gap" for each in flow.steps if isinstance(each, Gap)]
        for is_there, seen in enumerate(happened):
            claimed = claims.outcomes(flow.steps, is_there)
            is_open = len(claimed) > 1 and not case.startswith("?")
            # A case that crashes tests nothing.
            if is_open or "error" in seen or not any(agrees(each, seen) for each in claimed):
                wrong.append(f"{within}: {case}\n  there={is_there} {seen}\n  claimed {claimed}")
    assert not wrong, "\n".join(wrong)


def entries(ops, path=()):
    """Each method and each of its variants that says more than "the same" or "not known"."""
    for name, op in ops.items():
        if op != SAME and not op.is_opaque and not name.startswith("_"):
            yield (*path, name), op
            yield from entries(op.variants, (*path, name))


def definitions(source, name):
    """The text of each function of this name. Prisma's are in a template, which is no Python."""
    found = re.findall(rf"(?s)def [}}]*{name}\(.*?(?=def [}}]*\w+\(|\Z)", source)
    return [" ".join(each.split()) for each in found]


def parameters(definition):
    listed = re.sub(r"\[[^][]*\]", "", re.split(r"\) ?(?:->|:)", definition)[0])
    return [name for name in re.findall(r"[(,] ?(\w+) ?(?=[:=,]|$)", listed) if name != "self"]


def facts(op):
    given = {each.name: getattr(op, each.name) for each in fields(op)}
    named = {value.name for value in given.values() if isinstance(value, Enum)}
    return named | {name for name, value in given.items() if value is True} | {op.missing} - {""}


@pytest.mark.slow
@pytest.mark.parametrize("store", SOURCES)
def test_the_table_says_what_the_source_does(store, tmp_path):
    library = SOURCES[store]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps"]
    subprocess.run([*pip, "--target", tmp_path, library["package"]], check=True)
    source = "\n".join(path.read_text() for path in sorted(tmp_path.glob(library["files"])))
    ops = dict(entries(tables.STORES[store].ops))
    for entry, row in library["entries"].items():
        method, *options = entry.split()
        op = ops[method, *options]
        assert facts(op) == set(row["has"].split()), entry
        assert "tests" not in row or [each.op for each in op.where] == [row["tests"]], entry
        for passage in row["says"]:
            match = re.fullmatch(r"(?:(\w+): )?(.*)", passage)
            assert any(match[2] in each for each in definitions(source, match[1] or method)), entry
        signatures = [parameters(each) for each in definitions(source, method)]
        assert any(set(options) <= set(each) for each in signatures), entry
        for arg in (*op.where, *op.values, *op.updates):
            for keyword in set(arg.keyword.split()) & set().union(*signatures):
                places = {each.index(keyword) for each in signatures if keyword in each}
                assert arg.position in (None, *places), entry


@pytest.mark.parametrize("store", sorted(tables.STORES))
def test_every_entry_is_run_or_read(store):
    lines = [
        case.lower()
        for library in LIBRARIES.values()
        if store in library["stores"]
        for server in library["servers"]
        for _, case in cases_of(library, server)
    ]
    read = SOURCES.get(store.removesuffix("-core"), {"entries": ()})["entries"]

    def is_checked(method, *options):
        words = [rf"\b{re.escape(each.lower())}" for each in (f"{method}(", *options)]
        is_run = any(all(re.search(word, line) for word in words) for line in lines)
        # Django's `aset` calls `set`.
        names = (method, method.removeprefix("a"))
        return is_run or any(" ".join((name, *options)) in read for name in names)

    assert [path for path, _ in entries(tables.STORES[store].ops) if not is_checked(*path)] == []
