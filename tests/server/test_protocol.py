"""`stripelint server` as an editor meets it."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.request import url2pathname

import pytest
from markdown_it import MarkdownIt

from benchmarks.editor import Editor
from benchmarks.processes import STRIPELINT
from cli.support import BAD_PROJECT, HARMLESS, KEYED, REFUND, UNKEYED, UNVERIFIED, write
from stripelint.server.wording import markdown

CENTS = """\
import stripe


def charge(order):
    price = float(order.price)
    note = "😀"; stripe.PaymentIntent.create(amount=int(price * 100), currency="usd")
"""
DETOUR = '\n\n\x0c\nNOTE = "\u2028"\n'


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One server for the tests that need no set-up of their own: it is slow to start."""
    folder = tmp_path_factory.mktemp("server")
    with Editor(folder, variables={"STRIPELINT_CACHE_DIR": str(folder / "cache")}) as editor:
        editor.folder = {"uri": folder.as_uri(), "name": ""}
        yield editor
        assert editor.quit() == 0


@pytest.fixture
def editor(shared, root):
    """The project is the editor's only folder, and none of its files is open."""
    for file in list(shared.open):
        shared.close(file)
    old, shared.folder = shared.folder, {"uri": root.as_uri(), "name": ""}
    event = {"added": [shared.folder], "removed": [old]}
    shared.notify("workspace/didChangeWorkspaceFolders", event=event)
    shared.settle(root / "app.py")
    shared.received.clear()
    return shared


def save(editor, root, files):
    write(root, files)
    changes = [{"uri": (root / name).as_uri(), "type": 2} for name in files]
    editor.notify("workspace/didChangeWatchedFiles", changes=changes)
    editor.settle(root / "app.py")


def shown(editor):
    return sorted(
        f"{uri.rpartition('/')[2]}:{each['range']['start']['line'] + 1} {each['code']}"
        for uri, diagnostics in editor.diagnostics.items()
        for each in diagnostics
    )


def offset(text, position):
    """An index into a text, from a position in UTF-16 units."""
    lines = text.encode().splitlines(keepends=True)
    before = b"".join(lines[: position["line"]]).decode()
    units = text[len(before) :].encode("utf-16-le")[: 2 * position["character"]]
    return len(before) + len(units.decode("utf-16-le"))


def covered(text, span):
    return text[offset(text, span["start"]) : offset(text, span["end"])]


def ask(editor, method, file, **params):
    return editor.request(f"textDocument/{method}", textDocument={"uri": file.as_uri()}, **params)


def hover(editor, file, line):
    found = ask(editor, "hover", file, position={"line": line - 1, "character": 0})
    return found and found["contents"]["value"]


def actions(editor, file, text, line):
    """The text after each action that is offered at a line, by its title."""
    span = {side: {"line": line - 1, "character": 0} for side in ("start", "end")}
    texts = {}
    for action in ask(editor, "codeAction", file, range=span, context={"diagnostics": []}):
        [edit] = action["edit"]["changes"][file.as_uri()]
        start, end = (offset(text, edit["range"][side]) for side in ("start", "end"))
        texts[action["title"]] = text[:start] + edit["newText"] + text[end:]
    return texts


def complaints(editor):
    return [
        m["params"]["message"] for m in editor.received if m.get("method") == "window/showMessage"
    ]


def test_an_unsaved_edit_lights_up_another_file(editor, root):
    save(editor, root, KEYED)
    [lens] = editor.settle(root / "app.py")
    assert lens["command"]["title"].startswith("forged: safe · repeated: safe · reordered: ")
    assert covered(KEYED["app.py"], lens["range"]) == "def stripe_webhook():"

    editor.type(root / "db/2.sql", UNKEYED["db/2.sql"])
    assert shown(editor) == ["app.py:16 PAY301"]
    [diagnostic] = editor.diagnostics[(root / "app.py").as_uri()]
    page = Path(url2pathname(diagnostic["codeDescription"]["href"].removeprefix("file://")))
    assert page.read_text().startswith("# PAY301")
    first = diagnostic["relatedInformation"][0]
    assert "stripe_webhook" in covered(KEYED["app.py"], first["location"]["range"])
    assert "repeated: broken" in editor.settle(root / "app.py")[0]["command"]["title"]
    assert "How it breaks:\n\n1. Stripe delivers" in hover(editor, root / "app.py", 16)
    assert "Repeated: broken\n\n- app.py:16: PAY301" in hover(editor, root / "app.py", 11)
    assert hover(editor, root / "app.py", 1) is None

    editor.close(root / "db/2.sql")
    editor.settle(root / "app.py")
    assert shown(editor) == []


