"""Temporal."""

from stripelint.libraries.queues.description import TaskQueue

TEMPORAL = TaskQueue(
    "temporalio",
    submitters=dict.fromkeys(("start_workflow", "execute_workflow", "start_child_workflow"), 0),
    steps=(
        *(
            f"{verb}_{kind}{method}"
            for verb in ("execute", "start")
            for kind in ("activity", "local_activity")
            for method in ("", "_method", "_class")
        ),
        "execute_child_workflow",
    ),
    once=("REJECT_DUPLICATE", "ALLOW_DUPLICATE_FAILED_ONLY"),
    methods=("run",),
)
