"""What a process keeps for itself, in memory or in a file."""

from stripelint.libraries.stores.description import Advice, Store

_ADVICE = Advice(
    claim=(
        "Keep this data in a database, such as SQLite, and insert {key} into a unique column in "
        "the same transaction as the work. A file cannot be checked and changed atomically."
    ),
)

MEMORY = Store("memory", {}, advice=None)
FILE = Store("file", {}, advice=_ADVICE, autocommit=False)
