"""The unique keys of a database, as changes are made to it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from stripelint.libraries.stores.migrations import changes as c

_UNIQUE_WORDS = frozenset(("uq", "uk", "uc", "ux", "unq", "uniq", "unique", "key"))
_MAX_NAME = 63


@dataclass(frozen=True, slots=True)
class Key:
    columns: frozenset[str]
    made: c.AddKey
    """Its name comes from the table and the columns of that time, whatever they are called now."""

    def made_on(self, table: str) -> c.AddKey:
        """The change that gives a table this key as it is now."""
        is_renamed = self.columns != frozenset(self.made.columns)
        columns = tuple(sorted(self.columns)) if is_renamed else self.made.columns
        return replace(self.made, table=table, columns=columns)

    def is_hit_by(self, drop: c.DropKey) -> bool:
        # MySQL calls a key after its first column, and such a name is only unique in its table.
        by_column = drop.table and not self.made.name and drop.name == self.made.columns[0]
        return self.is_called(drop.name) or bool(by_column and not self.made.is_primary)

    def is_called(self, name: str) -> bool:
        made = self.made
        if made.is_primary and name == c.PRIMARY:
            return True
        if made.name:
            return name == made.name
        if made.is_primary:
            return name in (_postgres_name(made.table, (), "pkey"), f"pk_{made.table}")
        return name in (
            _postgres_name(made.table, made.columns, "key"),
            _postgres_name(made.table, made.columns, "idx"),
        ) or _is_conventional(name, made)


def _postgres_name(table: str, columns: Iterable[str], suffix: str) -> str:
    """A name that is too long loses letters from the longer of its two parts."""
    parts = [table, "_".join(columns)]
    while len(name := "_".join(filter(None, (*parts, suffix)))) > _MAX_NAME:
        longer = len(parts[0]) <= len(parts[1])
        parts[longer] = parts[longer][:-1]
    return name


def _is_conventional(name: str, made: c.AddKey) -> bool:
    """As SQLAlchemy's `uq_order_payment`, or Django's `shop_order_payment_id_1f2e3d4c_uniq`."""
    words = [word for word in name.split("_") if not re.fullmatch(r"[0-9a-f]{8}", word)]
    if _UNIQUE_WORDS.isdisjoint(words):
        return False

    def plain(text: Iterable[str]) -> list[str]:
        return [w for w in "_".join(text).split("_") if w != "id" and w not in _UNIQUE_WORDS]

    # SQLAlchemy's usual convention names only the first column.
    spellings = [made.columns, made.columns[:1]] if words[0] == "uq" else [made.columns]
    return any(plain(words) == plain([made.table, *columns]) for columns in spellings)


@dataclass(slots=True)
class Table:
    keys: list[Key] = field(default_factory=list)
    is_new: bool = False
    """Whether these changes made it, rather than altered or rebuilt one that was there."""
    is_complete: bool = False
    is_doubtful: bool = False
    """Whether a key was taken from `keys` although it may still be there."""
    alias: str = ""
    constants: frozenset[str] = frozenset()
    held: set[frozenset[str]] = field(default_factory=set)
    """The columns of every key that a table of this name has had."""
    names: set[str] = field(default_factory=set)
    """Every name that it or one of its keys has had."""

    @property
    def lost(self) -> set[frozenset[str]]:
        return self.held - {key.columns for key in self.keys}

    def add(self, key: Key) -> None:
        if key not in self.keys:
            self.keys.append(key)
        self.held.add(key.columns)
        self.names |= {key.made.table, key.made.name} - {""}

    def drop(self, is_gone: Callable[[Key], bool]) -> bool:
        before, self.keys = self.keys, [key for key in self.keys if not is_gone(key)]
        return before != self.keys


class Database:
    def __init__(self, changes: Iterable[c.Change] = ()) -> None:
        self.tables: dict[str, Table] = {}
        self.gone: dict[str, Table] = {}
        """The tables that were dropped or renamed, as they last were."""
        self.missed: list[c.DropKey | c.DropColumn] = []
        """The drops of what some other file must have made."""
        self.apply(changes)

    def apply(self, changes: Iterable[c.Change]) -> None:
        for change in changes:
            self._apply(change)

    def _apply(self, change: c.Change) -> None:
        name = self._resolve(change.table)
        match change:
            case c.DropKey():
                self._drop_key(name, change)
            case c.RenameKey():
                for table in self._searched(name):
                    table.keys = [_renamed_key(key, change) for key in table.keys]
                    table.names |= {key.made.name for key in table.keys} - {""}
            case _ if not name:
                return
            case c.CreateTable():
                # Scripts repeat `IF NOT EXISTS` for the sake of fresh databases, so keys add up.
                self._table(name).is_complete |= change.is_complete
                self._table(name).constants |= change.constants
                self._table(name).is_new = self._is_new(name, otherwise=True)
            case c.DropTable():
                self._table(name)
                self.gone[name] = self.tables.pop(name)
            case c.RenameTable():
                self._rename(name, change.new)
            case c.AliasTable():
                self._table(name).alias = change.alias
                self._table(name).names |= {change.alias} - {""}
            case c.AddKey():
                self._add_key(self._table(name), change)
            case c.DropKeys():
                self._table(name).drop(
                    lambda key: (
                        key.made.origin is change.origin
                        and (not change.column or change.column in key.columns)
                    )
                )
            case c.DropColumn():
                self._table(name).drop(lambda key: change.column in key.columns)
                if not self._table(name).is_new:
                    self.missed.append(change)
            case c.RenameColumn():
                table = self._table(name)
                keys, table.keys = table.keys, []
                for key in keys:
                    columns = (change.new if n == change.column else n for n in key.columns)
                    table.add(replace(key, columns=frozenset(columns)))
            case c.Unread():
                self._table(name).is_complete = False

    def _is_new(self, name: str, *, otherwise: bool) -> bool:
        return self.gone[name].is_new if name in self.gone else otherwise

    def _resolve(self, name: str) -> str:
        if not name or name in self.tables:
            return name
        return next((own for own, table in self.tables.items() if table.alias == name), name)

    def _table(self, name: str) -> Table:
        if name not in self.tables:
            earlier = self.gone.get(name, Table())
            self.tables[name] = Table(held=set(earlier.held), names={name, *earlier.names})
        return self.tables[name]

    def _searched(self, name: str) -> list[Table]:
        return [self._table(name)] if name else list(self.tables.values())

    def _add_key(self, table: Table, change: c.AddKey) -> None:
        if not change.columns:
            table.is_complete = False
            return
        key = Key(frozenset(change.columns), replace(change, table=table.alias or change.table))
        table.add(key)
        self.missed = [drop for drop in self.missed if not _is_undone(drop, key)]

    def _drop_key(self, name: str, change: c.DropKey) -> None:
        if change.name:
            found = [
                table.drop(lambda key: key.is_hit_by(change)) for table in self._searched(name)
            ]
            if any(found):
                return
            self.missed.append(change)
        if name and (change.is_unique or not change.name):
            # Either the drop or a key has a name that is not known, so the two may be the same.
            table = self._table(name)
            table.is_doubtful |= table.drop(
                lambda key: not key.made.is_primary and not (change.name and key.made.name)
            )

    def _rename(self, old: str, new: str) -> None:
        table = self._table(old)
        self.gone[old] = self.tables.pop(old)
        if new:
            earlier = self._table(new)
            self.tables[new] = replace(
                table,
                keys=list(table.keys),
                is_new=self._is_new(new, otherwise=table.is_new),
                held=table.held | earlier.held,
                names=table.names | earlier.names,
            )

    def matching(self, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Table]]:
        for name, table in self.tables.items():
            if is_wanted(name) or (table.alias and is_wanted(table.alias)):
                yield name, table


def _renamed_key(key: Key, change: c.RenameKey) -> Key:
    if not key.is_called(change.name):
        return key
    return replace(key, made=replace(key.made, name=change.new))


def _is_undone(drop: c.DropKey | c.DropColumn, key: Key) -> bool:
    return key.is_hit_by(drop) if isinstance(drop, c.DropKey) else drop.column in key.columns
