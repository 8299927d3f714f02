"""The intermediate representation: a small, serialisable subset of Python.

Expressions are pure. Every call is an instruction of its own, in evaluation order, and leaves its
result in a temporary named `$1`, `$2` and so on. `await` only marks its call, and `match`,
comprehensions, `assert` and augmented assignment are rewritten in terms of the instructions below.

Lines and columns count from 1, columns in characters.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any, Literal, TypeAlias

from msgspec import Struct

DECODED: ContextVar[list[Function | Class] | None] = ContextVar("decoded", default=None)
"""Where definitions list themselves as they are made. That saves a walk of every module."""


class Node(Struct, array_like=True, tag=True, eq=False, gc=False):
    """Nodes compare and hash by identity, so they can key the analysis' tables."""


class Placed(Node):
    """A node that knows where its first name, literal or keyword stands."""

    line: int
    column: int


# Expressions


class Name(Node):
    id: str


class Const(Placed):
    """A literal. Bytes are held as their Latin-1 text, and negative numbers are folded."""

    value: str | int | float | bool | None


class Attr(Placed):
    value: Expr
    name: str


class Index(Placed):
    """`value[index]`. Several indices are one `Seq`; a slice is a `Slice`."""

    value: Expr
    index: Expr


class Slice(Node):
    lower: Expr | None
    upper: Expr | None


class Starred(Node):
    value: Expr


class Seq(Node):
    kind: Literal["tuple", "list", "set"]
    items: list[Expr]


class Dict(Node):
    """A key of `None` stands for `**value`."""

    keys: list[Expr | None]
    values: list[Expr]


class Text(Placed):
    """An f-string or t-string, or adjacent strings among which there is one."""

    parts: list[Expr]


class BinOp(Placed):
    """`op` is spelled as in source. A unary minus on a non-literal is `0 - operand`."""

    op: str
    left: Expr
    right: Expr


class Compare(Placed):
    """One comparison, such as `==`, `is not` or `not in`. A chain is a `BoolOp` of them."""

    op: str
    left: Expr
    right: Expr


class Not(Node):
    value: Expr


class BoolOp(Node):
    """`and` or `or` as a value. Calls in later operands come before it, under an `If`."""

    op: Literal["and", "or"]
    values: list[Expr]


class Choice(Node):
    """`then if test else otherwise`, where neither arm calls. Other cases become an `If`."""

    test: Expr
    then: Expr
    otherwise: Expr


class Lambda(Node):
    function: Function


class Unsupported(Node):
    """Something that is not modelled. Its value derives from `parts`."""

    what: str
    parts: list[Expr]


Expr: TypeAlias = (
    Name | Const | Attr | Index | Slice | Starred | Seq | Dict | Text | BinOp | Compare | Not
    | BoolOp | Choice | Lambda | Unsupported
)  # fmt: skip


class Thunk(Placed):
    """An expression with the instructions that must run before it is read."""

    code: list[Instruction]
    value: Expr


# Conditions keep their short circuits, so that each operand is a branch of its own.


class Negation(Node):
    operand: Condition


class Junction(Node):
    op: Literal["and", "or"]
    operands: list[Condition]


Condition: TypeAlias = Thunk | Negation | Junction


# Instructions


class Keyword(Node):
    """A name of `None` stands for `**value`."""

    name: str | None
    value: Expr


class Call(Placed):
    target: str
    callee: Expr
    args: list[Expr]
    keywords: list[Keyword]
    is_awaited: bool = False


class Assign(Placed):
    """`a = b = c` is two of these, and `a += b` is `a = a + b`.

    The target is a `Name`, `Attr`, `Index`, or a `Seq` of targets that may hold a `Starred`.
    A bare annotation has no value.
    """

    target: Expr
    value: Expr | None
    annotation: Thunk | None = None


class Delete(Placed):
    target: Expr


class Collect(Placed):
    """Adds one element, or one entry, to the comprehension being built in `target`."""

    target: str
    key: Expr | None
    value: Expr


class Import(Placed):
    """Binds `target` to a module or, with `name`, to something in it. `name` may be `*`.

    `import a.b` binds `a` to the module `a`; `import a.b as c` binds `c` to the module `a.b`.
    """

    target: str
    module: str
    level: int
    name: str | None


class Arm(Node):
    condition: Condition
    body: list[Instruction]


class If(Placed):
    """A whole `if`/`elif` chain, flat however long it is."""

    arms: list[Arm]
    otherwise: list[Instruction]


class For(Placed):
    target: Expr
    source: Expr
    body: list[Instruction]
    otherwise: list[Instruction]


class While(Placed):
    condition: Condition
    body: list[Instruction]
    otherwise: list[Instruction]


