"""Regenerate `stripelint/testing/fake/shapes.json` from the source of Stripe's Python SDK.

The fake cannot ask the installed SDK for these facts: below version 7 it has few types or none.
Run `generate_stripe_tables.py` first, as this takes the API's history from its result.
"""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import generate_stripe_tables
from sdk_source import Sdk, attributes, declaration, download
from table_files import write

OUTPUT = Path(__file__).parents[1] / "stripelint" / "testing" / "fake" / "shapes.json"

# The objects in which the fake fills in nested fields. For the rest, the top level is enough.
NESTED = """account charge checkout.session customer dispute invoice invoice_payment invoiceitem
line_item payment_intent payment_method price setup_intent subscription""".split()
DEPTH = 2


def nullable(path: str, node: ast.ClassDef, depth: int) -> Iterator[tuple[str, str]]:
    fields = (name for name, hint in attributes(node).items() if hint.startswith("Optional["))
    yield path, " ".join(name for name in fields if name != "deleted")
    inner = {each.name: each for each in node.body if isinstance(each, ast.ClassDef)}
    for member in node.body if depth else ():
        if declaration(member).startswith("_inner_class_types"):
            for name, cls in re.findall(r"'(\w+)': (\w+)", declaration(member)):
                # These have a class for each of a hundred payment methods, and cards are modelled.
                if name == "card" or not re.search(r"payment_method(_details|_options)?$", path):
                    yield from nullable(f"{path}/{name}", inner[cls], depth - 1)


def tables(sdk: Sdk, api: dict[str, Any]) -> dict[str, Any]:
    retired: dict[str, dict[str, str]] = {}
    for name, (_, version, _) in api["removed"].items():
        kind, _, field = name.rpartition(".")
        retired.setdefault(kind, {})[field] = version.partition(".")[0]
    return {
        "nullable": {
            path: names
            for kind, node in sdk.resources.values()
            for path, names in nullable(kind, node, DEPTH if kind in NESTED else 0)
            if names or path == kind
        },
        "retired": retired,
        "collections": {
            match[1]: kind
            for endpoint, (_, kind, is_list) in api["endpoints"].items()
            if kind and (match := re.fullmatch(r"get ([^{]+?)(/\{\})?", endpoint))
            if match[2] or (is_list and not endpoint.endswith("/search"))
        },
        "subjects": {
            family: kind
            for name, kind in api["events"].items()
            if kind and kind != (family := name.rpartition(".")[0])
        },
    }


def main() -> None:
    api = json.loads(generate_stripe_tables.OUTPUT.read_bytes())
    sdk = download(f"stripe=={api['generated_from']['sdk']}")
    write(OUTPUT, tables(sdk, api))


if __name__ == "__main__":
    main()
