"""Each way of receiving a delivery is followed from its raw body to its work."""

import re

import pytest
from analysis.programs import cases, module, using
from harness import expect, run

WORK = """
def handle(event):
    if event["type"] == "payment_intent.succeeded":
        obj = event["data"]["object"]
        $CREDIT  # expect: PAY301
"""
FASTAPI = """
from typing import Annotated
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
app = FastAPI()
"""
DRF = """
from rest_framework import permissions, views, viewsets
from rest_framework.decorators import action, api_view, permission_classes
from rest_framework.response import Response
"""
FLASK = """
from flask import Blueprint, Flask, request
from flask.views import MethodView
app = Flask(__name__)
"""

# `PARSE(body; headers)` becomes a signature check in one test and `json.loads` in the other.
SHAPES = {
    "fastapi": FASTAPI
    + """
@app.post("/hook")
async def hook(request: Request):
    handle(PARSE(await request.body(); request.headers))
""",
    "fastapi_depends": FASTAPI
    + """
async def parsed(request: Request):
    return PARSE(await request.body(); request.headers)
@app.post("/hook")
def hook(event=Depends(parsed)):
    handle(event)
""",
    "fastapi_annotated_alias": FASTAPI
    + """
async def parsed(request: Request):
    return PARSE(await request.body(); request.headers)
Event = Annotated[dict, Depends(parsed)]
@app.post("/hook")
def hook(event: Event):
    handle(event)
""",
    "fastapi_callable_class": FASTAPI
    + """
class Parser:
    async def __call__(self, request: Request):
        return PARSE(await request.body(); request.headers)
@app.post("/hook")
def hook(event=Depends(Parser())):
    handle(event)
""",
    "starlette": """
from starlette.responses import Response
from starlette.routing import Route
async def hook(request):
    handle(PARSE(await request.body(); request.headers))
    return Response()
routes = [Route("/hook", hook, methods=["POST"])]
""",
    "litestar": """
from litestar import Request, post
@post("/hook")
async def hook(request: Request) -> None:
    handle(PARSE(await request.body(); request.headers))
""",
    "django_function": """
@csrf_exempt
def hook(request):
    handle(PARSE(request.body; request.headers))
    return HttpResponse()
""",
    "django_class": """
from django.utils.decorators import method_decorator
from django.views import View
@method_decorator(csrf_exempt, name="dispatch")
class Hook(View):
    def post(self, request):
        handle(PARSE(self.request.body; request.headers))
        return HttpResponse()
""",
    "drf_function": DRF
    + """
@api_view(["POST"])
@permission_classes([permissions.AllowAny])
def hook(request):
    handle(PARSE(request.body; request.headers))
    return Response()
""",
    "drf_action": DRF
    + """
class Billing(viewsets.ViewSet):
    permission_classes = [permissions.IsAuthenticated]
    @action(detail=False, methods=["post"], permission_classes=[])
    def hook(self, request):
        handle(PARSE(request.body; request.headers))
        return Response()
""",
    "ninja": """
from ninja import Router
router = Router()
@router.post("/hook", auth=None)
def hook(request):
    handle(PARSE(request.body; request.headers))
""",
    "flask_blueprint": FLASK
    + """
billing = Blueprint("billing", __name__)
@billing.route("/hook", methods=["POST"])
def hook():
    handle(PARSE(request.data; request.headers))
    return ""
""",
    "flask_method_view": FLASK
    + """
class Hook(MethodView):
    def post(self):
        handle(PARSE(request.get_data(); request.headers))
        return ""
app.add_url_rule("/hook", view_func=Hook.as_view("hook"))
""",
    "pyramid": """
from pyramid.view import view_config
@view_config(route_name="hook", request_method="POST", renderer="json")
def hook(request):
    handle(PARSE(request.body; request.headers))
    return {}
""",
    "aiohttp": """
from aiohttp import web
async def hook(request):
    handle(PARSE(await request.read(); request.headers))
    return web.Response()
web.Application().router.add_post("/hook", hook)
""",
    "falcon": """
import falcon
class Hook:
    def on_post(self, asked, answer):
        handle(PARSE(asked.bounded_stream.read(); asked.headers))
falcon.App().add_route("/hook", Hook())
""",
    "aws_lambda": """
def lambda_handler(event, context):
    handle(PARSE(event["body"]; event["headers"]))
    return {"statusCode": 200}
""",
    "cloud_function": """
import functions_framework
@functions_framework.http
def hook(request):
    handle(PARSE(request.get_data(); request.headers))
    return ""
""",
    "do_post": """
from http.server import BaseHTTPRequestHandler
class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        handle(PARSE(body; self.headers))
        self.send_response(200)
""",
    "grpc": """
import billing_pb2, billing_pb2_grpc
class Billing(billing_pb2_grpc.BillingServicer):
    def StripeWebhook(self, request, context):
        handle(PARSE(request.data; dict(context.invocation_metadata())))
        return billing_pb2.Empty()
""",
}
PARSE = re.compile(r"PARSE\((.+); ((?:[^()]|\(\w*(?:\.\w+\(\))?\))+)\)(\)?)$", re.MULTILINE)


