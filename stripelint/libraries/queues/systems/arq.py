"""arq."""

from stripelint.libraries.queues.description import TaskQueue

ARQ = TaskQueue("arq", submitters={"enqueue_job": 0}, context="ctx")
