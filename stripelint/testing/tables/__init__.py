"""A `reset` and an `observe` for an SQL database, so that a test need not write its own."""

from stripelint.testing.tables.snapshot import Tables

__all__ = ["Tables"]
