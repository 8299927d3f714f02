"""Reports stripelint's findings through flake8.

flake8 asks about one file at a time, often in worker processes, but a verdict needs the whole
project. So the main process analyses it once, while flake8 reads its options, and each file is then
a look-up. Forked workers inherit the answers; spawned ones read them from a temporary file.
"""

import atexit
import json
import linecache
import multiprocessing
import os
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import ClassVar

from flake8.defaults import NOQA_FILE
from flake8.formatting.default import Nothing
from flake8.style_guide import Decision, StyleGuideManager
from flake8.violation import Violation

from stripelint import __version__, api
from stripelint.report.masking import Masker
from stripelint.report.summary import describe_error
from stripelint.report.terminal import escape

_PREFIX = "PAY"
_FAILURE = "PAY000"
_HANDOVER_VARIABLE = "_STRIPELINT_FLAKE8_ANSWERS"

_Message = tuple[int, int, str]


@dataclass
class _Answers:
    """What is known so far, by real path. A folder's messages hold for every file in it."""

    covered: list[str] = field(default_factory=list)
    messages: dict[str, list[_Message]] = field(default_factory=dict)

    def covers(self, file: Path) -> bool:
        return any(str(place) in self.covered for place in (file, *file.parents))

    def about(self, file: Path) -> list[_Message]:
        places = (file, *file.parents)
        return [message for place in places for message in self.messages.get(str(place), ())]

    def analyse(
        self, paths: Sequence[Path], options: Namespace, overlay: Mapping[Path, str] | None = None
    ) -> None:
        self.covered += map(str, paths)
        try:
            # flake8 shows a finding only in a file that it checks, so no diff can add one.
            report = api.run(
                paths,
                overlay=overlay,
                no_ignores=options.disable_noqa,
                diff=False,
                silenced=_silenced_by(options, overlay or {}),
            )
        except Exception as error:
            # Raising would cost the user the results of every other plugin.
            known = isinstance(error, api.StripelintError)
            self._fail(paths, str(error) if known else api.describe_crash(error))
            return
        for finding in report.findings:
            text = f"{finding.code} {escape(finding.message)}"
            self._add(_real(finding.path), (finding.line, finding.column - 1, text))
        for failure in report.errors:
            # The file that failed may not be one that flake8 shows.
            place = _real(failure.path)
            shown = place.is_file() and self.covers(place)
            self._fail([place] if shown else paths, describe_error(failure))

    def _fail(self, paths: Sequence[Path], reason: str) -> None:
        text = f"{_FAILURE} stripelint's results are incomplete. {escape(Masker().mask(reason))}"
        for path in paths:
            self._add(path, (1, 0, text))

    def _add(self, path: Path, message: _Message) -> None:
        known = self.messages.setdefault(str(path), [])
        if message not in known:
            known.append(message)


class Plugin:
    """The `PAY` extension. flake8 passes arguments by name, and `tree` asks for one call a file."""

    name = "stripelint"
    version = __version__

    _options: ClassVar[Namespace]
    _answers: ClassVar[_Answers]

    def __init__(self, tree: object, filename: str, lines: Sequence[str]) -> None:
        self._filename = filename
        self._lines = lines

    @classmethod
    def parse_options(cls, manager: object, options: Namespace, filenames: Sequence[str]) -> None:
        cls._options, cls._answers = options, _Answers()
        if not _is_selected(options):
            return
        if multiprocessing.parent_process() and (answers := _receive()):
            cls._answers = answers
            return
        # flake8 reports a missing path itself.
        named = [_real(name) for name in filenames or ["."] if name != "-"]
        if paths := [path for path in named if os.path.exists(path)]:  # noqa: PTH110 (never raises)
            cls._answers.analyse(paths, options)
            if _start_method() != "fork":
                _hand_over(cls._answers)

    def run(self) -> Iterator[tuple[int, int, str, type["Plugin"]]]:
        if _is_selected(self._options):
            for line, column, text in self._messages():
                yield line, column, text, type(self)

    def _messages(self) -> list[_Message]:
        options, file = self._options, _real(self._filename)
        if "-" in options.filenames and self._filename == (options.stdin_display_name or "stdin"):
            if self._filename == "stdin":
                file = _real("stdin.py")
            buffer = _Answers()
            buffer.analyse([file], options, {file: "".join(self._lines)})
            return buffer.about(file)
        if not self._answers.covers(file):
            # flake8's Python API names its files only after the options are read.
            self._answers.analyse([_project_of(file)], options)
        return self._answers.about(file)


def _silenced_by(options: Namespace, overlay: Mapping[Path, str]) -> api.Silenced:
    """Foresee what flake8 drops, so that such a finding does not speak for others."""
    guides = StyleGuideManager(options, Nothing(options))

    @cache
    def read(file: Path) -> tuple[list[str], bool]:
        linecache.checkcache(str(file))
        lines = overlay[file].split("\n") if file in overlay else linecache.getlines(str(file))
        return lines, not options.disable_noqa and any(map(NOQA_FILE.match, lines))

    def is_silenced(file: Path, line: int, code: str) -> bool:
        lines, is_skipped = read(file)
        violation = Violation(code, str(file), line, 0, "", "".join(lines[line - 1 : line]))
        return (
            is_skipped
            or violation.is_inline_ignored(options.disable_noqa)
            or guides.style_guide_for(str(file)).should_report_error(code) is Decision.Ignored
        )

    return is_silenced


def _is_selected(options: Namespace) -> bool:
    """Tell whether flake8 might show a PAY code. If it cannot, the analysis is wasted."""
    selected = [*(options.select or ()), *(options.extend_select or ())]
    if any(code.startswith(_PREFIX) or _PREFIX.startswith(code) for code in selected):
        return True
    ignored = [*(options.ignore or ()), *(options.extend_ignore or ())]
    return options.select is None and _PREFIX not in ignored


def _real(name: str) -> Path:
    return Path(os.path.realpath(name))


def _project_of(file: Path) -> Path:
    from stripelint.project.root import find_root, is_shared

    root = find_root(file)
    return file if is_shared(root) else root


def _start_method() -> str:
    # Asking without `allow_none` would fix the method for the whole process.
    chosen = multiprocessing.get_start_method(allow_none=True)
    return chosen or multiprocessing.get_all_start_methods()[0]


def _hand_over(answers: _Answers) -> None:
    # Without the file, each worker analyses for itself: slower, but still right.
    with suppress(OSError):
        _handover_file().write_text(json.dumps(asdict(answers)), encoding="ascii")


@cache
def _handover_file() -> Path:
    """One file for the life of the process, because a fork server keeps its first environment."""
    import tempfile

    descriptor, name = tempfile.mkstemp(prefix="stripelint-", suffix=".json")
    os.close(descriptor)
    atexit.register(Path(name).unlink, missing_ok=True)
    os.environ[_HANDOVER_VARIABLE] = name
    return Path(name)


def _receive() -> _Answers | None:
    try:
        return _Answers(**json.loads(Path(os.environ[_HANDOVER_VARIABLE]).read_bytes()))
    except (KeyError, OSError, ValueError):
        return None
