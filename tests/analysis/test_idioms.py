"""The ways in which real handlers use each store, and the same with one edit that breaks them.

In `idioms/`, a line `@@ name` starts a module, and each `== name: verdict` after it starts the body
of a handler. What stands above a line `--` in that goes before the handler. Either may end in more
files. The verdict is the one finding, or else what the map says of repeats and failures.
"""

import re
from pathlib import Path
from textwrap import indent

import pytest
from harness import split_files

from stripelint.declarations import Declarations
from stripelint.delivery import judging
from stripelint.delivery.verdicts import Hazard, Status
from stripelint.engine.analysis import examine
from stripelint.findings import Confidence
from stripelint.project import Project

VIEW = """
import flask, os, stripe
app = flask.Flask(__name__)
@app.post("/hook")
async def hook():
    signature = flask.request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(flask.request.data, signature, os.environ["SECRET"])
    if event.type == "payment_intent.succeeded":
        return await handle(event, event.data.object) or ""
    return ""
"""


def cases():
    for path in sorted(Path(__file__).with_name("idioms").glob("*.txt")):
        for section in re.split(r"(?m)^@@ ", path.read_text())[1:]:
            head, *handlers = re.split(r"(?m)^== ", section)
            group, _, module = head.partition("\n")
            for handler in handlers:
                title, _, source = handler.partition("\n")
                name, _, verdict = title.rpartition(": ")
                shared, own = split_files(module), split_files(source)
                before, _, body = own["app.py"].rpartition("--\n")
                code = f"{before}async def handle(event, pi):\n{indent(body, '    ')}{VIEW}"
                files = shared | own | {"app.py": shared["app.py"] + code}
                yield pytest.param(files, verdict, id=f"{group}: {name}")


@pytest.mark.parametrize(("files", "verdict"), list(cases()))
def test_verdict(tmp_path, files, verdict):
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    examined = examine(Project(tmp_path), Declarations(), cache=None)
    assert not examined.analysis.errors
    integration = examined.services[0].integration
    statuses = {
        judging.verdict(integration, flow, hazard).status
        for flow in integration.deliveries
        for hazard in (Hazard.REPEATED, Hazard.FAILED)
    }
    found = {f.code for f in examined.analysis.findings if f.confidence is not Confidence.LOW}
    assert (found or {"safe" if statuses == {Status.SAFE} else "unknown"}) == {verdict}
