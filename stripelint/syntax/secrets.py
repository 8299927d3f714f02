"""The string literals of a file that may be a secret, or a piece of one."""

import hashlib
import re

_LONG = 32
_ISSUED = re.compile(rf"whsec_[A-Za-z0-9+/=]{{{_LONG},}}")


def likeness(secret: str) -> str:
    """As much of a secret as a stored hash may depend on. Any but a random one could be guessed."""
    if _ISSUED.fullmatch(secret):
        return hashlib.sha256(secret.encode()).hexdigest()
    return "long" if len(secret) >= _LONG else "short" if secret else "empty"
