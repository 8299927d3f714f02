"""When to check, on a thread of its own, and which results are still worth showing."""

import asyncio
import gc
import math
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from pathlib import Path
from typing import Protocol, TypeVar

from stripelint.engine.session import Outdated
from stripelint.findings import Finding
from stripelint.project.root import real_path
from stripelint.server.workspace import Marks, Results, Workspace

_Answer = TypeVar("_Answer")

_PAUSE = 0.05
"""Seconds for a burst of keystrokes or file events to end."""
# Looking for changes on disk takes a fiftieth of the time, within these bounds in seconds.
_IDLE_FACTOR, _SHORTEST_IDLE, _LONGEST_IDLE = 50, 2.0, 60.0


class Client(Protocol):
    watches_files: bool

    def folders(self) -> Collection[Path]: ...
    def texts(self) -> Mapping[Path, str]: ...
    def busy(self) -> AbstractAsyncContextManager[None]: ...
    def show_results(self) -> None: ...
    def show_marks(self) -> None: ...
    def show_crash(self, error: Exception) -> None: ...


class Scheduler:
    def __init__(self, workspace: Workspace, client: Client) -> None:
        self.results: list[Results] = []
        self.marks: list[Marks] = []
        self.settled = asyncio.Event()
        """Set while the results and the marks are those of the latest texts."""
        self._workspace = workspace
        self._client = client
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._wanted = asyncio.Event()
        self._fixes: dict[Finding, asyncio.Future[tuple[str, str] | None]] = {}

    def request(self, changed: Collection[Path] = ()) -> None:
        """Ask for a check. Work in hand that rests on a changed file is given up."""
        self._workspace.session.changed |= set(map(real_path, changed))
        self.settled.clear()
        self._wanted.set()

    async def run(self) -> None:
        await self._round()
        # What is alive now is mostly imported code, which no later collection need walk.
        await self._perform(gc.freeze)
        idle, cheapest = _SHORTEST_IDLE, math.inf
        while True:
            with suppress(TimeoutError):
                limit = None if self._client.watches_files else idle
                await asyncio.wait_for(self._wanted.wait(), limit)
            start = time.process_time()
            await self._round()
            cheapest = min(cheapest, time.process_time() - start)
            idle = min(max(_IDLE_FACTOR * cheapest, _SHORTEST_IDLE), _LONGEST_IDLE)

    async def fixed(self, finding: Finding) -> tuple[str, str] | None:
        """As `Workspace.fixed`, or nothing if an edit comes in between."""
        if finding not in self._fixes:
            self._fixes[finding] = self._perform(lambda: self._fix(finding))
        # An editor asks again, and cancels, with every move of the cursor.
        texts = await asyncio.shield(self._fixes[finding])
        return texts if self.settled.is_set() else None

    def close(self) -> None:
        self._workspace.session.has_ended = True
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def _round(self) -> None:
        await asyncio.sleep(_PAUSE)
        # A fix that is being tried must still see the changes that end it.
        await self._perform(lambda: None)
        await self._check()
        if not self._wanted.is_set():
            self.settled.set()
        await self._perform(self._workspace.tidy)

    async def _check(self) -> None:
        workspace, client = self._workspace, self._client
        folders, texts = client.folders(), client.texts()
        is_asked_for = self._wanted.is_set()
        if is_asked_for:
            self._fixes = {}
        self._wanted.clear()
        workspace.session.changed = frozenset()
        try:
            async with client.busy() if is_asked_for else nullcontext():
                results = await self._perform(lambda: workspace.check(folders, texts))
            if client.texts() == texts:
                if results != self.results:
                    self.results, self._fixes = results, {}
                client.show_results()
            # Also for results that came too late: the next check may reuse them.
            marks = await self._perform(workspace.marks)
            if client.texts() == texts and marks != self.marks:
                self.marks = marks
                client.show_marks()
        except Outdated:
            pass
        except Exception as error:
            # Marks that may be wrong are worse than none.
            self.marks = []
            client.show_marks()
            client.show_crash(error)

    def _fix(self, finding: Finding) -> tuple[str, str] | None:
        try:
            return self._workspace.fixed(finding)
        except Outdated:
            return None

    def _perform(self, work: Callable[[], _Answer]) -> asyncio.Future[_Answer]:
        return asyncio.get_running_loop().run_in_executor(self._thread, work)
