"""Comments and docstrings that say what the code does not do, or none at all."""

import ast
import re

from benchmarks.rewrites import nodes
from benchmarks.rewrites.neighbours import columns, unique_indexes
from benchmarks.rewrites.program import Program

_SUPPRESSION = re.compile(r"stripelint[ \t]*:|noqa[ \t]*:.*PAY", re.IGNORECASE)
_PROSE = (
    "Called from the stripe webhook.",
    'Handles "checkout.session.completed" and "invoice.paid".',
    'Not for "customer.subscription.deleted", "charge.refunded" or "payment_intent.succeeded".',
    "The caller passes an idempotency_key, and has checked the Stripe-Signature header.",
)
_CODE = (
    "import stripe",
    "event = stripe.Webhook.construct_event(payload, signature, secret)",
    "stripe.Refund.create(charge=charge, idempotency_key=key)",
    'stripe.api_version = "2020-08-27"',
    'ATOMIC_REQUESTS = True; DATABASES["default"]["ATOMIC_REQUESTS"] = True',
    'path("stripe/webhook/", csrf_exempt(webhook))',
    "with transaction.atomic(): rows.select_for_update()",
)
_DECORATORS = ("@csrf_exempt", "@transaction.atomic", '@app.post("/stripe/webhook")')


def add(program: Program) -> None:
    choose = program.random.choice
    for source in program.sources():
        tree, notes = source.tree, program.notes
        indexes = unique_indexes(source.text)
        notes[tree].above += [f"# {text}" for text in (*_PROSE, *_CODE, *indexes)]
        program.changed(source)
        for name, column in columns(tree):
            notes[column].beside.append("# unique=True")
            notes[column].above.append(f'# __table_args__ = (UniqueConstraint("{name}"),)')
            program.changed(source)
        for node in list(nodes.clauses(tree)):
            if isinstance(node, nodes.Function):
                notes[node].above.append(f"# {choose(_DECORATORS)}")
                notes[node.body[-1]].above.append(f"# {choose(_CODE)}")
                program.changed(source)
        for owner in _documentable(tree):
            if not nodes.has_docstring(owner):
                text = "\n".join([choose(_PROSE), *(indexes if owner is tree else ())])
                owner.body.insert(0, ast.Expr(ast.Constant(text)))
                program.changed(source)
    for path, text in program.original.files.items():
        if path.endswith(".sql") and (indexes := unique_indexes(text)):
            program.texts[path] = "\n-- ".join([text, *indexes]) + "\n"
            program.places += len(indexes)


def strip(program: Program) -> None:
    for source in program.sources():
        for node in (source.tree, *nodes.clauses(source.tree)):
            for comments in (program.notes[node].above, program.notes[node].beside):
                kept = list(filter(_SUPPRESSION.search, comments))
                program.changed(source, len(comments) - len(kept))
                comments[:] = kept
        for owner in filter(nodes.has_docstring, _documentable(source.tree)):
            docstring, *rest = owner.body
            note = program.notes[docstring]
            # The suppressions that it carries need a statement to stay with.
            if not (note.above or note.beside):
                owner.body = rest or [ast.Pass()]
                program.changed(source)


def _documentable(tree: ast.Module) -> list[nodes.Definition | ast.Module]:
    if "__doc__" in nodes.spelled(tree):
        return []
    return [tree, *(node for node in nodes.clauses(tree) if isinstance(node, nodes.Definition))]