def test_changes_on_disk(editor, root):
    save(editor, root, {"refunds.py": REFUND})
    save(editor, root, {"stripelint.toml": "ignroe = []"})
    editor.type(root / "refunds.py", "\n" + REFUND)
    assert shown(editor) == ["refunds.py:6 PAY201"]
    [complaint] = complaints(editor)
    assert "Did you mean `ignore`?" in complaint
    save(editor, root, {"stripelint.toml": 'ignore = ["PAY201"]'})
    assert shown(editor) == []


def test_findings_move_with_a_text_that_does_not_parse(editor, root):
    save(editor, root, BAD_PROJECT)
    broken = "def (\n\n" + UNVERIFIED
    editor.type(root / "app.py", broken)
    assert shown(editor) == ["app.py:12 PAY101", "app.py:16 PAY301"]
    assert "PAY301" in hover(editor, root / "app.py", 16)
    [text] = actions(editor, root / "app.py", broken, 16).values()
    assert "        # stripelint: ignore[PAY301]\n        user.credits += 10" in text
    editor.type(root / "app.py", "(")
    assert shown(editor) == ["app.py:1 PAY101", "app.py:1 PAY301"]


def test_only_the_last_of_a_burst_is_shown(editor, root):
    for number in range(20):
        editor.send_text(root / "refunds.py", "\n" * number + REFUND)
    editor.type(root / "refunds.py", "\n" * 20 + REFUND)
    published = [m["params"] for m in editor.received if "diagnostics" in (m.get("params") or {})]
    last = published[-1]["version"]
    for each in published:
        assert each["diagnostics"][0]["range"]["start"]["line"] == 24 - (last - each["version"])


@pytest.mark.parametrize(
    ("text", "encoding", "is_open"),
    [
        (CENTS, "utf-8", True),
        ("\ufeff" + CENTS.replace("\n\n\n", DETOUR).replace("\n", "\r\n"), "utf-8", True),
        (CENTS.replace("\n", "\r"), "utf-8-sig", False),
        ("# coding: latin-1\n" + CENTS.replace("😀", "é"), "latin-1", False),
        ("# coding: shift_jis\n" + CENTS.replace("😀", "円"), None, True),
    ],
    ids=["astral", "bom-crlf-form-feed", "cr", "latin-1", "unsaved-shift-jis"],
)
def test_positions_and_edits(editor, root, text, encoding, is_open):
    file = root / "pay.py"
    if encoding:
        file.write_bytes(text.encode(encoding))
    if is_open:
        editor.type(file, text)
    editor.notify("textDocument/didSave", textDocument={"uri": file.as_uri()})
    editor.settle(file)
    [span] = [d["range"] for d in editor.diagnostics[file.as_uri()] if d["code"] == "PAY604"]
    assert covered(text, span) == "int(price * 100)"

    editor.type(file, text)
    offered = actions(editor, file, text, span["start"]["line"] + 1)
    fixed = text.replace("int(price * 100)", "int(round(price * 100, 6))")
    assert offered["Fix PAY604 (truncated-amount)"] == fixed
    suppressed = offered["Suppress PAY604 for this statement"]
    end = text[text.index("    note") - 2 :][:2].lstrip(")")
    assert suppressed == text.replace("    note", f"    # stripelint: ignore[PAY604]{end}    note")
    editor.type(file, suppressed)
    assert not any("PAY604" in each or "PAY002" in each for each in shown(editor))


def test_a_fix_is_judged_with_the_other_unsaved_texts(editor, root):
    text = CENTS.replace("float(order.price)", "price_of(order)").replace(
        "import stripe", "import stripe\nfrom prices import price_of"
    )
    save(editor, root, {"pay.py": text, "prices.py": "def price_of(order):\n    return 1\n"})
    editor.type(root / "prices.py", "def price_of(order):\n    return float(order.price)\n")
    editor.type(root / "pay.py", text)
    assert "Fix PAY604 (truncated-amount)" in actions(editor, root / "pay.py", text, 7)


