"""The conversation with the editor."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Collection, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from enum import Enum, auto
from operator import attrgetter
from pathlib import Path
from typing import Any
from uuid import uuid4

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from stripelint import __version__, api
from stripelint.fixes import FIXABLE
from stripelint.project.conventions import PIN_SUFFIXES, SCHEMA_SUFFIXES, VCS_FOLDERS
from stripelint.project.root import real_path
from stripelint.report.terminal import escape
from stripelint.server import features
from stripelint.server.places import Document, Editor
from stripelint.server.schedule import Scheduler
from stripelint.server.workspace import Workspace

# The analysis recurses deeply, and on some systems a thread gets half a megabyte.
_STACK_SIZE = 64 * 1024 * 1024
_QUIET_SECONDS = 1
_INPUTS = (".py", ".pyw", ".wsgi", ".json", ".gitignore", *SCHEMA_SUFFIXES, *PIN_SUFFIXES)
_NEVER_READ = frozenset({*VCS_FOLDERS, "__pycache__", "node_modules"})
_WATCHERS = (
    types.FileSystemWatcher(f"**/*{{{','.join(_INPUTS)}}}"),
    # Of a folder that is moved or deleted, only the folder's own name is told.
    types.FileSystemWatcher("**/*", types.WatchKind.Create | types.WatchKind.Delete),
)


class Ending(Enum):
    NO_CLIENT = auto()
    CUT_OFF = auto()
    SHUT_DOWN = auto()


class Server(LanguageServer):
    def __init__(self, workspace: Workspace) -> None:
        # pygls applies a partial change by `splitlines`, and a form feed would throw it off.
        super().__init__("stripelint", __version__, types.TextDocumentSyncKind.Full)
        self.scheduler = Scheduler(workspace, self)
        self.watches_files = False
        self.ending = Ending.NO_CLIENT
        self.checking: asyncio.Task[None] | None = None
        self._published: dict[str, tuple[int | None, list[types.Diagnostic]]] = {}
        self._failures: set[str] = set()
        self._crashes: set[str] = set()

    def supports(self, capability: str) -> Any:
        # A client may leave out any level of it.
        with suppress(AttributeError):
            return attrgetter(capability)(self.client_capabilities)

    def folders(self) -> list[Path]:
        named = [each.uri for each in self.workspace.folders.values()]
        return _files(named or [self.workspace.root_uri or ""])

    def texts(self) -> dict[Path, str]:
        return {file: document.text for file, document in self._documents().items()}

    def editor(self) -> Editor:
        return Editor(
            {real_path(file): document for file, document in self._documents().items()},
            {real_path(folder): folder for folder in self.folders()},
            self.workspace.position_codec,
        )

    @asynccontextmanager
    async def busy(self) -> AsyncIterator[None]:
        """Show that a check is under way, once it takes a while."""
        token, progress = str(uuid4()), self.work_done_progress

        async def show() -> None:
            await asyncio.sleep(_QUIET_SECONDS)
            if self.supports("window.work_done_progress"):
                with suppress(JsonRpcException):
                    await progress.create_async(token)
                    progress.begin(token, types.WorkDoneProgressBegin("Checking Stripe code"))

        showing = asyncio.create_task(show())
        try:
            yield
        finally:
            showing.cancel()
            if token in progress.tokens:
                progress.end(token, types.WorkDoneProgressEnd())

    def show_results(self) -> None:
        editor, results = self.editor(), self.scheduler.results
        found = features.diagnostics(results, editor)
        versions = {each.uri: each.version for each in editor.documents.values()}
        now = {uri: (versions.get(uri), found.get(uri, [])) for uri in (*found, *versions)}
        nothing: tuple[None, list[types.Diagnostic]] = (None, [])
        changed = {
            uri for uri in {*now, *self._published} if now.get(uri) != self._published.get(uri)
        }
        # An edited file comes last, so that its version tells that the others are up to date.
        for uri in sorted(
            changed, key=lambda u: (versions.get(u) != self._published.get(u, nothing)[0], u)
        ):
            version, diagnostics = now.get(uri, nothing)
            self.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(uri, diagnostics, version)
            )
        self._published = now
        failures = {failure for each in results for failure in each.failures}
        for failure in sorted(failures - self._failures):
            self._complain(failure)
        self._failures = failures

    def show_marks(self) -> None:
        if self.supports("workspace.code_lens.refresh_support"):
            self.workspace_code_lens_refresh(None)

    def show_crash(self, error: Exception) -> None:
        if (text := api.describe_crash(error)) not in self._crashes:
            self._crashes.add(text)
            self._complain(text)

    def report_server_error(self, error: Exception, source: object) -> None:
        # pygls would show the exception's text, which may quote a secret.
        if not isinstance(error, JsonRpcException):
            self.show_crash(error)

    def _complain(self, text: str) -> None:
        message = f"stripelint could not finish its check. {escape(text)}"
        self.window_show_message(types.ShowMessageParams(types.MessageType.Error, message))

    def _documents(self) -> dict[Path, Document]:
        return {
            file: Document(each.uri, each.source, each.version)
            for each in self.workspace.text_documents.values()
            for file in _files([each.uri])
        }


def serve(workspace: Workspace) -> Ending:
    """Talk on stdin and stdout until the client goes."""
    # pygls logs whole messages, and so whole files, which editors write to disk.
    logging.getLogger("pygls").addHandler(logging.NullHandler())
    threading.stack_size(_STACK_SIZE)
    server = Server(workspace)
    for method, handler in _HANDLERS.items():
        server.feature(method, _OPTIONS.get(method))(handler)
    try:
        server.start_io()
    finally:
        server.scheduler.close()
    return server.ending


def _files(uris: Iterable[str]) -> list[Path]:
    """A text that has never had a file, or is a revision of one, is in no project."""
    return [Path(path) for uri in uris if (path := to_fs_path(uri))]


def _real(uri: str) -> Collection[Path]:
    return [real_path(file) for file in _files([uri])]


async def _initialized(ls: Server, _: types.InitializedParams) -> None:
    ls.ending = Ending.CUT_OFF
    ls.checking = asyncio.create_task(ls.scheduler.run())
    ls.scheduler.request()
    if ls.supports("workspace.did_change_watched_files.dynamic_registration"):
        options = types.DidChangeWatchedFilesRegistrationOptions(_WATCHERS)
        watching = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        with suppress(JsonRpcException):
            await ls.client_register_capability_async(types.RegistrationParams([watching]))
            ls.watches_files = True


def _shutdown(ls: Server, _: None) -> None:
    ls.ending = Ending.SHUT_DOWN
    if ls.checking:
        ls.checking.cancel()
    ls.scheduler.close()


def _check_again(ls: Server, _: object) -> None:
    ls.scheduler.request()


def _edited(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    ls.scheduler.request(_files([params.text_document.uri]))


def _changed_on_disk(ls: Server, params: types.DidChangeWatchedFilesParams) -> None:
    files = _files(each.uri for each in params.changes)
    if read := [each for each in files if _NEVER_READ.isdisjoint(each.parts)]:
        # Saving an open file changes nothing that the running check has not seen.
        ls.scheduler.request(set(read) - ls.texts().keys())


def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    has_markdown = types.MarkupKind.Markdown in (
        ls.supports("text_document.hover.content_format") or ()
    )
    kind = types.MarkupKind.Markdown if has_markdown else types.MarkupKind.PlainText
    known = ls.scheduler
    for file in _real(params.text_document.uri):
        return features.hover(known.results, known.marks, ls.editor(), file, params.position, kind)
    return None


async def _lenses(ls: Server, params: types.CodeLensParams) -> list[types.CodeLens]:
    await ls.scheduler.settled.wait()
    files = _real(params.text_document.uri)
    return [lens for f in files for lens in features.lenses(ls.scheduler.marks, ls.editor(), f)]


async def _actions(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    only = params.context.only
    if only and types.CodeActionKind.QuickFix not in only:
        return []
    texts, actions = ls.texts(), []

    def findings() -> Iterator[features.Shown]:
        for file in _real(params.text_document.uri):
            yield from features.shown_in(ls.scheduler.results, ls.editor(), file, params.range)

    # Only a fix needs the latest analysis, and an editor waits for the slowest of its servers.
    if any(each.finding.code in FIXABLE for each in findings()):
        await ls.scheduler.settled.wait()
    for shown in findings():
        if shown.finding.code in FIXABLE and shown.page.is_current:
            fixed = await ls.scheduler.fixed(shown.finding)
            actions += [features.fix(shown, *fixed)] if fixed else []
        actions += filter(None, [features.suppression(shown)])
    # Applied to a later text, an edit would land in the wrong place.
    return actions if ls.texts() == texts else []


_HANDLERS: dict[str, Any] = {
    types.INITIALIZED: _initialized,
    types.SHUTDOWN: _shutdown,
    types.TEXT_DOCUMENT_DID_OPEN: _check_again,
    types.TEXT_DOCUMENT_DID_SAVE: _check_again,
    types.TEXT_DOCUMENT_DID_CLOSE: _check_again,
    types.TEXT_DOCUMENT_DID_CHANGE: _edited,
    types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: _check_again,
    types.WORKSPACE_DID_CHANGE_WATCHED_FILES: _changed_on_disk,
    types.TEXT_DOCUMENT_HOVER: _hover,
    types.TEXT_DOCUMENT_CODE_LENS: _lenses,
    types.TEXT_DOCUMENT_CODE_ACTION: _actions,
}
_OPTIONS = {
    types.TEXT_DOCUMENT_CODE_ACTION: types.CodeActionOptions([types.CodeActionKind.QuickFix]),
    types.TEXT_DOCUMENT_CODE_LENS: types.CodeLensOptions(),
}
