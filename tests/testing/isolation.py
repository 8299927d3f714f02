"""Runs a function in a process of its own, for programs that configure Django or the SDK.

The processes are forked from one that has imported the libraries, which is most of their cost.
"""

import gc
import multiprocessing
import os
import traceback

from testing import patience

_LIBRARIES = """
    _pytest.debugging _pytest.junitxml celery.app.task celery.app.trace celery.app.base
    django.core.management.commands.migrate django.db.backends.sqlite3.base django.db.models
    django.test fastapi flask.testing httpcore httpx pdb psycopg pydantic.v1 pytest
    sqlalchemy.dialects.postgresql sqlalchemy.dialects.sqlite sqlalchemy.orm stripe._charge
    stripe._event stripe._invoice stripe._payment_intent stripe._stripe_client stripe._subscription
    stripe.checkout._session stripelint.testing.fake.transport stripelint.testing.stores.alchemy
    stripelint.testing.stores.django_orm stripelint.testing.stores.sqlite time_machine
"""
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(_LIBRARIES.split())


def isolated(function, *arguments, cwd, **environment):
    receiver, sender = _context.Pipe(duplex=False)
    process = _context.Process(target=_call, args=(sender, function, arguments, cwd, environment))
    process.start()
    sender.close()
    try:
        error, result = receiver.recv()
    finally:
        process.kill()
        process.join()
    assert error is None, error
    return result


def _call(sender, function, arguments, cwd, environment):
    # A collection would touch, and so copy, all the memory that the fork shares.
    gc.disable()
    patience.lengthen(setattr)
    os.environ.pop("CI", None)
    os.chdir(cwd)
    os.environ.update(environment)
    try:
        sender.send((None, function(*arguments)))
    except BaseException:
        sender.send((traceback.format_exc(), None))


def run_pytest(*arguments):
    """For `isolated`: the outcome and the report of each test in the working directory."""
    import pytest

    reports = []

    class Recorder:
        def pytest_runtest_logreport(self, report):
            if report.when == "call" or not report.passed:
                reports.append((report.outcome, report.longreprtext))

        def pytest_collectreport(self, report):
            if report.failed:
                reports.append(("error", report.longreprtext))

    # Loading every installed plugin, and rewriting its asserts, would take longer than the tests.
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-pno:cacheprovider", "-pno:unraisableexception", "--assert=plain", "--tb=short"]
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    pytest.main([*options, *arguments], plugins=[Recorder()])
    return reports


def run_example(app, adversary, *arguments):
    """For `isolated`: an example's own tests, with each check narrowed to one adversary."""
    from stripelint.testing import Adversary, Harness

    check = Harness.check
    chosen = Adversary[adversary]
    Harness.check = lambda self, story, **options: check(self, story, chosen, **options)
    plugins = ["-ppytest_django.plugin"] if app == "django_app" else []
    return run_pytest("--exitfirst", *plugins, *arguments)
