"""Print the names that the importable `stripe` offers, for `generate_sdk_history.py`.

Modules load lazily and methods are made by decorators, so only importing the SDK gives them all.
The output maps a name to the class or function that it stands for, the keyword of a required
argument to "required", and a setting such as `api_key` to "setting". Any other name maps to "".
"""

import importlib
import inspect
import json
import pkgutil
import sys
import warnings
from collections.abc import Iterator
from types import ModuleType

# One name for each endpoint or event, which only annotations and `isinstance` spell.
SKIPPED = ("stripe.params", "stripe.events")
CONSTANTS = ("VERSION",)


def is_own(value: object) -> bool:
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return str(home).partition(".")[0] == "stripe"


def members(owner: object) -> Iterator[tuple[str, object]]:
    lazy = [*getattr(owner, "_import_map", ()), *getattr(owner, "_subservices", ())]
    if not isinstance(owner, type | ModuleType):
        lazy += getattr(sys.modules[type(owner).__module__], "_subservices", ())
    for name in sorted({*dir(owner), *lazy, "abstract"}):
        if name[0] != "_" and hasattr(owner, name):
            yield name, getattr(owner, name)


def identity(value: object) -> str:
    is_defined = (inspect.isclass(value) or inspect.isfunction(value)) and is_own(value)
    return f"{value.__module__}:{getattr(value, '__qualname__', '')}" if is_defined else ""


def of_module(name: str, module: ModuleType) -> Iterator[tuple[str, str]]:
    for member, value in members(module):
        path = f"{name}.{member}"
        # What a module imports for itself is no part of the SDK.
        is_code = callable(value) or isinstance(value, ModuleType)
        if name == "stripe" and not is_code and member not in CONSTANTS:
            yield path, "setting"
        if member == "stripe" or not (is_own(value) if is_code else member in CONSTANTS):
            continue
        yield path, identity(value)
        if isinstance(value, ModuleType) and name == "stripe" and path not in SKIPPED:
            yield from of_module(path, value)
        elif isinstance(value, type) and (hasattr(value, "OBJECT_NAME") or "Webhook" in member):
            yield from of_class(path, value)


def of_class(name: str, cls: type) -> Iterator[tuple[str, str]]:
    shared = next((each for each in cls.__mro__ if each.__name__ == "StripeObject"), object)
    for member, value in members(cls):
        if not hasattr(shared, member):
            yield f"{name}.{member}", ""
            # A method that serves the class and its instances passes the class's calls on.
            yield from arguments(f"{name}.{member}", getattr(cls, f"_cls_{member}", value))


def of_service(name: str, service: object) -> Iterator[tuple[str, str]]:
    for member, value in members(service):
        if not isinstance(value, type):
            yield f"{name}.{member}", ""
            yield from arguments(f"{name}.{member}", value)
        if type(value).__name__.endswith(("Service", "Services")):
            yield from of_service(f"{name}.{member}", value)


def arguments(name: str, method: object) -> Iterator[tuple[str, str]]:
    """The positions that it takes, and the keywords by which it takes what it requires."""
    if not inspect.ismethod(method):
        return
    yield f"{name}()", ""
    for number, each in enumerate(inspect.signature(method).parameters.values(), 1):
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{name}({number})", ""
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{name}({each.name}=)", "required" if each.default is each.empty else ""


def names() -> Iterator[tuple[str, str]]:
    stripe = importlib.import_module("stripe")
    modules = {"stripe": stripe}
    for found in pkgutil.walk_packages(stripe.__path__, "stripe."):
        if not found.name.startswith(tuple(f"{each}." for each in SKIPPED)):
            yield f"import {found.name}", ""
            if "._" not in found.name and found.name not in SKIPPED:
                modules[found.name] = importlib.import_module(found.name)
    for name, module in modules.items():
        yield from of_module(name, module)
    if hasattr(stripe, "StripeClient"):
        client = stripe.StripeClient("unused", http_client=stripe.HTTPClient())
        yield "stripe.StripeClient()", ""
        yield from of_service("stripe.StripeClient()", client)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    json.dump(dict(names()), sys.stdout)
