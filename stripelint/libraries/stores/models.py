"""Model classes: which store they belong to, and what their fields are."""

from __future__ import annotations

from stripelint.graph.steps import Resource
from stripelint.graph.values import Class, Ref, Value, text_of
from stripelint.interpreter import classes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries.stores import tables
from stripelint.libraries.stores.description import Store


def store_of(m: Machine, cls: Class) -> Store | None:
    return m.memo(("store", cls), lambda: _store_of(m, cls), None)


def _store_of(m: Machine, cls: Class) -> Store | None:
    ancestry = classes.ancestry(m, cls)
    if any("__tablename__" in each.members.binders for each in ancestry):
        return tables.SQLALCHEMY
    for base in classes.library_bases(m, cls):
        if base.last == "SQLModel" and not any("table" in c.definition.keywords for c in ancestry):
            continue
        for store in tables.STORES.values():
            if base.name.startswith(store.bases) and base.last.endswith(store.models):
                return store
    # The base class may come from a library that wraps the ORM.
    words = {word for unit in cls.definition.body for word in unit.words}
    if cls.definition.bases and words & {"Column", "mapped_column"}:
        return tables.SQLALCHEMY
    if "models" in words and words & {"CharField", "ForeignKey", "OneToOneField", "IntegerField"}:
        return tables.DJANGO
    return None


def resource_of(m: Machine, cls: Class) -> Resource:
    table = text_of(classes.member(m, cls, "__tablename__"))
    return Resource(table or cls.name, cls)


def is_field(value: Value) -> bool:
    return (
        isinstance(value, Ref) and value.name.endswith("()") and value.last.endswith(tables.FIELDS)
    )


def lacks(m: Machine, cls: Class, name: str) -> bool:
    """Whether a Django model surely has no such field, so that `save` stores nothing of it."""
    names = m.memo(("attributes", cls), lambda: _attributes(m, cls), None)
    # A field may bring others, such as `user_id` and `price_currency`.
    return (
        names is not None
        and name.isidentifier()
        and not any(f"{name}_".startswith(f"{each}_") for each in names)
    )


def _attributes(m: Machine, cls: Class) -> set[str] | None:
    """All that a Django model declares, if nothing out of sight can add to that."""
    ancestry = classes.ancestry(m, cls)
    followed = {"Model", "object", *(each.name for each in ancestry)}
    bases = [base.value for each in ancestry for base in each.definition.bases]
    names = {name for each in ancestry for name in each.members.binders}
    libraries = {base.name for base in classes.library_bases(m, cls)} - {"builtins.object"}
    is_closed = (
        libraries == {"django.db.models.Model"}
        and all(getattr(each, "name", getattr(each, "id", "")) in followed for each in bases)
        and not any(each.definition.keywords for each in ancestry)
        and "__setattr__" not in names
        and not any(map(m.project.containing, ("add_to_class", "contribute_to_class")))
    )
    return names | {"id", "pk"} if is_closed else None


def holds_float(m: Machine, state: State, field: Ref) -> bool | None:
    kinds = {each.last for each in (field, *field.args) if isinstance(each, Ref)}
    if kinds & {"Numeric", "DECIMAL", "DecimalField"}:
        return False
    return True if kinds & {"Float", "FloatField", "REAL", "Double"} else None


def is_many_to_one(m: Machine, cls: Class, relation: str) -> bool:
    """Whether a model declares `relation`, or `relation_id`, as a foreign key."""
    return any(
        not {"ForeignKey", "ForeignKeyField", "foreign_key"}.isdisjoint(unit.words)
        for each in classes.ancestry(m, cls)
        for name in (relation, f"{relation}_id")
        for unit in each.members.binders.get(name, ())
    )


def generic_relation(m: Machine, cls: Class, columns: set[str]) -> str:
    """The name of the `GenericForeignKey` that these columns make up, if they do."""
    given = {each.removesuffix("_id") for each in columns}
    for each in classes.ancestry(m, cls):
        for unit in each.definition.body:
            parts = {
                name.removesuffix("_id") for name in unit.strings or ("content_type", "object")
            }
            if "GenericForeignKey" in unit.words and unit.binds and parts == given:
                return unit.binds[0]
    return ""


def default(m: Machine, cls: Class, column: str) -> Value | None:
    declared = classes.member(m, cls, column)
    return declared.argument(None, "default") if isinstance(declared, Ref) else declared


def renamed(m: Machine, cls: Class) -> dict[str, str]:
    """The attribute for each column that has another name, as in `ref = Column("stripe_ref")`."""
    names = (name for each in classes.ancestry(m, cls) for name in each.members.binders)
    fields = ((name, classes.member(m, cls, name)) for name in names if name.islower())
    return {
        column: name
        for name, field in fields
        if isinstance(field, Ref) and field.last in ("Column", "mapped_column")
        if (column := text_of(field.argument(0, "name")))
    }


def primary_key(m: Machine, cls: Class) -> str:
    """The column that `get(key)` and `pk=` look in."""

    def find() -> str:
        for each in classes.ancestry(m, cls):
            for unit in each.definition.body:
                if "primary_key" in unit.words and len(unit.binds) == 1:
                    return unit.binds[0]
        return "id"

    return m.memo(("primary key", cls), find, "id")


def is_versioned(m: Machine, cls: Class) -> bool:
    """Whether SQLAlchemy puts the version that it read into the filter of each update."""
    return any(
        "version_id_col" in (*unit.strings, *unit.words)
        for each in classes.ancestry(m, cls)
        for unit in each.members.binders.get("__mapper_args__", ())
    )
