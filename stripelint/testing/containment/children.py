"""Shuts child processes off from Stripe. They cannot reach the fake, so a call is an error."""

import multiprocessing.process
import multiprocessing.reduction
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from stripelint.testing.containment import scope, wire, work

# Takes the place of the installation's own `sitecustomize`, so it runs that too.
_SITECUSTOMIZE = """\
import sys
import _stripelint_wire
_stripelint_wire.seal({bases!r}, {log!r})
sys.path.remove({folder!r})
own = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = own
"""


class Seal:
    """What a process needs to shut itself off."""

    def __init__(self, bases: list[str]) -> None:
        self.bases = bases
        self.parent = os.getpid()
        self.folder = tempfile.mkdtemp(dir=_folder(self.parent).name)
        self.log = str(Path(self.folder, "calls"))
        Path(self.log).touch()
        shutil.copy(wire.__file__, Path(self.folder, "_stripelint_wire.py"))
        text = _SITECUSTOMIZE.format(bases=bases, log=self.log, folder=self.folder)
        Path(self.folder, "sitecustomize.py").write_text(text, encoding="utf-8")

    def calls(self) -> list[str]:
        """The hosts that children have tried to reach."""
        return Path(self.log).read_text(encoding="utf-8").split()

    def path(self, environment: Mapping[str, str]) -> str:
        return os.pathsep.join(filter(None, [self.folder, environment.get("PYTHONPATH")]))


@cache
def _folder(pid: int) -> tempfile.TemporaryDirectory[str]:
    """Kept to the end of the process, as a child may start up after its check."""
    return tempfile.TemporaryDirectory(prefix="stripelint-")


_seals: list[Seal] = []
sealed: wire.Check | None = None
"""In a child of a check: what stops its calls."""


@contextmanager
def sealing(bases: list[str], check: wire.Check) -> Iterator[Seal]:
    """`check` is for the URLs on a command line."""
    _install(check)
    seal, before = Seal(bases), os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = seal.path(os.environ)
    _seals.append(seal)
    try:
        yield seal
    finally:
        # The outermost stays, for the children of work that outlives it.
        if scope.hosts:
            _seals.pop()
        if before is None:
            os.environ.pop("PYTHONPATH", None)
        else:
            os.environ["PYTHONPATH"] = before


def _due() -> Seal | None:
    """The seal for a process that the running code starts or writes to."""
    return _seals[-1] if scope.hosts or scope.current().state is not scope.State.FREE else None


def _apply(seal: Seal | None, message: Any = None) -> Any:
    global sealed
    if seal and seal.parent != os.getpid():
        sealed = wire.seal(seal.bases, seal.log)
    return message


class _Envelope:
    """Seals the process that unpickles it, and is then the message."""

    def __init__(self, seal: Seal, message: Any) -> None:
        self._arguments = seal, message

    def __reduce__(self) -> tuple[Any, ...]:
        return _apply, self._arguments


@cache
def _install(check: wire.Check) -> None:
    wire.wrap(subprocess.Popen, "__init__", partial(_popen, check))
    wire.wrap(multiprocessing.process.BaseProcess, "start", _start)
    wire.wrap(multiprocessing.reduction.ForkingPickler, "dumps", _dumps)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: _apply(_due()))


def _popen(
    check: wire.Check,
    init: Callable[..., None],
    /,
    process: Any,
    args: Any,
    *rest: Any,
    **options: Any,
) -> None:
    command = " ".join(map(str, args)) if isinstance(args, list | tuple) else str(args)
    if seal := _due():
        given = options.get("env")
        environment = os.environ if given is None else given
        if seal.folder not in environment.get("PYTHONPATH", ""):
            options["env"] = {**environment, "PYTHONPATH": seal.path(environment)}
        # A program such as curl cannot be sealed.
        for host, port in re.findall(r"https?://([\w.-]+):?(\d*)", command):
            check(host, int(port or 443))
    init(process, args, *rest, **options)
    name = Path(command.partition(" ")[0]).name
    scope.current().add(work.Child(name, lambda: process.poll() is None, process.kill))


def _start(start: Callable[..., None], process: Any) -> None:
    if seal := _due():
        # A fork server was started earlier, with the environment of that time.
        process._stripelint_seal = _Envelope(seal, None)
    name = getattr(process._target, "__name__", type(process).__name__)
    is_pool = getattr(process._target, "__module__", "") == "multiprocessing.pool"
    start(process)
    if not is_pool:
        scope.current().add(work.Child(name, process.is_alive, process.kill))


def _dumps(dumps: Callable[..., Any], message: Any, protocol: int | None = None) -> Any:
    """Pools, queues and pipes all send through this, to processes that may be older."""
    return dumps(_Envelope(_seals[-1], message) if scope.hosts else message, protocol)
