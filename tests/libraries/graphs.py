"""The effects that the analysis sees in a handler."""

from textwrap import dedent, indent

from stripelint.declarations import Declarations
from stripelint.engine.analysis import examine
from stripelint.graph.steps import Effect, Gap
from stripelint.project import Project

VIEW = """
import flask, os, stripe
app = flask.Flask(__name__)
@app.post("/hook")
def hook():
    signature = flask.request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(flask.request.data, signature, os.environ["SECRET"])
    return {}(event) or ""
"""


def steps(root, module, body):

    handler = "async def handle(event):\n" + indent(dedent(body), "    ")
    view = VIEW.format("await handle").replace("def hook", "async def hook")
    (root / "app.py").write_text(f"{dedent(module)}\n{handler}\n{view}")
    [service] = examine(Project(root), Declarations(), cache=None).services
    [flow] = service.integration.deliveries
    return flow.steps


def effects(root, module, body):
    found = steps(root, module, body)
    assert [each.name for each in found if isinstance(each, Gap)] == []
    return [each for each in found if isinstance(each, Effect)]
