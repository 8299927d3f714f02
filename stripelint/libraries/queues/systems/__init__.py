"""A file for each queue. Every `Broker` and `TaskQueue` in one is found."""

from stripelint.libraries.discovery import described_in
from stripelint.libraries.queues.description import Broker, TaskQueue

BROKERS = {broker.name: broker for broker in described_in(__name__, Broker)}
TASK_QUEUES = described_in(__name__, TaskQueue)

# The type of a task is seldom known, so any queue's name for a method will do.
DECORATORS = frozenset(name for queue in TASK_QUEUES for name in queue.decorators)
SENDERS = frozenset(name for queue in TASK_QUEUES for name in queue.senders)
PACKED_SENDERS = frozenset(name for queue in TASK_QUEUES for name in queue.packed_senders)
OPTIONS = frozenset(name for queue in TASK_QUEUES for name in queue.options)
SIGNATURES = frozenset(name for queue in TASK_QUEUES for name in queue.signatures)
IN_PLACE = frozenset(name for queue in TASK_QUEUES for name in queue.in_place)
LOOKUPS = frozenset(name for queue in TASK_QUEUES for name in queue.lookups)
SUBMITTERS = {name: place for queue in TASK_QUEUES for name, place in queue.submitters.items()}
STEPS = frozenset(name for queue in TASK_QUEUES for name in queue.steps)
ONCE = frozenset(name for queue in TASK_QUEUES for name in queue.once)
METHODS = tuple(name for queue in TASK_QUEUES for name in queue.methods)
CONTEXTS = frozenset(queue.context for queue in TASK_QUEUES)
