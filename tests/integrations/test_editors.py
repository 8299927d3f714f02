"""The set-ups in docs/editors.md that need no server, read from that page."""

import json
import re
import subprocess

import pytest
from outside import program, snippet

import stripelint
from cli.support import BAD_PROJECT, HARMLESS, write

QUICKFIX = (
    "map(getqflist(), {_, e -> [e.bufnr ? bufname(e.bufnr) : '', e.lnum, e.col, e.text, e.valid]})"
)


@pytest.fixture
def quickfix(tmp_path):
    vim = program("vim")
    write(tmp_path, {"vim/compiler/stripelint.vim": snippet("editors.md", "Vim")})

    def run(*commands):
        script = [
            "set encoding=utf-8",
            f"set runtimepath^={tmp_path / 'vim'} shell=sh",
            "set shellpipe=2>&1\\|tee",  # Vim's own default, but not in batch mode.
            "compiler! stripelint",
            *commands,
            f"call writefile([json_encode({QUICKFIX})], '{tmp_path / 'quickfix.json'}')",
            "qall!",
        ]
        write(tmp_path, {"script.vim": "\n".join(script)})
        command = [vim, "-Nesn", "-u", "NONE", "-i", "NONE", "-S", tmp_path / "script.vim"]
        subprocess.run(command, input=b"", capture_output=True, check=True)
        return json.loads((tmp_path / "quickfix.json").read_text(encoding="utf-8"))

    return run


def test_vim_lists_each_finding_and_nothing_else(root, quickfix):
    write(root, {f"my shop/{name}": text for name, text in BAD_PROJECT.items()})
    expected = [[f.path, f.line, f.column, f"{f.code} {f.message}", 1] for f in stripelint.check()]
    assert expected
    assert quickfix("make") == expected


def test_vim_checks_one_file(root, quickfix):
    write(root, BAD_PROJECT | {"other.py": HARMLESS})
    assert quickfix("edit other.py", "make %") == []


def test_vim_shows_a_failure(root, quickfix):
    write(root, {"pyproject.toml": "[tool.stripelint]\nignroe = []\n"})
    [(_, _, _, text, _)] = quickfix("make")
    assert "Did you mean `ignore`?" in text


def test_the_vs_code_task_matches_the_output(root):
    write(root, BAD_PROJECT)
    [task] = json.loads(snippet("editors.md", "VS Code, through flake8 or a task"))["tasks"]
    pattern = task["problemMatcher"]["pattern"]
    output = subprocess.run(task["command"].split(), capture_output=True, text=True).stdout
    matches = [re.match(pattern["regexp"], line) for line in output.splitlines()]
    fields = ("file", "line", "column", "code", "message")
    assert matches
    assert [[match[pattern[name]] for name in fields] for match in matches] == [
        [f.path, str(f.line), str(f.column), f.code, f.message] for f in stripelint.check()
    ]
