"""A trace tells the calls as they are written."""

import pytest
from analysis.programs import CREDIT, paid
from harness import run, split_files

DECORATORS = """
def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)
    return wrapper

def retried(times):
    def decorate(function):
        def inner(*args):
            return function(*args)
        return inner
    return decorate

def registered(function):
    HANDLERS["paid"] = function
    return function

HANDLERS = {}
"""


def calls(tmp_path, body, module, on_view=""):
    files = split_files(paid(f"{body}\n# module:\n{DECORATORS}\n{module}"))
    files["app.py"] = files["app.py"].replace("def webhook", f"{on_view}def webhook")
    (found,) = (each for each in run(tmp_path, files).findings if each.code == "PAY301")
    lines = files["app.py"].split("\n")
    return [(lines[s.line - 1].strip(), s.note) for s in found.trace if s.note.startswith("calls")]


@pytest.mark.parametrize("stack", ["", "@logged\n", "@retried(3)\n", "@logged\n@retried(3)\n" * 2])
def test_a_call_through_decorators_is_one_call(tmp_path, stack):
    found = calls(tmp_path, "credit(obj)", f"{stack}def credit(obj):\n    {CREDIT}", on_view=stack)
    assert found == [("credit(obj)", "calls `credit`")]


def test_a_dispatcher_is_no_wrapper(tmp_path):
    module = (
        "class Router:\n    def send(self, obj):\n        HANDLERS['paid'](obj)\n"
        f"@registered\n@logged\ndef credit(obj):\n    {CREDIT}"
    )
    assert calls(tmp_path, "Router().send(obj)", module) == [
        ("Router().send(obj)", "calls `send`"),
        ("HANDLERS['paid'](obj)", "calls `credit`"),
    ]


def test_a_wrapper_that_does_the_work_is_named_with_its_decorator(tmp_path):
    module = (
        f"def paying(function):\n    def wrapper(obj):\n        {CREDIT}\n    return wrapper\n"
        "@paying\ndef thank(obj):\n    pass"
    )
    assert calls(tmp_path, "thank(obj)", module) == [("thank(obj)", "calls `paying.wrapper`")]
