"""The map as a Mermaid flowchart."""

import re
from collections.abc import Iterable, Iterator

from stripelint.delivery.verdicts import Status
from stripelint.report.map import labels, marks
from stripelint.report.map.data import Handler, Mark, MoneyCall, Overview
from stripelint.report.terminal import Style, escape

_MAX_LINES = 5
_STYLES = {
    Status.SAFE: "fill:#dafbe1,stroke:#1a7f37,color:#1f2328",
    Status.BROKEN: "fill:#ffebe9,stroke:#cf222e,color:#1f2328",
    Status.UNKNOWN: "fill:#fff8c5,stroke:#9a6700,color:#1f2328",
}
# A quoted label is still read for HTML, Markdown, icons, formulas and directives, so only what is
# known to be inert stays as it is.
_ACTIVE = re.compile(
    r"""
    [^A-Za-z0-9 .,/():_-] | :(?![ ])
    | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9])  # emphasis
    | ^[^A-Za-z(]                           # a list
    | (?<=www)\.                            # a link
    | d(?=irection)                         # `direction TB` is a statement wherever it stands
    """,
    re.VERBOSE,
)
# An icon (`fa:fa-car`), a formula (`$$`) or a line break (`\n`). An invisible character stops them.
_ACTIVE_WHEN_DECODED = re.compile(r"(?<=:)(?=fa-)|(?<=\$)(?=\$)|(?<=\\)(?=n)")


def render_mermaid(overview: Overview, _style: Style) -> str:
    lines: list[str] = []
    for number, handler in enumerate(overview.handlers):
        lines += _handler(f"h{number}", handler)
    if overview.money_calls:
        lines.append('subgraph money["Calls that move money"]')
        lines += [f"  {_call(f'm{n}', each)}" for n, each in enumerate(overview.money_calls)]
        lines.append("end")
    lines = lines or [_node("nothing", [labels.NOTHING_FOUND])]
    lines += [f"classDef {status} {style}" for status, style in _STYLES.items()]
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)


def _handler(name: str, handler: Handler) -> Iterator[str]:
    yield _node(name, [handler.function, f"{handler.path}:{handler.line}"])
    for number, event in enumerate(handler.events):
        own = f"{name}e{number}"
        lines = labels.event_types(handler, event, _MAX_LINES)
        lines += [_verdict(hazard, mark) for hazard, mark in event.marks.items()]
        lines += [f"also: {each.code} at {each.place}" for each in event.other_findings]
        status = Status.BROKEN if event.other_findings else marks.worst(event.marks.values()).status
        yield f"{name} --> {_node(own, lines)}:::{status}"
        if effects := list(dict.fromkeys(each.text.replace("`", "") for each in event.effects)):
            yield f"{own} --> {_node(f'{own}x', labels.shortened(effects, _MAX_LINES))}"


def _call(name: str, call: MoneyCall) -> str:
    lines = [
        f"{call.method} at {call.path}:{call.line}",
        f"key: {labels.keys(call)}",
        _verdict("retried", call.mark),
    ]
    return f"{_node(name, lines)}:::{call.mark.status}"


def _verdict(subject: str, mark: Mark) -> str:
    reason = mark.reasons[0]
    return f"{subject}: {mark.status}, {f'{reason.code} at ' if reason.code else ''}{reason.place}"


def _node(name: str, lines: Iterable[str]) -> str:
    return f'{name}["{"<br>".join(map(_inert, lines))}"]'


def _inert(text: str) -> str:
    parted = _ACTIVE_WHEN_DECODED.sub("\N{WORD JOINER}", escape(text))
    return _ACTIVE.sub(lambda found: f"#{ord(found[0])};", parted)
