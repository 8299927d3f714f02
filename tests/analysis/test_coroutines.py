"""Work that the handler starts is lost on a restart, unless the handler waits for it."""

import pytest
from analysis.programs import module
from harness import expect

APP = """
import anyio
from fastapi import FastAPI, Request
app = FastAPI()
def pay(obj):
    $MARK_PAID
async def work(obj):
    pay(obj)
class Runner:
    tasks = set()
    def keep(self, coroutine):
        task = asyncio.create_task(coroutine)
        self.tasks.add(task)
    async def finish(self, coroutine):
        await asyncio.create_task(coroutine)
class Payer(threading.Thread):
    def __init__(self, obj):
        self.obj = obj
    def run(self):
        pay(self.obj)
@app.post("/stripe")
async def hook(request: Request):
    signature = request.headers["Stripe-Signature"]
    event = stripe.Webhook.construct_event(await request.body(), signature, SECRET)
    obj, loop = event.data.object, asyncio.get_running_loop()
    if event.type == "payment_intent.succeeded":
        CODE
"""


def app(code):
    return module(APP.replace("CODE", code.replace("\n", "\n        ")))


@pytest.mark.parametrize(
    "code",
    [
        "Runner().keep(work(obj))",
        "later = work(obj)  # here\nasyncio.create_task(later)",
        "asyncio.create_task(asyncio.wait_for(work(obj), 30))",
        "asyncio.create_task(asyncio.to_thread(pay, obj))",
        "asyncio.run_coroutine_threadsafe(work(obj), loop)",
        "loop.run_in_executor(None, pay, obj)",
        "async with asyncio.TaskGroup():\n    asyncio.get_event_loop().create_task(work(obj))",
        "await request.app.jobs.spawn(work(obj))",
        "request.app.state.group.start_soon(work, obj)",
        "Payer(obj).start()",
        "work(obj)",
    ],
)
def test_left_running(tmp_path, code):
    marked = code if "# here" in code else f"{code}  # here"
    expect(tmp_path, app(marked.replace("# here", "# expect: PAY502")))


@pytest.mark.parametrize(
    "code",
    [
        "await Runner().finish(work(obj))",
        "await asyncio.create_task(work(obj))",
        "await asyncio.shield(asyncio.create_task(work(obj)))",
        "tasks = [asyncio.create_task(work(obj))]\nawait asyncio.gather(*tasks)",
        "asyncio.run_coroutine_threadsafe(work(obj), loop).result()",
        "await loop.run_in_executor(None, pay, obj)",
        "async with asyncio.TaskGroup() as group:\n    group.create_task(work(obj))",
        "async with anyio.create_task_group() as group:\n    group.start_soon(work, obj)",
    ],
)
def test_waited_for(tmp_path, code):
    assert len(expect(tmp_path, app(code)).handlers) == 1
