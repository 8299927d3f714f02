"""URLs that are built from parts."""

from stripelint.graph.values import Setting, Term, Value, text_of


def outline(url: Value | None) -> str:
    """A URL with `{}` for each part that is not known."""
    if isinstance(url, Term) and url.op == "text":
        return "".join(outline(part) for part in url.args)
    if isinstance(url, Setting):
        url = url.default or url
    return "" if url is None else text_of(url) or "{}"
