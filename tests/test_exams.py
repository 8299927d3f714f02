"""The exams, as tests. `exams/open.toml` lists what they still show to be wrong."""

import tomllib
from pathlib import Path

import pytest

from benchmarks import exam

pytestmark = pytest.mark.slow

EXAMS = Path(__file__).parent / "exams"
OPEN = tomllib.loads((EXAMS / "open.toml").read_text(encoding="utf-8"))


def name(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("path", sorted(EXAMS.glob("*/*.toml")), ids=name)
def test_paper(path, tmp_path):
    paper, known = exam.read(path), OPEN.get(name(path), {})
    correct = exam.answer(paper.files, tmp_path)
    grades = {defect.name: grade for defect, grade in exam.sit(paper, correct, tmp_path)}

    assert sorted(correct.codes) == known.get("reported", [])
    assert {exam.Grade.BLIND, exam.Grade.SAFE}.isdisjoint(grades.values())
    lost = {defect for defect, grade in grades.items() if grade is not exam.Grade.FOUND}
    assert lost <= set(known.get("not-found", []))


def test_a_handler_that_seems_to_do_nothing_is_graded_blind(tmp_path):
    idle = """
import stripe
from flask import Flask, request
app = Flask(__name__)
@app.post("/stripe")
def receive():
    stripe.Webhook.construct_event(request.data, request.headers["Stripe-Signature"], SECRET)
    return ""
"""
    answer = exam.answer({"app.py": idle}, tmp_path)

    assert exam.grade(exam.Defect("none", "", ["PAY301"], []), answer, answer) is exam.Grade.BLIND
