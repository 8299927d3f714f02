"""The effects that the analysis sees in a handler."""

from textwrap import dedent, indent

from stripelint.declarations import Declarations
from stripelint.engine.analysis import examine
from stripelint.graph.steps import Effect, Gap
from stripelint.project import Project

APP = """
import flask, os, stripe
app = flask.Flask(__name__)
"""
ROUTE = """
@app.post("/{name}")
async def to_{name}():
    signature = flask.request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(flask.request.data, signature, os.environ["SECRET"])
    return await {name}(event) or ""
"""


def deliveries(root):
    [service] = examine(Project(root), Declarations(), cache=None).services
    return service.integration.deliveries


def steps(root, module, body):

    handler = "async def handle(event):\n" + indent(dedent(body), "    ")
    view = APP + ROUTE.format(name="handle")
    (root / "app.py").write_text(f"{dedent(module)}\n{handler}\n{view}")
    [flow] = deliveries(root)
    return flow.steps


def effects(root, module, body):
    found = steps(root, module, body)
    assert [each.name for each in found if isinstance(each, Gap)] == []
    return [each for each in found if isinstance(each, Effect)]
