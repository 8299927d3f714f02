"""What the interpreter asks of the libraries. It knows none of them by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeAlias, TypeVar

from stripelint.graph.values import Site, Value
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.state import State
from stripelint.syntax import ir

if TYPE_CHECKING:
    from stripelint.interpreter.machine import Machine

P = ParamSpec("P")
R = TypeVar("R")
Outcomes: TypeAlias = list[tuple[State, Value]]
Answer: TypeAlias = Value | Outcomes
"""What a call gives: a value on the same path, or a value on each of several."""
Block: TypeAlias = Callable[[State], list[State]]


class Hook(Generic[P, R]):
    """A question about a value. Models are asked in the order of adding, until one answers."""

    def __init__(self) -> None:
        self._models: list[tuple[tuple[type, ...], Callable[..., R | None]]] = []
        self._by_kind: dict[type, list[Callable[..., R | None]]] = {}

    def add(
        self, model: Callable[Concatenate[Machine, State, Any, P], R | None], *kinds: type
    ) -> None:
        """Ask `model` about values of these classes, or about all if none is given."""
        self._models.append((kinds or (object,), model))
        self._by_kind.clear()

    def __call__(
        self, m: Machine, state: State, subject: object, /, *args: P.args, **keywords: P.kwargs
    ) -> R | None:
        kind = type(subject)
        models = self._by_kind.get(kind)
        if models is None:
            models = [model for kinds, model in self._models if issubclass(kind, kinds)]
            self._by_kind[kind] = models
        given = (m, state, subject, *args)
        for model in models:
            if (answer := model(*given, **keywords) if keywords else model(*given)) is not None:
                return answer
        return None


class Hooks:
    """Where no model answers, the interpreter applies Python's own rules, or leaves a gap."""

    def __init__(
        self,
        lineage: Callable[[str], tuple[str, ...]],
        is_of_interest: Callable[[ir.Function], bool],
    ) -> None:
        self.lineage = lineage
        """The names of an exception class and of its ancestors."""
        self.is_of_interest = is_of_interest
        """Whether a function spells something of the library that the analysis is about."""

        self.reference: Hook[[], Value] = Hook()
        """What a name in a library stands for, if not for itself."""
        self.attribute: Hook[[str, Site, bool], Value] = Hook()
        """`subject.name`. The flag says that it was spelled as a key."""
        self.default: Hook[[str, Value | None, Site], Value] = Hook()
        """A field that an instance leaves to its class, given the value there."""
        self.parsed: Hook[[str, Value, Site], Value] = Hook()
        """A field of a class's instance, given the data that the instance was made from."""
        self.item: Hook[[Value, Site, Value | None], Value] = Hook()
        """`subject[key]`, or `subject.get(key, default)`."""
        self.contains: Hook[[Value, Site], Value] = Hook()
        self.compared: Hook[[str, Value], Value] = Hook()
        """`subject <operator> other`."""
        self.iterated: Hook[[], Value] = Hook()
        """What a library's object goes through in a loop, as a cursor does its last result."""
        self.tested: Hook[[Site], Value] = Hook()
        """The truth of a library's object, where that is not the truth of its contents."""
        self.forced: Hook[[Site], Value] = Hook()
        """A lazy value, at the point where its contents are needed."""
        self.set_attribute: Hook[[str, Value, Site], bool] = Hook()
        self.set_item: Hook[[Value, Value, Site], bool] = Hook()

        self.call: Hook[[Arguments, Site], Answer] = Hook()
        self.method: Hook[[str, Arguments, Site], Answer] = Hook()
        self.inherited: Hook[[Value, str, Arguments, Site], Answer] = Hook()
        """A method that a class of the project leaves to its bases, given the receiver."""
        self.unknown: Hook[[str, Arguments, Site], Answer] = Hook()
        """A method of something whose type is not known; an empty name calls the thing itself."""
        self.unfollowed: Hook[[Arguments, Site], Value] = Hook()
        """A function of the project that lies past the budget."""
        self.spawned: Hook[[Arguments, Site], Value] = Hook()
        """A coroutine that nothing waits for."""

        self.decorator: Hook[[], Value] = Hook()
        """What to apply in place of a decorator, which is given unevaluated."""
        self.passed: Hook[[Arguments], Arguments] = Hook()
        """The arguments that a function gets, once its library decorators have added theirs."""
        self.supplied: Hook[[ir.Param], Value] = Hook()
        """What a function's library decorators pass for a parameter that its caller left out."""
        self.around: Hook[[Block], list[State]] = Hook()
        """Runs a function's body as its library decorators would."""
        self.manage: Hook[[Site, Block], list[State]] = Hook()
        """Runs the body of a `with`."""
        self.branched: Hook[[State, Value], bool] = Hook()
        """Hears of each source of a tested value, with the arm that fails and that value."""

        self.typed: Hook[[Value], Value] = Hook()
        """An unknown value, of which an annotation names the class."""
        self.is_model: Hook[[], bool] = Hook()
        """Whether a library fills a class's instances from the keywords that they are made with."""
        self.is_field: Hook[[], bool] = Hook()
        """Whether a value in a class's body declares a field, and is not that field's value."""
        self.holds_float: Hook[[], bool] = Hook()
        """Whether such a field is a float."""
