"""Plays an editor to `stripelint server`, in the protocol's own JSON."""

import json
import os
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self

from benchmarks.processes import STRIPELINT

_PATIENCE = 600
CAPABILITIES = {
    "workspace": {
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "codeLens": {"refreshSupport": True},
    },
    "textDocument": {"hover": {"contentFormat": ["markdown"]}},
    "window": {"workDoneProgress": True},
}


class Editor:
    def __init__(
        self,
        folder: Path,
        *,
        command: Sequence[str] = (*STRIPELINT, "server"),
        variables: Mapping[str, str] | None = None,
        capabilities: Mapping[str, Any] = CAPABILITIES,
    ) -> None:
        self.diagnostics: dict[str, Any] = {}
        """The last that were published, by URI."""
        self.received: list[Any] = []
        self._process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **(variables or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.pid = self._process.pid
        self._inbox: SimpleQueue[Any] = SimpleQueue()
        self._numbers = count(1)
        self.open: set[Path] = set()
        threading.Thread(target=self._listen, daemon=True).start()
        folders = [{"uri": folder.as_uri(), "name": folder.name}]
        self.request("initialize", capabilities=capabilities, workspaceFolders=folders)
        self.notify("initialized")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()

    def notify(self, method: str, **params: Any) -> None:
        self._send(method=method, params=params)

    def request(self, method: str, **params: Any) -> Any:
        number = next(self._numbers)
        self._send(id=number, method=method, params=params or None)
        reply = self.wait(lambda each: each.get("id") == number)
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["result"]

    def send_text(self, file: Path, text: str) -> int:
        """Open or change a file, and return the text's version."""
        document = {"uri": file.as_uri(), "version": (version := next(self._numbers))}
        if file in self.open:
            changes = [{"text": text}]
            self.notify("textDocument/didChange", textDocument=document, contentChanges=changes)
        else:
            self.open.add(file)
            item = document | {"languageId": "python", "text": text}
            self.notify("textDocument/didOpen", textDocument=item)
        return version

    def type(self, file: Path, text: str) -> None:
        """As `send_text`, and wait for its diagnostics."""
        version = self.send_text(file, text)
        self.wait(lambda each: (each.get("params") or {}).get("version") == version)

    def close(self, file: Path) -> None:
        self.open.remove(file)
        self.notify("textDocument/didClose", textDocument={"uri": file.as_uri()})

    def settle(self, file: Path) -> Any:
        """Return a file's code lenses, which come when all that was asked for is done."""
        return self.request("textDocument/codeLens", textDocument={"uri": file.as_uri()})

    def quit(self) -> int:
        self.request("shutdown")
        self._send(method="exit")
        return self._process.wait(_PATIENCE)

    def wait(self, is_wanted: Callable[[Any], bool]) -> Any:
        while (message := self._inbox.get(timeout=_PATIENCE)) is not None:
            self.received.append(message)
            if message.get("method") == "textDocument/publishDiagnostics":
                self.diagnostics[message["params"]["uri"]] = message["params"]["diagnostics"]
            elif "method" in message and "id" in message:
                self._send(id=message["id"], result=None)
            if is_wanted(message):
                return message
        raise EOFError("The server has gone.")

    def _send(self, **message: Any) -> None:
        assert self._process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._process.stdin.flush()

    def _listen(self) -> None:
        stream = self._process.stdout
        assert stream
        length = 0
        for line in stream:
            if line.startswith(b"Content-Length:"):
                length = int(line.partition(b":")[2])
            elif not line.strip():
                self._inbox.put(json.loads(stream.read(length)))
        self._inbox.put(None)
