"""Regenerate `stripelint/libraries/stripe/sdk_history.json`: what each release of the SDK lacks.

Parameters are read from the types. For names, each release is imported by `probe_sdk.py`, in a
process of its own, which needs `requests` and `typing_extensions`.
"""

from __future__ import annotations

import ast
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

import generate_stripe_tables
import sdk_source
from sdk_source import (
    OLDEST_MAJOR,
    Sdk,
    breaks,
    classes,
    download,
    ends_of_majors,
    methods,
    namespace,
)
from table_files import by_owner, write

OUTPUT = generate_stripe_tables.OUTPUT.with_name("sdk_history.json")
PROBE = Path(__file__).with_name("probe_sdk.py")

# Beside the ends of each major from 3: the releases on each side of a much-used name's arrival.
MORE_RELEASES = "2.76.0 7.7.0 7.8.1 8.9.0 8.10.0 12.4.0 12.5.0 14.0.1 15.4.0 15.5.0 15.6.0".split()

# The types list only the current ones, though an endpoint on an old API version gets the others.
EVENT_TYPES = "enabled_events"


def probe(sdk: Sdk) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        for path, source in sdk.sources.items():
            file = Path(folder, "stripe", path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(source, encoding="utf-8")
        script = Path(folder, PROBE.name)
        script.write_bytes(PROBE.read_bytes())
        output = subprocess.run([sys.executable, "-B", script], check=True, stdout=subprocess.PIPE)
    names: dict[str, str] = json.loads(output.stdout)
    return names


def absences(releases: list[Sdk], offered: list[dict[str, str]]) -> dict[str, str]:
    """For each name that some release lacks, the ranges of those that do, as in `13-14.0.0`.

    A range ends at a release that was seen to lack the name, or at a whole major.
    """
    firsts = {sdk.major: sdk for sdk in reversed(releases)}
    lasts = {sdk.major: sdk for sdk in releases}

    def spelled(run: list[Sdk]) -> str:
        first, last = run[0], run[-1]
        start = str(first.major) if first is firsts[first.major] else first.version
        end = str(last.major) if last is lasts[last.major] else last.version
        return f"{'' if first is releases[0] else start}-{'' if last is releases[-1] else end}"

    def ranges(name: str) -> str:
        # A name goes with its owner, which has a row of its own.
        owner = re.sub(r"\([\w=]+\)$", "()", name) if name[-1] == ")" else name.rpartition(".")[0]
        is_free = owner in ("stripe", "import stripe")
        if not (is_free or owner in offered[-1]):
            return ""
        lacks = [
            (sdk, name not in has and (is_free or owner in has))
            for sdk, has in zip(releases, offered, strict=True)
        ]
        runs = [[sdk for sdk, _ in run] for lacked, run in groupby(lacks, itemgetter(1)) if lacked]
        # An argument that a release does not name may still go into its `**params`.
        is_only_gone = name[-1] == ")" or "Params" in name
        return " ".join(spelled(run) for run in runs if run[-1] is releases[-1] or not is_only_gone)

    every = {
        name
        for has in offered
        for name, kind in has.items()
        if is_worth_a_row(name) and (kind or not name.endswith("=)"))
    }
    return {name: found for name in every if (found := ranges(name))}


def is_worth_a_row(name: str) -> bool:
    """Leaves out what code hardly spells."""
    is_nested = re.search(r"\b[A-Z]\w+\.(?![A-Z][a-z]+Params$)[A-Z]", name)
    return not (is_nested or re.search(r"Services?\b|_service$|\(\)$|\([4-9]\)", name))


def moves(offered: list[dict[str, str]]) -> dict[str, str]:
    """Where the newest SDK has a class or function, by each name for it that it lacks."""
    newest = offered[-1]
    found = {}
    for has in offered:
        kept = {has[name]: name for name in sorted(has, key=len, reverse=True) if name in newest}
        for name, identity in has.items():
            # `stripe.error` is still an attribute, but no longer a module.
            module = f"import {name.rpartition('.')[0]}"
            is_gone = name not in newest or (module in has and module not in newest)
            home, _, last = kept.get(identity, "").rpartition(".")
            if ":" in identity and is_gone and name.endswith(f".{last}") and is_worth_a_row(name):
                found[name] = home
    return found


def parameters(sdk: Sdk) -> set[str]:
    """Each as an endpoint and a path, such as `post /v1/subscriptions items.price`.

    Each value that the types name is one more, such as `post /v1/checkout/sessions mode=setup`.
    """
    shared: defaultdict[str, dict[str, ast.ClassDef]] = defaultdict(dict)
    for path, source in sdk.sources.items():
        if path.startswith("params/"):
            scope = ".".join(namespace(path)[1:])
            shared[scope].update((node.name, node) for node in classes(source))
    found: set[str] = set()
    calls = dict(sdk.legacy_calls(served=None))
    for public, (_, node) in sdk.resources.items():
        own = (each for each in ast.walk(node) if isinstance(each, ast.ClassDef))
        types = shared[public.rpartition(".")[0]] | {each.name: each for each in own}
        for method in methods(node):
            call, rest = calls.get(f"{public}.{method.name}"), method.args.kwarg
            if call and rest and rest.annotation:
                paths = members(ast.unparse(rest.annotation), types)
                found.update(f"{call.endpoint} {path}" for path in paths)
    return found


def members(annotation: str, types: dict[str, ast.ClassDef]) -> Iterator[str]:
    for word in re.findall(r"\w*Params\w*", annotation):
        for name, held in attributes(types[word]).items() if word in types else ():
            yield name
            named = " ".join(re.findall(r"Literal\[.*?\]", held)) if name != EVENT_TYPES else ""
            yield from (f"{name}={value}" for value in re.findall(r"'(\w+)'", named))
            yield from (f"{name}.{path}" for path in members(held, types))


attributes = cache(sdk_source.attributes)


def removed_parameters(releases: list[Sdk]) -> dict[str, list[int | str]]:
    typed = [(sdk, parameters(sdk)) for sdk in releases if sdk.major >= OLDEST_MAJOR]
    newest = typed[-1][1]
    found: dict[str, list[int | str]] = {}
    for (old, before), (new, after) in pairwise(typed):
        if not breaks(old, new):
            continue
        endpoints = {name.rpartition(" ")[0] for name in after}
        for name in before - after - newest:
            endpoint, _, path = name.rpartition(" ")
            owner = path.rpartition("=" if "=" in path else ".")[0]
            if f"{endpoint} {owner}" in after if owner else endpoint in endpoints:
                found[name] = [new.major, new.api_version]
    return found


def tables(releases: list[Sdk]) -> dict[str, Any]:
    """Everything that `sdk_history.py` reads, from releases in order of age."""
    probed = [probe(sdk) for sdk in releases]
    # Any setting can be assigned, and `stripe.api_version` was once a module too.
    settings = {name for name, kind in probed[-1].items() if kind == "setting"}
    offered = [
        {name: kind for name, kind in has.items() if kind != "setting" and name not in settings}
        for has in probed
    ]
    return {
        "absent": by_owner(absences(releases, offered)),
        "moved": by_owner(moves(offered)),
        "removed_parameters": removed_parameters(releases),
    }


def main() -> None:
    releases = [*ends_of_majors(3), *(download(f"stripe=={v}") for v in MORE_RELEASES)]
    releases.sort(key=lambda sdk: [*map(int, sdk.version.split("."))])
    write(OUTPUT, tables(releases))


if __name__ == "__main__":
    main()
