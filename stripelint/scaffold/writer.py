"""Puts the test file together."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from stripelint.project import Project
from stripelint.report.masking import Masker
from stripelint.scaffold import code, stories
from stripelint.scaffold.application import TRANSACTIONS, application
from stripelint.scaffold.subjects import Subject

_HEAD = '''\
"""What the Stripe integration does when the network lies.

Each `pytest.fail` below is a gap, which fails until you put in its place what it asks for.
"""
'''
_OBJECTS = {
    "payment": "Checkout session or payment intent",
    "subscription": "subscription, or the Checkout session for one",
}


class Writer:
    def __init__(
        self,
        project: Project,
        subjects: Sequence[Subject],
        starts: Mapping[str, str],
        masker: Masker,
    ) -> None:
        self._project = project
        self._subjects = subjects
        self._starts = starts
        self._masker = masker
        self._plots = [stories.plots(each, starts) for each in subjects]

    def text(self) -> str:
        modes = sorted({plot.mode for plots in self._plots for plot in plots})
        functions = [self._reset(), self._observe(), *map(self._start, modes)]
        for subject, plots, suffix in zip(
            self._subjects, self._plots, self._suffixes(), strict=True
        ):
            functions.append(code.function(f"harness{suffix}()", list(self._harness(subject))))
            functions += [self._test(plot, suffix) for plot in plots]
            functions += self._by_hand(subject, plots, suffix)
        return "\n\n\n".join([self._head(bool(modes)), *functions]) + "\n"

    def _head(self, has_stories: bool) -> str:
        is_django = any(each.is_django for each in self._subjects)
        blocks = [
            "import os" if any(each.variable for each in self._subjects) else "",
            "import pytest\nfrom django.test import Client" if is_django else "import pytest",
            f"from stripelint.testing import Harness{', Story' if has_stories else ''}",
            TRANSACTIONS if is_django else "",
        ]
        return _HEAD + "\n" + "\n\n".join(filter(None, blocks))

    def _suffixes(self) -> list[str]:
        """What tells the functions of one handler from those of another."""
        if len(self._subjects) == 1:
            return [""]
        sites = [each.entry.site for each in self._subjects]
        for labels in (
            [site.function for site in sites],
            [f"{PurePosixPath(site.path).stem} {site.function}" for site in sites],
        ):
            slugs = [code.slug(self._masker.mask(label)) for label in labels]
            if len(set(slugs)) == len(slugs):
                return [f"_{slug}" for slug in slugs]
        return [f"_{slug}_{number}" for number, slug in enumerate(slugs, 1)]

    def _gap(self, what: str, target: str = "") -> list[str]:
        return code.gap(what, self._masker, target)

    def _reset(self) -> str:
        what = "empty the stores, and add the rows that exist before a customer pays."
        return code.function("reset()", self._gap(what))

    def _observe(self) -> str:
        tables = sorted({table for each in self._subjects for table in each.tables})
        hint = f" Deliveries write to: {', '.join(tables)}." if tables else ""
        what = f"return the state that matters as plain values, without times or new ids.{hint}"
        return code.function("observe()", self._gap(what))

    def _start(self, mode: str) -> str:
        place = self._starts.get(mode)
        how = f"have the application create its {_OBJECTS[mode]}, as {place} does."
        otherwise = (
            f"create the {_OBJECTS[mode]} with the SDK, with the ids that the handler reads."
        )
        return code.function(f"start_{mode}()", self._gap(how if place else otherwise))

    def _harness(self, subject: Subject) -> Iterator[str]:
        yield from application(self._project, subject, self._masker)
        if subject.variable:
            yield f"secret = os.environ[{code.literal(self._masker.mask(subject.variable))}]"
        else:
            yield from self._gap("the signing secret that the application has in tests.", "secret")
        target = "app" if subject.is_lambda else "app, path"
        yield f"return Harness({target}, secret=secret, reset=reset, observe=observe)"

    def _test(self, plot: stories.Plot, suffix: str) -> str:
        price = self._gap("the id of another price that the application knows.", "price")
        body = [
            *(price if "(price)" in plot.story else ()),
            f"story = {plot.story.format(start=f'start_{plot.mode}')}",
            *self._gap("what observe() returns in the end.", "expected"),
            f"harness{suffix}().check(story, expect=expected)",
        ]
        return code.function(f"test_{plot.name}{suffix}()", body)

    def _by_hand(self, subject: Subject, plots: list[stories.Plot], suffix: str) -> Iterator[str]:
        if subject.can_be_delayed and not any("delayed" in plot.story for plot in plots):
            what = "deliver a completed session that is unpaid. No story subscribes by bank debit."
            yield code.function(f"test_unpaid_session{suffix}()", self._gap(what))
        if types := stories.left_out(subject, plots):
            what = f"no story here sends these, so add them with `.send(type)`: {', '.join(types)}."
            yield code.function(f"test_other_events{suffix}()", self._gap(what))
