"""The URLs at which a handler is served, as far as the code shows them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stripelint.delivery.integration import Integration
from stripelint.graph.entries import Entry
from stripelint.graph.values import Ref, Site, text_of
from stripelint.libraries.web import routing
from stripelint.suite.values import HOLE

_PARAMETER = re.compile(r"\(\?P<.*?>(?:[^()]|\([^()]*\))*\)|<[^<>/]*>|\{[^{}/]*\}")
_NAMES = ("name", "endpoint", "url_name")


class Route(NamedTuple):
    path: str
    """With a hole for each parameter, and for each prefix that could not be read."""
    name: str
    """What `reverse` or `url_for` knows it by."""
    url: str | None
    """The path, if all of it is known."""
    app: Site | None
    """Where the application is made."""


def routes(integration: Integration, entry: Entry) -> Iterator[Route]:
    machine = integration.machine
    for view in entry.views:
        # A view may be in several rows of a table.
        each_row = [routing.climb(machine, view.framework, view.own, [row]) for row in view.rows]
        for found in each_row or [view.route(machine)]:
            if not found.links:
                continue
            path = "/".join(["", *(HOLE if p is None else p for p in found.prefixes if p != "")])
            path = re.sub(r"\\(?=\W)|(?<=/)\?", "", _PARAMETER.sub(HOLE, path))
            given = (text_of(link.options.get(name)) for link in found.links[:2] for name in _NAMES)
            top = found.links[-1].parent if found.is_rooted else None
            yield Route(
                re.sub("/+", "/", path),
                next(filter(None, given), view.name),
                found.address,
                top.site if isinstance(top, Ref) else None,
            )
