"""Registers every library with the interpreter."""

from stripelint.interpreter.hooks import Hooks
from stripelint.libraries import (
    declared,
    exceptions,
    http,
    injectors,
    json_text,
    library,
    mail,
    schemas,
    settings,
    state_machines,
    swallowing,
    untyped,
)
from stripelint.libraries.queues import tasks
from stripelint.libraries.stdlib import computed, higher_order, memory, tables
from stripelint.libraries.stores import protocol
from stripelint.libraries.stripe import mentions, notifications, stripe_objects
from stripelint.libraries.web import application, exchange, injection, layers, trials, views

# Where two could answer the same question, the earlier one is asked first.
_LIBRARIES = (
    *(declared, http, stripe_objects, notifications, memory),
    *(exchange, views, layers, trials, injection, application),
    *(settings, schemas, tasks, protocol),
    *(
        mail,
        state_machines,
        swallowing,
        json_text,
        computed,
        higher_order,
        tables,
        injectors,
        library,
        untyped,
    ),
)


def hooks() -> Hooks:
    registered = Hooks(exceptions.lineage, mentions.is_about_stripe)
    for each in _LIBRARIES:
        each.register(registered)
    return registered
