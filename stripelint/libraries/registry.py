"""Registers every library with the interpreter."""

from stripelint.interpreter.hooks import Hooks
from stripelint.libraries import declared, exceptions, library, mail, schemas, settings, unresolved
from stripelint.libraries.queues import tasks
from stripelint.libraries.stdlib import memory
from stripelint.libraries.stores import protocol
from stripelint.libraries.stripe import notifications, stripe_objects
from stripelint.libraries.web import exchange, injection, layers, trials, views

# Where two could answer the same question, the earlier one is asked first.
_LIBRARIES = (
    *(declared, stripe_objects, notifications, memory),
    *(exchange, views, layers, trials, injection),
    *(settings, schemas, tasks, protocol),
    *(mail, library, unresolved),
)


def hooks() -> Hooks:
    registered = Hooks(exceptions.lineage)
    for each in _LIBRARIES:
        each.register(registered)
    return registered
