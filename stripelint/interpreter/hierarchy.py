"""What lies below a class."""

from __future__ import annotations

import re

from stripelint.graph.values import Class
from stripelint.interpreter import classes, scopes
from stripelint.interpreter.machine import Machine


def children(m: Machine, cls: Class) -> list[Class]:
    """The classes that name this one as a base, wherever they are."""

    def search() -> list[Class]:
        header = rb"class (\w+)\([^:]*?\b%b\b" % re.escape(cls.name).encode()
        found = (
            scopes.member(m, scopes.namespace_of(m, path), name.decode())
            for path in m.project.matching(re.compile(header))
            for name in re.findall(header, m.project.data(path))
        )
        return [c for c in found if isinstance(c, Class) and cls in classes.ancestry(m, c)[1:]]

    return m.memo(("children", cls), search, [])


def subclasses(m: Machine, cls: Class) -> list[Class]:
    found = list(children(m, cls))
    for each in found:
        found += [child for child in children(m, each) if child not in found]
    return found
