"""Finds the descriptions in a package, so that a new one needs no entry in a list."""

import importlib
import pkgutil
from typing import TypeVar

T = TypeVar("T")


def described_in(package: str, kind: type[T]) -> list[T]:
    """Each instance of `kind` that a module of the package names, once, in a stable order."""
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}.")
    names = sorted(module.name for module in modules)
    values = (value for name in names for value in vars(importlib.import_module(name)).values())
    return list({id(value): value for value in values if isinstance(value, kind)}.values())
