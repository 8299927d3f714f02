"""The tables of Django's models."""

from collections.abc import Callable
from typing import Any

from django.apps import apps
from django.db import connection, transaction

from stripelint.testing.tables.database import Row, Session, T, Table


class Models:
    def __init__(self) -> None:
        settings = connection.settings_dict
        self.host, self.name = str(settings["HOST"] or ""), str(settings["NAME"])

    def run(self, work: Callable[[Session], T]) -> T:
        # Foreign keys are checked at the commit, so the order of tables does not matter.
        with transaction.atomic():
            return work(self)

    def tables(self) -> list[Table]:
        existing = connection.introspection.table_names()
        return [
            _table(model)
            for model in apps.get_models(include_auto_created=True)
            if model._meta.db_table in existing and model._meta.managed and not model._meta.proxy
        ]

    def count(self, table: Table) -> int:
        return int(table.handle._base_manager.count())

    def rows(self, table: Table) -> list[Row]:
        names = [field.attname for field in table.handle._meta.local_concrete_fields]
        return list(table.handle._base_manager.order_by().values(*names))

    def delete(self, table: Table, where: Row) -> None:
        # `delete` would send signals, and follow foreign keys to rows that must stay.
        rows = table.handle._base_manager.filter(**where)
        rows._raw_delete(rows.db)

    def update(self, table: Table, where: Row, row: Row) -> None:
        table.handle._base_manager.filter(**where).update(**row)

    def insert(self, table: Table, row: Row) -> None:
        table.handle(**row).save_base(raw=True, force_insert=True)


def _table(model: Any) -> Table:
    fields = model._meta.local_concrete_fields
    links = {
        field.attname: (field.related_model._meta.db_table, field.target_field.attname)
        for field in fields
        if field.is_relation
    }
    key = tuple(field.attname for field in fields if field.primary_key)
    unique = tuple(field.attname for field in fields if field.unique and field.max_length)
    return Table(model._meta.db_table, key, unique, links, model)