def test_no_message_holds_a_secret(editor, root):
    text = HARMLESS.replace('os.environ["WEBHOOK_SECRET"]', '"hunter2-hunter2"')
    editor.type(root / "app.py", text)
    [line] = [
        each["range"]["start"]["line"] + 1
        for each in editor.diagnostics[(root / "app.py").as_uri()]
    ]
    editor.settle(root / "app.py")
    assert "PAY103" in hover(editor, root / "app.py", line)
    assert "Forged" in hover(editor, root / "app.py", 10)
    assert actions(editor, root / "app.py", text, line)
    assert "hunter2" not in json.dumps(editor.received)


def test_a_folder_behind_a_link_keeps_the_editors_name_for_it(editor, root):
    link = root.parent / "my café #1"
    link.symlink_to(root)
    write(root, BAD_PROJECT)
    old, editor.folder = editor.folder, {"uri": link.as_uri(), "name": ""}
    event = {"added": [editor.folder], "removed": [old]}
    editor.notify("workspace/didChangeWorkspaceFolders", event=event)
    editor.type(link / "refunds.py", REFUND)
    marked = {uri for uri, diagnostics in editor.diagnostics.items() if diagnostics}
    assert marked == {(link / name).as_uri() for name in ("app.py", "refunds.py")}


def test_a_text_without_a_file_and_a_malformed_message_do_no_harm(editor, root):
    item = {"uri": "untitled:1", "version": 1, "languageId": "python", "text": REFUND}
    editor.notify("textDocument/didOpen", textDocument=item)
    editor.notify("textDocument/didChange", nonsense=True)
    editor.type(root / "refunds.py", REFUND)
    assert shown(editor) == ["refunds.py:5 PAY201"]


@pytest.mark.parametrize(
    "text",
    [
        "![x](http://example.test/x.png) and [y](command:run) <img src=x> &amp;",
        "a stray `then **bold**`<b>` `` [z](a) `",
        "# heading _em_ ~~gone~~ \\* snake_case_name",
        "1. item",
        "- item",
        "line\n\n    block\x1b[31m",
    ],
)
def test_analysed_text_never_becomes_markup(text):
    parser = MarkdownIt().enable("strikethrough")
    opening, inline, _ = parser.parse(markdown(text))
    assert opening.type == "paragraph_open"
    assert {each.type for each in inline.children} <= {"text", "code_inline"}
    read = "".join(e.content if e.type == "text" else f"`{e.content}`" for e in inline.children)
    assert read == text.replace("\n", "\\n").replace("\x1b", "\\x1b")


FAULTY = """
import sys
from stripelint.cli import main
import stripelint.report.map.build as module
real = module.build
def build(examination, scope):
    if examination.analysis.findings:
        raise KeyError("hunter2")
    return real(examination, scope)
module.build = build
sys.exit(main(["server"]))
"""


@pytest.mark.slow
def test_it_survives_an_internal_error(root):
    write(root, KEYED)
    with Editor(root, command=[sys.executable, "-P", "-c", FAULTY]) as editor:
        editor.type(root / "db/2.sql", "")
        assert (editor.settle(root / "app.py"), shown(editor)) == ([], ["app.py:16 PAY301"])
        [complaint] = complaints(editor)
        assert ("KeyError" in complaint, "hunter2" in complaint) == (True, False)
        editor.close(root / "db/2.sql")
        assert (len(editor.settle(root / "app.py")), shown(editor)) == (1, [])


@pytest.mark.slow
def test_a_plain_client_gets_plain_text_and_the_disk_is_watched_for_it(root):
    write(root, KEYED)
    with Editor(root, capabilities={}) as editor:
        editor.settle(root / "app.py")
        write(root, UNKEYED)
        editor.wait(lambda _: shown(editor))
        found = ask(editor, "hover", root / "app.py", position={"line": 15, "character": 0})
        assert found["contents"]["kind"] == "plaintext"
        assert not [each for each in editor.received if "method" in each and "id" in each]


@pytest.mark.slow
def test_a_script_that_means_the_folder_fails_with_a_hint():
    done = subprocess.run([*STRIPELINT, "server"], input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout, "`./server`" in done.stderr) == (2, "", True)
