"""Correct programs, each with the one edit that breaks it."""

import pytest
from analysis.programs import module
from harness import expect

WORK = """
def handle(event):
    if event["type"] == "payment_intent.succeeded":
        obj = event["data"]["object"]
        $MARK_PAID
def check(body, headers):
    return stripe.Webhook.construct_event(body, headers["Stripe-Signature"], SECRET)
"""
FLASK = """
from flask import Blueprint, Flask, abort, g, jsonify, request, session
app = Flask(__name__)
"""
FASTAPI = """
from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.middleware.base import BaseHTTPMiddleware
app = FastAPI()
"""
DRF = """
from rest_framework import authentication, parsers, permissions, views
from rest_framework.response import Response
"""


def variant(source, old, new, code):
    """The program with one edit, and the finding that the edit brings at `# here`."""
    assert source.count(old) == 1
    return source.replace(old, new).replace("# here", f"# expect: {code}")


def twins(**programs):
    """Each is a correct program, and the arguments of `variant` that break it."""
    return pytest.mark.parametrize("twin", programs.values(), ids=[*programs])


def both(tmp_path, twin):
    source, *edit = twin
    assert len(expect(tmp_path / "good", module(WORK + source)).handlers) == 1
    expect(tmp_path / "bad", module(WORK + variant(source, *edit)))
