"""`python -m benchmarks.kit_survey FOLDER...`: which projects need more than the kit has."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.folders import FOLDER
from stripelint import api
from stripelint.checks.api import objects
from stripelint.delivery import fulfilment, work
from stripelint.delivery.integration import Integration
from stripelint.engine.analysis import examine
from stripelint.engine.stack import deep_recursion
from stripelint.graph.steps import Effect
from stripelint.libraries.stripe import stripe_api
from stripelint.mapping import targets_of
from stripelint.report.terminal import escape
from stripelint.scaffold.stores import WATCHED
from stripelint.testing.fake import endpoints, shapes, versions
from stripelint.testing.fake.params import Refusal

ASPECTS = ("Calls", "Events", "Stores", "Versions")


class Needs(NamedTuple):
    calls: set[str]
    """As in `post /v1/refunds`, from anywhere in the project."""
    events: set[str]
    stores: set[str]
    """Those that a delivery writes to."""
    versions: set[str]
    """As in `SDK 7.3`, `SDK 7` for the newest of a range, and `API 2023-10-16`."""


@click.command()
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
def main(folders: tuple[Path, ...]) -> None:
    """Count the folders with a webhook handler whose needs the kit meets. No code is run."""
    report({folder.name: found for folder in folders if (found := needs(folder))})


def needs(folder: Path) -> Needs | None:
    """None for a project with no webhook handler."""
    found, handlers = Needs(set(), set(), set(), set()), 0
    for target in targets_of(folder, config=None, isolated=True):
        examination = examine(target.project, target.config.declarations, cache=api.cache_folder())
        with deep_recursion():
            for _, integration in examination.services:
                handlers += len(integration.webhooks)
                _add(found, integration)
    return found if handlers else None


def _add(found: Needs, integration: Integration) -> None:
    found.calls.update(f"{call.method.verb} {call.method.path}" for _, call in integration.calls)
    known = stripe_api.event_types() | stripe_api.thin_event_types()
    for flow in integration.deliveries:
        found.events.update(known.intersection(flow.types) if fulfilment.acts(flow) else ())
        found.stores.update(
            s.store for s in flow.work if isinstance(s, Effect) and work.is_write(s)
        )
        pin = integration.sdk(flow.entry.path)
        if pin.exact and pin.lowest:
            found.versions.add(f"SDK {pin.lowest[0]}.{pin.lowest[1]}")
        elif pin.highest_major:
            found.versions.add(f"SDK {pin.highest_major}")
    if (version := objects.of(integration).version_in_code) not in (None, "?"):
        found.versions.add(f"API {version}")


def lacking(found: Needs) -> Needs:
    return Needs(
        {call for call in found.calls if not _is_served(*call.split())},
        {event for event in found.events if not _can_be_sent(event)},
        # A write that the analysis cannot place says nothing about the store.
        found.stores - WATCHED - {""},
        {version for version in found.versions if _is_too_old(*version.split())},
    )


def _is_served(verb: str, path: str) -> bool:
    return endpoints.find(verb.upper(), path.replace("{}", "id")) is not None


def _can_be_sent(event: str) -> bool:
    try:
        return bool(shapes.subject_of(event))
    except Refusal:
        return False


def _is_too_old(kind: str, version: str) -> bool:
    if kind == "API":
        return version < versions.OLDEST
    release = tuple(map(int, version.split(".")))
    return release < versions.OLDEST_SDK[: len(release)]


def report(projects: Mapping[str, Needs]) -> None:
    gaps = [lacking(each) for each in projects.values()]

    def row(name: str, missing: Iterable[set[str]]) -> None:
        sets = list(missing)
        counts = Counter(item for each in sets for item in sorted(each)).most_common(8)
        most = ", ".join(f"{escape(item)} ({count})" for item, count in counts)
        click.echo(f"| {name} | {sum(not each for each in sets)} of {len(sets)} | {most} |")

    click.echo("| Need | Projects covered | Most often lacking |\n| --- | --- | --- |")
    for index, aspect in enumerate(ASPECTS):
        row(aspect, (each[index] for each in gaps))
    row("All four", ({a for a, lack in zip(ASPECTS, each, strict=True) if lack} for each in gaps))


if __name__ == "__main__":
    main()
