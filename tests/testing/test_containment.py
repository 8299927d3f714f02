"""Nothing leaves for Stripe, and nothing that outlives a check passes it or reaches the next test.

The SDK is pointed at a listener on the loopback address, so a call that escapes lands there.
"""

import _thread
import asyncio
import atexit
import collections
import http.client
import http.server
import multiprocessing.pool
import queue
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import pytest
import requests
import stripe

from stripelint.testing import Adversary, FakeStripe, Harness, NotModelled
from stripelint.testing.containment import leftovers, stacks, wire, work
from testing.isolation import isolated
from testing.patience import HOUR
from testing.wallet import (
    PAID,
    PAYMENT,
    SECRET,
    credit,
    credit_once,
    failure,
    passed,
    unwrapped,
    verifying,
)

REPEAT = PAYMENT, Adversary.DUPLICATED


@pytest.fixture(autouse=True)
def escaped(monkeypatch):
    paths = []

    class Listener(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"{}")

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        monkeypatch.setattr(stripe, "api_base", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(stripe, "api_key", "sk_test_dummy")
        yield paths
        server.shutdown()


class Gate:
    """Work stops here until the test lets it go, and the kit's wait ends once some has."""

    def __init__(self):
        self.opened = threading.Event()

    def wait(self):
        self.opened.wait()

    async def wait_async(self):
        await asyncio.get_running_loop().create_future()


def is_blocked(piece):
    if isinstance(piece, work.Task):
        stack = piece._frames()
        return bool(stack) and piece.task._fut_waiter and stack[0].f_code.co_name in ASLEEP
    if thread := getattr(piece, "thread", None):
        stack = stacks.frames(thread)
        at_gate = stacks.waiter(stack) and Gate.wait.__code__ in [each.f_code for each in stack]
        return at_gate or stacks.polls(stack)
    return isinstance(piece, work.Child) and "sleep" in piece.label


ASLEEP = ("wait_async", "sleep")


@pytest.fixture
def gate(monkeypatch):
    def wait(own, is_over):
        while not is_over():
            if all(piece.far_off or is_blocked(piece) for piece in own.unfinished()):
                return
            time.sleep(0.001)

    monkeypatch.setattr(leftovers, "_wait", wait)
    gate = Gate()
    yield gate
    gate.opened.set()


def pay():
    stripe.Transfer.create(amount=8, currency="usd", destination="acct_1")


def error_of(function):
    try:
        return function()
    except Exception as error:
        return type(error).__name__


def daemon(function, *arguments, rests=None):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    while rests and not rests(stacks.frames(thread)):
        time.sleep(0.001)
    return thread


def consume(take):
    while job := take():
        with suppress(Exception):
            job()


def on_thread():
    return daemon


def on_timer():
    return lambda job: threading.Timer(0, job).start()


def on_far_timer():
    return lambda job: threading.Timer(HOUR, job).start()


def on_older_pool():
    pool = ThreadPoolExecutor(1)
    pool.submit(int).result()
    return pool.submit


def on_new_pool():
    return lambda job: ThreadPoolExecutor(1).submit(job)


def on_thread_pool():
    pool = multiprocessing.pool.ThreadPool(1)
    # Closed at the end, as collecting it would wait for a job that the test still holds.
    atexit.register(pool.close)
    return pool.apply_async


def on_bare_thread():
    return lambda job: _thread.start_new_thread(job, ())


def on_older_worker():
    jobs = queue.Queue()
    daemon(consume, jobs.get, rests=stacks.waiter)
    return jobs.put


def on_lazy_worker():
    jobs, started = queue.Queue(), []

    def hand_on(job):
        started or started.append(daemon(consume, jobs.get))
        jobs.put(job)

    return hand_on


def on_condition():
    jobs, changed = collections.deque(), threading.Condition()

    def take():
        with changed:
            changed.wait_for(lambda: jobs)
            return jobs.popleft()

    def hand_on(job):
        with changed:
            jobs.append(job)
            changed.notify()

    daemon(consume, take, rests=stacks.waiter)
    return hand_on


def on_grandchild():
    return lambda job: daemon(daemon, job)


CARRIERS = [
    on_thread,
    on_timer,
    on_older_pool,
    on_new_pool,
    on_thread_pool,
    on_bare_thread,
    on_older_worker,
    on_lazy_worker,
    on_condition,
    on_grandchild,
]


def handing_on(wallet, hand_on, job):
    def handle(db, event):
        credit_once(db, event)
        hand_on(job)

    return wallet.harness(handle)


@pytest.mark.parametrize("carrier", [*CARRIERS, on_far_timer])
@pytest.mark.parametrize("afterwards", ["nothing", "another fake", "another check"])
def test_work_that_outlives_a_check_fails_it_and_is_stopped(
    carrier, afterwards, wallet, gate, escaped
):
    ended = threading.Event()

    def job():
        try:
            gate.wait()
            with suppress(Exception), wallet.transaction() as db:
                credit(db, None)
            pay()
        finally:
            ended.set()

    def let_go():
        gate.opened.set()
        ended.wait()

    report = failure(handing_on(wallet, carrier(), job), *REPEAT)
    assert report.startswith("Work outlives the check: ")
    assert "PAY502" in report
    if afterwards == "nothing":
        let_go()
        assert wallet.observe()["balance"] == 10
    elif afterwards == "another fake":
        with FakeStripe() as fake:
            let_go()
        assert fake.ledger == []
    else:
        harness = wallet.harness(lambda db, event: let_go() or credit_once(db, event))
        passed(harness, *REPEAT, expect={"balance": 10, "status": None})
    assert escaped == []


@pytest.mark.parametrize("carrier", CARRIERS)
def test_work_that_ends_in_time_is_part_of_the_delivery(carrier, wallet):
    report = failure(handing_on(wallet, carrier(), pay), *REPEAT)
    assert "+ transfer of 8 usd" in report


def test_a_worker_whose_job_was_stopped_serves_the_next_check(wallet, gate):
    jobs = queue.Queue()
    worker = daemon(consume, jobs.get, rests=stacks.waiter)
    failure(handing_on(wallet, jobs.put, gate.wait), *REPEAT)
    gate.opened.set()
    while not stacks.awaits_a_queue(stacks.frames(worker)):
        time.sleep(0.001)
    assert "+ transfer of 8 usd" in failure(handing_on(wallet, jobs.put, pay), *REPEAT)


def test_a_job_that_is_put_off_only_once_is_no_service(wallet, gate):
    started = []

    def job():
        gate.wait()
        pay()

    harness = handing_on(wallet, lambda job: started or started.append(daemon(job)), job)
    assert "the thread job goes on after the answer" in failure(harness, *REPEAT)


def test_a_job_on_a_simple_queue_is_noticed(wallet, gate, escaped):
    jobs, begun = queue.SimpleQueue(), threading.Event()

    def worker():
        jobs.get()
        begun.set()
        gate.wait()
        pay()

    thread = daemon(worker, rests=stacks.awaits_a_simple_queue)
    harness = handing_on(wallet, lambda job: jobs.put(job) or begun.wait(), 1)
    assert "a job of the thread worker goes on" in failure(harness, *REPEAT)
    gate.opened.set()
    thread.join()
    assert escaped == []


def test_a_thread_that_polls_for_work_may_not_call(wallet, escaped):
    jobs, stop = [], threading.Event()

    def poll():
        while not stop.wait(0.001):
            if jobs:
                with suppress(Exception):
                    jobs.pop()()

    thread = daemon(poll, rests=stacks.polls)
    try:
        # The kit looks once at each thread, and a thread that it misses is merely served.
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(stacks, "polls", lambda stack: poll.__code__ in [f.f_code for f in stack])
            report = failure(handing_on(wallet, jobs.append, pay), *REPEAT)
    finally:
        stop.set()
        thread.join()
    assert "Stripe POST /v1/transfers is called after the answer" in unwrapped(report)
    assert escaped == []


@pytest.mark.parametrize("effect", ["call", "write"])
def test_a_far_timer_is_fired_to_see_what_it_does(effect, wallet, gate):
    def write():
        with wallet.transaction() as db:
            db.execute("DELETE FROM seen")

    harness = handing_on(wallet, on_far_timer(), pay if effect == "call" else write)
    said = "POST /v1/transfers" if effect == "call" else "DELETE FROM seen"
    assert said in unwrapped(failure(harness, *REPEAT))


def async_harness(wallet, hand_on, reset=None):
    async def deliver(body, headers):
        with wallet.transaction() as db:
            status = verifying(lambda event: credit_once(db, event))(body, headers)
        hand_on()
        return status

    reset = reset or wallet.reset
    return Harness(deliver, secret=SECRET, events=[PAID], reset=reset, observe=wallet.observe)


@pytest.mark.parametrize("how", ["call_later", "sleep", "never", "executor", "queue"])
def test_work_on_an_event_loop_fails_the_check_and_misses_the_next(how, wallet, gate, escaped):
    kept, jobs = [], []

    async def later(wait):
        await wait
        pay()

    async def worker():
        while True:
            await jobs[0].get()
            await later(gate.wait_async())

    async def reset():
        wallet.reset()
        if how == "queue" and not jobs:
            jobs.append(asyncio.Queue())
            kept.append(asyncio.create_task(worker()))
            await asyncio.sleep(0)

    def hand_on():
        loop = asyncio.get_running_loop()
        if how == "call_later":
            loop.call_later(HOUR, pay)
        elif how == "executor":
            loop.run_in_executor(None, lambda: gate.wait() or pay())
        elif how == "queue":
            jobs[0].put_nowait(1)
        else:
            wait = asyncio.sleep(HOUR) if how == "sleep" else gate.wait_async()
            kept.append(loop.create_task(later(wait)))

    assert failure(async_harness(wallet, hand_on, reset), *REPEAT).startswith("Work outlives")
    gate.opened.set()
    passed(async_harness(wallet, int), *REPEAT)
    assert all(task.done() for task in kept)
    assert escaped == []


@pytest.mark.parametrize(
    "kind", ["idle pool", "older daemon", "lazy daemon", "lazy task", "timer", "repeating timer"]
)
def test_what_is_harmless_passes(kind, wallet, gate):
    kept, pool = [], ThreadPoolExecutor()

    def tick():
        while not gate.opened.wait(HOUR):
            kept.append(1)

    async def tick_async():
        while True:
            await asyncio.sleep(HOUR)

    def again():
        kept.append(threading.Timer(HOUR, again))
        kept[-1].daemon = True
        kept[-1].start()

    def once(start):
        return lambda: kept or kept.append(start())

    if kind == "older daemon":
        daemon(tick, rests=stacks.polls)
    hand_on = {
        "idle pool": lambda: pool.submit(int).result(),
        "older daemon": int,
        "lazy daemon": once(lambda: daemon(tick)),
        "lazy task": once(lambda: asyncio.create_task(tick_async())),
        "timer": lambda: asyncio.get_running_loop().call_later(HOUR, kept.clear),
        "repeating timer": once(again),
    }[kind]
    for _ in range(2):
        passed(async_harness(wallet, hand_on), *REPEAT)


def test_an_exit_handler_for_each_delivery_fails_the_check(wallet):
    harness = handing_on(wallet, atexit.register, pay)
    assert "the exit handler pay goes on" in failure(harness, *REPEAT)


def exit_after_a_fake(base):
    stripe.api_base, stripe.api_key = base, "sk_test_dummy"
    errors = []
    atexit._clear()
    atexit.register(lambda: errors.append(error_of(pay)))
    with FakeStripe():
        pass
    atexit._run_exitfuncs()
    return errors


def test_an_older_exit_handler_cannot_call(tmp_path, escaped):
    assert isolated(exit_after_a_fake, stripe.api_base, cwd=tmp_path) == ["Stopped"]
    assert escaped == []


def test_after_a_fake_only_the_tests_own_calls_go_out(escaped):
    pool, woken, errors = ThreadPoolExecutor(1), threading.Event(), []
    pool.submit(int).result()
    older = daemon(lambda: woken.wait() and errors.append(error_of(pay)))
    with FakeStripe():
        pool.submit(pay).result()
    woken.set()
    older.join()
    assert (errors, escaped) == (["Stopped"], [])
    pay()
    daemon(pay).join()
    pool.submit(pay).result()
    asyncio.run(asyncio.to_thread(pay))
    assert escaped == ["/v1/transfers"] * 4


async def post_async(url):
    async with httpx.AsyncClient() as client:
        await client.post(url)


@pytest.mark.parametrize(
    "post",
    [
        lambda url: urllib.request.urlopen(url, b""),
        requests.post,
        httpx.post,
        lambda url: asyncio.run(post_async(url)),
        lambda url: stripe.RequestsClient().request("post", url, {}),
        lambda url: socket.create_connection(wire.address(url)),
        lambda url: asyncio.run(asyncio.open_connection(*wire.address(url))),
        lambda url: subprocess.run([sys.executable, "-c", "", url], check=False),
    ],
)
def test_plain_http_is_stopped_and_loud_even_when_caught(post, escaped):
    with pytest.raises(NotModelled, match="bypassed the SDK"), FakeStripe(), suppress(Exception):
        post(f"{stripe.api_base}/v1/transfers")
    assert escaped == []


def test_an_open_connection_and_a_proxy_are_no_way_round(escaped, monkeypatch):
    with closing(http.client.HTTPConnection(*wire.address(stripe.api_base))) as connection:
        connection.connect()
        with pytest.raises(NotModelled), FakeStripe():
            connection.request("POST", "/v1/transfers")
        monkeypatch.setattr(stripe, "api_base", "http://stripe.invalid")
        with pytest.raises(NotModelled), FakeStripe():
            connection.request("POST", "http://stripe.invalid/v1/transfers")
        with FakeStripe():
            connection.request("POST", "/elsewhere")
            connection.getresponse().read()
    assert escaped == ["/elsewhere"]


def test_stripes_own_hosts_are_known_by_name():
    assert wire.is_stripe(b"Files.Stripe.com.", 443, [])
    assert not wire.is_stripe("notstripe.com", 443, [])


POST = "import os, urllib.request; urllib.request.urlopen(os.environ['BASE'], b'')"


def post_quietly(url):
    with suppress(Exception):
        urllib.request.urlopen(url, b"")


def call_from_a_child(how, base):
    stripe.api_base, stripe.api_key = base, "sk_test_dummy"
    fork = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(1, fork) as pool:
        pool.submit(int).result()
        with pytest.raises(NotModelled, match="A child process"), FakeStripe():
            if how == "command":
                subprocess.run([sys.executable, "-c", POST], env={"BASE": base}, check=False)
            elif how == "older pool":
                pool.submit(post_quietly, base).result()
            else:
                child = fork.Process(target=pay)
                child.start()
                child.join()


@pytest.mark.parametrize("how", ["command", "fork", "older pool"])
def test_a_child_process_cannot_call(how, tmp_path, escaped):
    isolated(call_from_a_child, how, stripe.api_base, cwd=tmp_path)
    assert escaped == []


def test_a_child_that_outlives_the_check_is_killed(wallet, gate):
    children = []
    harness = handing_on(
        wallet, lambda job: children.append(subprocess.Popen(job)), ["sleep", "99"]
    )
    assert "the process sleep goes on" in failure(harness, *REPEAT)
    assert {child.wait() for child in children} == {-9}
