"""A clause that catches both an outage and a duplicate can tell them apart by the error's code."""

from __future__ import annotations

import re

from stripelint.graph.values import Caught, Const, Value, literals, sources
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import exceptions

_OF_DUPLICATES = re.compile(
    r"ConditionalCheckFailed|TransactionCanceled|duplicate|unique|already.?exists"
    r"|^(23505|1062|E?11000|P2002)$",
    re.IGNORECASE,
)
"""What DynamoDB, PostgreSQL, MySQL, MongoDB and Prisma say when the row is already there."""
_IS_DUPLICATE = {exceptions.DUPLICATE_KEY: True, exceptions.STORE_FAULT: False}


def compared(m: Machine, state: State, left: Value, op: str, right: Value) -> Value | None:
    if not (state.faulted or state.diverted) or op not in ("==", "!=", "in", "not in"):
        return None
    for error, codes in ((left, right), (right, left)):
        answers = {_IS_DUPLICATE.get(e.lineage) for e in sources(error) if isinstance(e, Caught)}
        named = [bool(_OF_DUPLICATES.search(str(e.value))) for e in literals(state.freeze(codes))]
        # A list that also names other errors may hold the outage's.
        if (answers == {True} and any(named)) or (answers == {False} and named and all(named)):
            return Const(answers.pop() == (op in ("==", "in")))
    return None
