"""The last defence against printing a secret."""

import re
import traceback
from collections.abc import Iterable

from stripelint.syntax.secrets import KEY_PREFIX

# Each pattern's first group is the part to hide. The prefix stays, to show the kind of key.
_REAL_KEY = re.compile(r"(?:whsec_|[rs]k_(?:live_|test_|org_)?)([A-Za-z0-9]{24,})")
_KEY_SHAPES = (re.compile(rf"{KEY_PREFIX}([\w+/=-]+)"), _REAL_KEY)
_DISTINCTIVE_LENGTH = 8
# Python words these from names and types. Any other message may quote a value.
_WITHOUT_VALUES = (AttributeError, ImportError, IndexError, NameError, RecursionError, TypeError)


class Masker:
    """Replaces secrets with as many asterisks, so that columns keep their meaning."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        # Only one line of a secret that spans several can appear in a source line.
        lines = {line.strip() for secret in secrets for line in secret.splitlines()}
        self._patterns = (*(_literal(line) for line in lines if line), *_KEY_SHAPES)

    def mask(self, text: str) -> str:
        """Hide the known secrets, and anything shaped like a Stripe key."""
        return _hide(text, self._patterns)


def mask_path(path: str) -> str:
    """Hide only a full-length key: a path that merely resembles a secret must stay usable."""
    return _hide(path, [_REAL_KEY])


def masked_traceback(error: BaseException) -> str:
    """Format a crash. The list of secrets is lost with it, so no value is shown."""
    earlier = error.__cause__ or error.__context__
    message = Masker().mask(str(error)) if isinstance(error, _WITHOUT_VALUES) else "(masked)"
    return (
        (f"{masked_traceback(earlier)}\nThat led to this:\n\n" if earlier else "")
        + "Traceback (most recent call last):\n"
        + "".join(traceback.format_tb(error.__traceback__))
        + f"{type(error).__name__}: {message}\n"
    )


def _literal(secret: str) -> re.Pattern[str]:
    escaped = re.escape(secret)
    if len(secret) >= _DISTINCTIVE_LENGTH:
        return re.compile(f"({escaped})")
    if secret.isalpha():
        # Were `secret` hidden in "the signing secret", the gap would give it away.
        return re.compile(f"(?<=[\"'`])({escaped})(?=[\"'`])")
    return re.compile(rf"(?<!\w)({escaped})(?!\w)")


def _hide(text: str, patterns: Iterable[re.Pattern[str]]) -> str:
    # Every pattern sees the original text, so one that overlaps another cannot spoil its match.
    characters = list(text)
    for pattern in patterns:
        for match in pattern.finditer(text):
            characters[match.start(1) : match.end(1)] = "*" * len(match[1])
    return "".join(characters)