def shape(name, parse):
    return module(WORK + PARSE.sub(parse, SHAPES[name]))


@pytest.mark.parametrize("name", SHAPES)
def test_a_verified_body_is_followed_to_the_work(tmp_path, name):
    source = shape(name, r'stripe.Webhook.construct_event(\1, \2["Stripe-Signature"], SECRET)\3')
    assert len(expect(tmp_path, source).handlers) == 1


@pytest.mark.parametrize("name", SHAPES)
def test_an_unverified_body_is_reported_where_it_is_parsed(tmp_path, name):
    expect(tmp_path, shape(name, r"json.loads(\1)\3  # expect: PAY101"))


@cases(
    using(module, WORK + DRF),
    verifies="""
        class Signed(permissions.BasePermission):
            def has_permission(self, request, view):
                try:
                    $VERIFY
                except stripe.SignatureVerificationError:
                    return False
                return True
        class Hook(views.APIView):
            permission_classes = [Signed]
            def post(self, request):
                handle(request.data)
                return Response()
    """,
    lets_anyone_in="""
        class Hook(views.APIView):
            permission_classes = [permissions.AllowAny]
            def post(self, request):
                handle(request.data)  # expect: PAY101
                return Response()
    """,
)
def test_permission_classes(tmp_path, source):
    expect(tmp_path, source)


@cases(
    module,
    script='stripe.Payout.create(amount=100, currency="usd")  # expect: PAY201',
    streamlit="""
        import streamlit as st
        if st.button("Refund"):
            stripe.Refund.create(charge=st.text_input("Charge"))  # expect: PAY201
    """,
    streamlit_return_page="""
        import streamlit as st
        stripe.checkout.Session.create(success_url="https://shop.example/?session_id={CHECKOUT_SESSION_ID}")
        if session_id := st.query_params.get("session_id"):
            Order.objects.filter(intent_id=session_id).update(paid=True)  # expect: PAY601
    """,
    djstripe_receiver="""
        from djstripe.event_handlers import djstripe_receiver
        @djstripe_receiver("payment_intent.succeeded")
        def credit(sender, event, **kwargs):
            obj = event.data["object"]
            $CREDIT
    """,
    djstripe_receiver_copies_state="""
        from djstripe.event_handlers import djstripe_receiver
        @djstripe_receiver("customer.subscription.updated")
        def sync(sender, event, **kwargs):
            obj = event.data["object"]
            accounts = Account.objects.filter(subscription_id=obj["id"])
            accounts.update(status=obj["status"])  # expect: PAY401
    """,
)
def test_code_outside_routes(tmp_path, source):
    expect(tmp_path, source)


def test_an_applications_factory_is_no_handler(tmp_path):
    files = {
        "app.py": """
from flask import Flask, request
from flask_wtf.csrf import CSRFProtect
from views import stripe_hook

def create_app():
    app = Flask(__name__)
    CSRFProtect(app).exempt(stripe_hook)
    app.register_error_handler(404, lambda error: (request.path, 404))
    return app
""",
        "views.py": """
import os, stripe
from flask import Blueprint, request
billing = Blueprint("billing", __name__)

@billing.post("/hook")
def stripe_hook():
    stripe.Webhook.construct_event(request.data, request.headers["Sig"], os.environ["SECRET"])
    return ""
""",
    }
    assert [each.function for each in run(tmp_path, files).handlers] == ["stripe_hook"]