class Except(Placed):
    types: Thunk | None
    name: str | None
    body: list[Instruction]


class Try(Placed):
    body: list[Instruction]
    handlers: list[Except]
    otherwise: list[Instruction]
    final: list[Instruction]


class With(Placed):
    """One context manager. Several in one statement are nested."""

    manager: Expr
    target: Expr | None
    body: list[Instruction]


class Return(Placed):
    value: Expr | None


class Yield(Placed):
    value: Expr | None


class Raise(Placed):
    value: Expr | None


class Jump(Placed):
    kind: Literal["break", "continue"]


class Param(Node):
    """An annotation written as a string is lowered as the expression that it holds."""

    name: str
    kind: Literal["positional", "keyword", "*", "**"]
    annotation: Thunk | None
    default: Thunk | None


class Body(Node):
    code: list[Instruction]
    last_read: dict[str, int]


class Deferred(Node):
    """A body that is lowered when it is first read. It holds no `def`, `class` or `yield`."""

    first_line: int
    load: Any = None
    """A function from the `Function` to its `Body`. The loader sets it after decoding."""


class Function(Placed):
    """A `def`, placed at its name, or a `lambda`, named `<lambda>`."""

    name: str
    qualname: str
    """Dotted through the enclosing classes and functions, as in `Webhook.post`."""
    end_line: int
    params: list[Param]
    returns: Thunk | None
    decorators: list[Thunk]
    inside: Body | Deferred
    is_generator: bool
    has_closures: bool
    """Whether it holds a `def`, `lambda` or `class`."""
    outer_names: list[str]
    """The names that it declares `global` or `nonlocal`."""
    own_words: list[str]
    own_strings: list[str]
    is_async: bool = False
    note_read: Any = None
    """Called whenever something depends on a body that was put off. The program sets it."""
    note_word: Any = None
    """The same for what depends only on whether it spells one word."""

    def __post_init__(self) -> None:
        if (decoded := DECODED.get()) is not None:
            decoded.append(self)

    def spells(self, word: str) -> bool:
        """Whether it is among `words` or `strings`. Unlike those, this outlasts most edits."""
        if self.note_word:
            self.note_word(word)
        return word in self.own_words or word in self.own_strings

    @property
    def words(self) -> list[str]:
        """Names, attributes, keywords and imported names anywhere in it, decorators included."""
        if self.note_read:
            self.note_read()
        return self.own_words

    @property
    def strings(self) -> list[str]:
        """Its string literals and f-string pieces of up to 100 characters, docstrings aside."""
        if self.note_read:
            self.note_read()
        return self.own_strings

    @property
    def body(self) -> list[Instruction]:
        """Reading this may run the parser. To choose among functions, look at `words`."""
        if self.note_read:
            self.note_read()
        return (inside if type(inside := self.inside) is Body else self._lowered()).code

    @property
    def last_read(self) -> dict[str, int]:
        """For each name read, temporaries too, the last line of the last statement or header to.

        It is for whoever is running the body.
        """
        return (inside if type(inside := self.inside) is Body else self._lowered()).last_read

    def _lowered(self) -> Body:
        assert isinstance(self.inside, Deferred)
        body: Body = self.inside.load(self)
        self.inside = body
        return body


class Unit(Node):
    """One statement of a module or class body, which can be run on its own when it is needed."""

    code: list[Instruction]
    binds: list[str]
    """The names that it binds in this scope; `*` for a star import."""
    mutates: list[str]
    """The root `x` of each `x.a = ...` and `x[k] = ...`, and of each bare `x.method(...)`."""
    words: list[str]
    """As in `Function`, but without what the bodies of functions hold."""
    strings: list[str]


class Class(Placed):
    name: str
    qualname: str
    bases: list[Thunk]
    keywords: dict[str, Thunk]
    decorators: list[Thunk]
    body: list[Unit]

    def __post_init__(self) -> None:
        if (decoded := DECODED.get()) is not None:
            decoded.append(self)


Instruction: TypeAlias = (
    Call | Assign | Delete | Collect | Import | If | For | While | Try | With | Return | Yield
    | Raise | Jump | Function | Class
)  # fmt: skip


class Module(Node):
    body: list[Unit]
    shape: bytes = b""
    """An encoded `shapes.Shape`."""


def deferred(units: Iterable[Unit]) -> Iterator[tuple[Function, Deferred]]:
    """The functions whose bodies have not been read yet."""
    for unit in units:
        node = unit.code[-1]
        if isinstance(node, Class):
            yield from deferred(node.body)
        elif isinstance(node, Function) and isinstance(node.inside, Deferred):
            yield node, node.inside
