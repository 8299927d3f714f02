"""The string literals of a file that may be a secret, or a piece of one.

The analysis knows a secret only as the value that reaches a signature check, and a quoted line may
hold a piece of it, or a secret of another kind. So the text decides too, and errs towards hiding.
"""

import hashlib
import keyword
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, groupby, takewhile

from stripelint.syntax.lines import logical_lines, tokens_of
from stripelint.syntax.tokens import Kind, Token

KEY_PREFIX = r"(?:whsec_|(?<![A-Za-z0-9])[rs]k_(?:live_|test_|org_)?)"
"""The look-behind spares names such as `task_test_mode` and `work_queue_size`."""

_LONG = 32
_ISSUED = re.compile(rf"whsec_[A-Za-z0-9+/=]{{{_LONG},}}")
_KEY = re.compile(KEY_PREFIX)
# A run of letters and digits. After an underscore it is an id, such as a price's.
_RANDOM = re.compile(r"(?<!\w)(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}")
# In a URL or a connection string.
_PASSWORD = re.compile(r"://[^/@\s]*:[^@\s]+@|(?i:password|pwd)=[^\s%?:$]")
_SECRET_NAME = re.compile(
    r"secret|passw|signing|authorization|token$|(api|stripe|webhook|private)[_-]?key", re.IGNORECASE
)
_TAKES_SECRET = re.compile(r"construct_event|verify|parse_\w*event|hmac|StripeClient")
_LOOKS_UP = frozenset("get getenv getattr env config Header encode decode".split())
_SETTING = re.compile(r"[A-Z]+(_[A-Z]+)+")
_SHORTEST_PIECE = 4


def likeness(secret: str) -> str:
    """As much of a secret as a stored hash may depend on. Any but a random one could be guessed."""
    if _ISSUED.fullmatch(secret):
        return hashlib.sha256(secret.encode()).hexdigest()
    return "long" if len(secret) >= _LONG else "short" if secret else "empty"


def conceal(
    text: str, known: Collection[str], holding: Collection[int] = (), only: Collection[int] = ()
) -> str:
    """Return Python source with asterisks in those literals, and every column where it was.

    `known` holds whole secrets, and `holding` the lines of statements that are known to make one.
    Given `only` some lines, the statements after and between them are left as they are.
    """
    # The scanner knows only LF. Every character keeps its offset.
    scanned = text.replace("\\\r\n", " \\\n").replace("\r\n", " \n").replace("\r", "\n")
    starts = [0, *accumulate(len(line) + 1 for line in scanned.split("\n"))]
    characters = list(text)
    for line in logical_lines(scanned):
        if only and line.first > max(only):
            break
        if line.end == line.start or (only and not any(line.first <= n <= line.last for n in only)):
            continue
        found = tokens_of(scanned, line.start, line.first)
        tokens = [each for each in found if each.kind not in (Kind.COMMENT, Kind.END)]
        for token in _suspects(tokens, known, holding):
            # The prefix stays, to show the kind of key.
            kept = key.end() if (key := _KEY.match(token.text)) else 0
            start = starts[token.line - 1] + token.column - 1
            span = slice(start + kept, start + len(token.text))
            characters[span] = re.sub(r"[^\r\n]", "*", text[span])
    return "".join(characters)


def _suspects(
    tokens: Sequence[Token], known: Collection[str], holding: Collection[int]
) -> Iterator[Token]:
    values = {
        token
        for index, token in enumerate(tokens)
        if token.kind is Kind.STRING and (token.text in known or not _is_name(tokens, index))
    }
    if not values:
        return
    if any(token.line in holding for token in tokens):
        yield from values
    for index in range(1, len(tokens)):
        yield from values.intersection(_given_as_secret(tokens, index))
    for _, run in groupby(tokens, key=_ends_expression):
        pieces = [token for token in run if token in values]
        joined = "".join(piece.text for piece in pieces)
        # From the piece in which a key starts, since any of the later ones may go on with it.
        ends = accumulate(len(piece.text) for piece in pieces)
        key = _KEY.search(joined)
        has_password = _PASSWORD.search(joined)
        is_in_key = False
        for piece, end in zip(pieces, ends, strict=True):
            is_in_key |= bool(_KEY.search(piece.text) or (key and end > key.start()))
            is_shaped = has_password or _RANDOM.search(piece.text)
            if is_in_key or is_shaped or _is_piece(piece.text, joined, known):
                yield piece


def _is_piece(text: str, joined: str, known: Collection[str]) -> bool:
    return any(
        text in secret and (secret in joined or len(text) >= _SHORTEST_PIECE) for secret in known
    )


def _ends_expression(token: Token) -> bool:
    """Not a comma, which also parts the items of a `join` and the arguments of a `format`."""
    if token.kind is Kind.WORD:
        return keyword.iskeyword(token.text)
    return token.kind is Kind.SYMBOL and token.text in "=:;"


def _is_name(tokens: Sequence[Token], index: int) -> bool:
    """Whether a string only says where to find something, as in `os.environ["STRIPE_SECRET"]`."""
    if index < 2:
        return False
    owner, opener = tokens[index - 2 : index]
    if opener[:2] == (Kind.SYMBOL, "["):
        is_named = owner.kind is Kind.WORD and not keyword.iskeyword(owner.text)
        return is_named or owner.text in ("]", ")")
    is_first = opener[:2] == (Kind.SYMBOL, "(")
    is_setting = _SETTING.fullmatch(tokens[index].text) and (is_first or opener.text == ",")
    return bool(is_setting) or (is_first and owner.text in _LOOKS_UP)


def _given_as_secret(tokens: Sequence[Token], index: int) -> Iterator[Token]:
    """The tokens that the symbol here assigns to, compares with or passes as a secret."""
    symbol = tokens[index]
    if symbol.kind is not Kind.SYMBOL or symbol.text not in "=:,(":
        return
    before = (tokens[i] for i in range(index - 1, -1, -1))
    name = next((token for token in before if token.kind is not Kind.SYMBOL), symbol)
    after = (tokens[i] for i in range(index + 1, len(tokens)))
    if symbol.text == "(":
        called = "".join(token.text for token in tokens[max(index - 3, 0) : index])
        if _TAKES_SECRET.search(called) or _SECRET_NAME.search(tokens[index - 1].text):
            yield from takewhile(lambda token: token.depth > symbol.depth, after)
    # After a comma comes the default in `getenv("STRIPE_SECRET", "literal")`.
    elif _SECRET_NAME.search(name.text) and (symbol.text != "," or name.kind is Kind.STRING):
        yield from takewhile(lambda token: _is_within(token, symbol.depth), after)


def _is_within(token: Token, depth: int) -> bool:
    return token.depth > depth or (token.depth == depth and token[:2] != (Kind.SYMBOL, ","))
