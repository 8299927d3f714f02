"""Reads the resources, fields and methods of one release of Stripe's Python SDK.

The wheels come from `pip download` and are read with `ast`, never imported.
"""

from __future__ import annotations

import ast
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# The first major that has type annotations, and the first that sends an API version.
OLDEST_MAJOR = 6

# Majors whose x.0 release could not be downloaded.
FIRST_MINOR = {17: 1}

# An object with more kinds of part has one for each payment method or country.
MANY_KINDS = 12


@dataclass(frozen=True)
class Call:
    """What one SDK method requests, as in `post /v1/refunds`, and what it returns."""

    endpoint: str
    returns: str | None
    is_list: bool


@dataclass(frozen=True)
class Field:
    """`kind` is as `stripe_api.FieldType` has it, then the name of the object held, if any."""

    kind: str
    is_nested: bool
    values: tuple[str, ...] = ()


@dataclass
class Sdk:
    """The source of one release, by path inside the `stripe` package."""

    version: str
    sources: dict[str, str]
    # Public class name, such as "checkout.Session" -> (object name, definition).
    resources: dict[str, tuple[str, ast.ClassDef]] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        for path, source in self.sources.items():
            if "OBJECT_NAME" not in source:
                continue
            for node in classes(source):
                for member in node.body:
                    if match := re.fullmatch(r"OBJECT_NAME\b.* = '(.+)'", declaration(member)):
                        name = ".".join([*namespace(path), node.name])
                        if match[1] not in ("list", "search_result"):
                            self.resources[name] = (match[1], node)

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    @property
    def api_version(self) -> str:
        source = self.sources.get("_api_version.py") or self.sources["api_version.py"]
        return str(re.findall(r'CURRENT = "(.+)"', source)[0])

    def object_in(self, annotation: str, scope: list[str]) -> str | None:
        """The resource that an annotation names, unless it names several."""
        found = set()
        for word in re.findall(r"\b[A-Z]\w+", re.sub(r"Literal\[.*?\]", "", annotation)):
            # Where a name would clash with a nested class, the SDK imports it under an alias.
            names = (word, word.removesuffix("Resource"))
            nearest = [".".join([*scope[:n], w]) for w in names for n in range(len(scope), -1, -1)]
            found.update([self.resources[n][0] for n in nearest if n in self.resources][:1])
        return found.pop() if len(found) == 1 else None

    def event_types(self) -> set[str]:
        annotation = attributes(self.resources["Event"][1]).get("type", "")
        return set(re.findall(r"'([\w.]+)'", annotation))

    def thin_events(self) -> dict[str, str | None]:
        """Type -> the name of the object that `fetch_related_object` gives."""
        found = {}
        for path, text in self.sources.items():
            if path.startswith("events/") and (name := re.search(r'_TYPE = \(?\s*"(.+)"', text)):
                related = re.search(r'def fetch_related_object\(self\) -> "(\w+)"', text)
                home = related and re.search(
                    rf"from stripe([\w.]*)\._\w+ import \(?\s*{related[1]}\b", text
                )
                public = f"{home[1]}.{related[1]}".lstrip(".") if related and home else ""
                found[name[1]] = self.resources[public][0] if public in self.resources else None
        return found

    def fields(self) -> dict[str, Field]:
        """By `object.field`. An object that exists only inside another is named by its path."""
        return {
            path: each
            for public, (name, node) in self.resources.items()
            if not public.startswith("v2.")
            for path, each in self.fields_of(name, node, public.split(".")[:-1], is_nested=False)
        }

    def fields_of(
        self, owner: str, node: ast.ClassDef, scope: list[str], *, is_nested: bool
    ) -> Iterator[tuple[str, Field]]:
        inner = {each.name: each for each in node.body if isinstance(each, ast.ClassDef)}
        for name, annotation in attributes(node).items():
            path = f"{owner}.{name}"
            words = set(re.findall(r"\w+", re.sub(r"Literal\[.*?\]", "str", annotation)))
            nested = next((inner[word] for word in words if word in inner), None)
            kind = field_kind(name, words, holds_class=nested is not None)
            held = path if nested else self.object_in(annotation, scope)
            values = re.findall(r"'(\w+)'", annotation) if kind == "scalar" else ()
            yield path, Field(kind and f"{kind} {held or ''}".strip(), is_nested, tuple(values))
            is_one_of_many = len(inner) > MANY_KINDS and (is_nested or "Card" in inner)
            if nested and kind and (name == "card" or not is_one_of_many):
                yield from self.fields_of(path, nested, scope, is_nested=True)

    def call(self, method: ast.FunctionDef, scope: list[str], endpoint: str) -> Call:
        returns = ast.unparse(method.returns) if method.returns else ""
        is_list = "ListObject" in returns or "SearchResultObject" in returns
        return Call(endpoint, self.object_in(returns, scope), is_list)

    def legacy_calls(self, served: set[str] | None) -> Iterator[tuple[str, Call]]:
        for public, (name, node) in self.resources.items():
            base = f"/v1/{name.replace('.', '/')}s"
            for method in methods(node):
                if method.name == "class_url":
                    base = next(text for text in strings(method) if text.startswith("/v"))
            bases = " ".join(map(ast.unparse, node.bases))
            instance = base if "Singleton" in bases else f"{base}/{{}}"
            # These methods build their URL from the class, so it is not in their source.
            implicit = {
                "create": f"post {base}",
                "list": f"get {base}",
                "search": f"get {base}/search",
                "retrieve": f"get {instance}",
                "modify": f"post {instance}",
                "delete": f"delete {instance}",
            }
            # Nested resources override the URL, so trust only one that a service requests too.
            if served is not None:
                implicit = {method: url for method, url in implicit.items() if url in served}
            for method in methods(node):
                endpoint = requested(method) or implicit.get(method.name)
                if endpoint and not method.name.startswith("_"):
                    call = self.call(method, public.split(".")[:-1], endpoint)
                    yield f"{public}.{method.name}", call
            if "Deletable" in bases and "delete" in implicit:
                yield f"{public}.delete", Call(implicit["delete"], name, is_list=False)

    def service_calls(self, path: str, prefix: str) -> Iterator[tuple[str, Call]]:
        """The methods of a service and of those below it. Only the newest SDK is asked."""
        source = self.sources[path]
        for node in classes(source):
            for method in methods(node):
                if endpoint := requested(method):
                    yield f"{prefix}{method.name}", self.call(method, namespace(path), endpoint)
        for name, module in re.findall(r'"(\w+)": \[\s*"stripe\.([\w.]+)"', source):
            yield from self.service_calls(f"{module.replace('.', '/')}.py", f"{prefix}{name}.")


