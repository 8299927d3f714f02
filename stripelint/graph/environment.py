"""What a test of a debug flag, or of the environment's name, gives on a live system."""

from stripelint import guesses
from stripelint.graph import logic
from stripelint.graph.values import Setting, Term, Unknown, Value, literals, sources


def in_production(value: Value) -> bool | None:
    """The truth of a test of a debug flag or of the environment's name, on a live system."""
    if isinstance(value, Term) and value.op == "not":
        answer = in_production(value.args[0])
        return None if answer is None else not answer
    found = [name for atom in sources(value) if (name := _setting_name(atom))]
    if len(found) != 1:
        return None
    subject = value.args[0] if isinstance(value, Term) and value.op in logic.COMPARISONS else value
    compared = literals(value.args[1]) if isinstance(value, Term) and subject is not value else []
    if guesses.is_debug_flag(found[0]):
        if not compared:
            return False
        holds = any(str(each.value).lower() in ("false", "0", "no", "none") for each in compared)
    elif compared and guesses.is_environment(found[0]):
        holds = any(guesses.is_production(str(each.value)) for each in compared)
    else:
        return None
    assert isinstance(value, Term)
    return holds != (value.op in logic.NEGATED)


def _setting_name(atom: Value) -> str | None:
    if isinstance(atom, Unknown) and atom.path and guesses.is_debug_flag(atom.path[-1]):
        return atom.path[-1]
    return atom.name if isinstance(atom, Setting) else None