def classes(source: str) -> list[ast.ClassDef]:
    return [node for node in ast.parse(source).body if isinstance(node, ast.ClassDef)]


def methods(node: ast.ClassDef) -> list[ast.FunctionDef]:
    """The synchronous methods; each `_async` twin makes the same request."""
    return [member for member in node.body if isinstance(member, ast.FunctionDef)]


def declaration(node: ast.stmt) -> str:
    return ast.unparse(node) if isinstance(node, ast.Assign | ast.AnnAssign) else ""


def attributes(node: ast.ClassDef) -> dict[str, str]:
    return {
        ast.unparse(member.target): ast.unparse(member.annotation)
        for member in node.body
        if isinstance(member, ast.AnnAssign) and member.value is None
    }


def namespace(path: str) -> list[str]:
    return [part for part in path.split("/")[:-1] if part != "api_resources"]


def field_kind(name: str, words: set[str], *, holds_class: bool) -> str:
    """From the words of an annotation. Empty for a table of objects, which is a plain `dict`."""
    if "ExpandableField" in words:
        return "links" if "List" in words else "link"
    if "ListObject" in words:
        return "list_object"
    if "List" in words:
        return "array"
    if name == "metadata" or words & {"Dict", "UntypedStripeObject"}:
        return "" if holds_class else "mapping"
    if words <= {"Optional", "Union", "str", "int", "float", "bool", "Decimal"}:
        return "decimal" if "Decimal" in words else "scalar"
    return "object"


def strings(node: ast.AST) -> list[str]:
    constants = (child.value for child in ast.walk(node) if isinstance(child, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def requested(method: ast.FunctionDef) -> str | None:
    texts = strings(method)
    verb = next((text for text in texts if text in ("get", "post", "delete")), None)
    path = next((text for text in texts if re.fullmatch(r"/v\d/\S+", text)), None)
    return f"{verb} {re.sub(r'{.*?}|%s', '{}', path)}" if verb and path else None


def breaks(old: Sdk, new: Sdk) -> bool:
    """The API breaks only between majors, and only if the pin moves. The rest are typing fixes."""
    return old.major != new.major and old.api_version != new.api_version


def download(requirement: str) -> Sdk:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--only-binary=:all:", "--dest", folder, requirement], check=True)
        (wheel,) = Path(folder).glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            sources = {
                name.removeprefix("stripe/"): archive.read(name).decode()
                for name in sorted(archive.namelist())
                if name.endswith(".py")
            }
    return Sdk(wheel.name.split("-")[1], sources)


def ends_of_majors(oldest: int) -> list[Sdk]:
    """Both ends of each, to tell what its API version removed from what was tidied later."""
    newest = download("stripe")
    releases = []
    for major in range(oldest, newest.major + 1):
        releases.append(download(f"stripe=={major}.{FIRST_MINOR.get(major, 0)}.0"))
        releases.append(newest if major == newest.major else download(f"stripe=={major}.*"))
    return releases
