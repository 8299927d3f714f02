"""What each construct is lowered to, compared as compact pseudo-Python."""

from textwrap import dedent

import msgspec
import pytest

from stripelint.syntax import ir
from stripelint.syntax.lower import lower


def show(node):
    match node:
        case None:
            return ""
        case list():
            return "{" + "; ".join(map(show, node)) + "}"
        case ir.Name():
            return node.id
        case ir.Const():
            return repr(node.value)
        case ir.Attr():
            return f"{show(node.value)}.{node.name}"
        case ir.Index():
            return f"{show(node.value)}[{show(node.index)}]"
        case ir.Slice():
            return f"{show(node.lower)}:{show(node.upper)}"
        case ir.Starred():
            return f"*{show(node.value)}"
        case ir.Seq():
            return f"{node.kind}({commas(node.items)})"
        case ir.Dict():
            pairs = zip(node.keys, node.values, strict=True)
            return "dict(" + ", ".join(f"{show(k) or '**'}: {show(v)}" for k, v in pairs) + ")"
        case ir.Text():
            return f"text({commas(node.parts)})"
        case ir.BinOp() | ir.Compare():
            return f"({show(node.left)} {node.op} {show(node.right)})"
        case ir.Not(value) | ir.Negation(value):
            return f"not {show(value)}"
        case ir.BoolOp(op, operands) | ir.Junction(op, operands):
            return "(" + f" {op} ".join(map(show, operands)) + ")"
        case ir.Choice():
            return f"({show(node.then)} if {show(node.test)} else {show(node.otherwise)})"
        case ir.Lambda():
            return f"lambda {show(node.function.body)}"
        case ir.Unsupported():
            return f"?({commas(node.parts)})"
        case ir.Thunk():
            return (show(node.code) if node.code else "") + show(node.value)
        case ir.Keyword():
            return f"{node.name or '**'}={show(node.value)}"
        case ir.Call():
            return f"{node.target} = {show(node.callee)}({commas(node.args + node.keywords)})"
        case ir.Assign():
            declared = f": {show(node.annotation)}" if node.annotation else ""
            return show(node.target) + declared + (f" = {show(node.value)}" if node.value else "")
        case ir.Delete():
            return f"del {show(node.target)}"
        case ir.Collect():
            return f"{node.target} << {commas(filter(None, [node.key, node.value]))}"
        case ir.Import():
            return f"{node.target} = import {'.' * node.level}{node.module}:{node.name or ''}"
        case ir.If():
            arms = " elif ".join(f"{show(arm.condition)} {show(arm.body)}" for arm in node.arms)
            return f"if {arms}{clause('else', node.otherwise)}"
        case ir.For():
            header = f"for {show(node.target)} in {show(node.source)}"
            return f"{header} {show(node.body)}{clause('else', node.otherwise)}"
        case ir.While():
            return f"while {show(node.condition)} {show(node.body)}{clause('else', node.otherwise)}"
        case ir.Except():
            return f" except {show(node.types)} as {node.name} {show(node.body)}"
        case ir.Try():
            rest = clause("else", node.otherwise) + clause("finally", node.final)
            return f"try {show(node.body)}{''.join(map(show, node.handlers))}{rest}"
        case ir.With():
            return f"with {show(node.manager)} as {show(node.target) or None} {show(node.body)}"
        case ir.Return() | ir.Yield() | ir.Raise():
            return f"{type(node).__name__.lower()} {show(node.value)}".strip()
        case ir.Jump():
            return node.kind
        case ir.Function():
            return f"def {node.qualname} {show(node.body)}"
    raise AssertionError(node)


def commas(nodes):
    return ", ".join(map(show, nodes))


def clause(keyword, body):
    return f" {keyword} {show(body)}" if body else ""


def walk(node):
    if isinstance(node, list):
        for item in node:
            yield from walk(item)
    elif isinstance(node, ir.Node):
        yield node
        yield from walk(list(msgspec.structs.astuple(node)))


def first(source):
    return lower(dedent(source).lstrip("\n")).body[0].code[-1]


def match_on(subject, *cases):
    return f"match {subject}:\n" + "".join(f"    case {case}\n" for case in cases)


CASES = {
    # Calls and evaluation order
    "x = f(g(a), *b, k=h(), **c).d": "$1 = g(a); $2 = h(); $3 = f($1, *b, k=$2, **=c); x = $3.d",
    "x = await (await f()).g()": "$1 = f(); $2 = $1.g(); x = $2",
    "t()[k()] = v()": "$3 = v(); $1 = t(); $2 = k(); $1[$2] = $3",
    "t().n += v()": "$1 = t(); $2 = v(); $1.n = ($1.n + $2)",
    "a = b = c": "a = c; b = c",
    "a = b = {}": "$1 = dict(); a = $1; b = $1",
    "a, (b, *c) = [1, *d]": "tuple(a, tuple(b, *c)) = list(1, *d)",
    "x = {k: 1, **m}": "x = dict(k: 1, **: m)",
    "x = a[1:], a[1,], a[i, j], a[::2]": "x = tuple(a[1:], a[tuple(1)], a[tuple(i, j)], a[?(2)])",
    "f(n := g())": "$1 = g(); n = $1; $2 = f(n)",
    "x: T[f()] = 1": "x: {$1 = f()}T[$1] = 1",
    "x: 'm.T | None'": "x: (m.T | None)",
    "x: 'in cents'": "x: 'in cents'",
    "type X[T: B = D] = list[T]": "X = list[T]",
    "del a, (b.c, d[0])": "del a; del b.c; del d[0]",
    # Literals
    "x = -1, -2.5, -y, +y, ~y, not y": "x = tuple(-1, -2.5, (0 - y), y, ?(y), not y)",
    "x = 0x10, 9223372036854775808, 1j, 1e999, ...": "x = tuple(16, ?(), ?(), ?(), ?())",
    f"x = {'9' * 5000}": "x = ?()",
    r"x = 'a' '''b''' r'\n', b'\xe9\u0041', '\d'": r"x = tuple('ab\\n', 'é\\u0041', '\\d')",
    r"x = '\ud800\N{BULLET}\101'": "x = '\ufffd•A'",
    "x = 'a' f'b{{{c}}}' 'd'": "x = text('ab{', c, '}d')",
    "x = f'{a!r}{b:>{w()}}'": "$1 = w(); x = text(?(a), ?(b, '>', $1))",
    "x = t'{a}' ; y = f'{d['k']}'": "x = text(a); y = text(d['k'])",
    "'doc'\npass": "",
    # Short circuits
    "x = a or b or c": "x = (a or b or c)",
    "x = a or f()": "if not a {$1 = f()}; x = (a or $1)",
    "x = f() and a": "$1 = f(); x = ($1 and a)",
    "x = a and f() and g() and b": (
        "if (a and {$1 = f()}$1) {$2 = g()}; x = (a and $1 and $2 and b)"
    ),
    "x = a < b <= c": "x = ((a < b) and (b <= c))",
    "x = a < f() < g()": "$1 = f(); if (a < $1) {$2 = g()}; x = ((a < $1) and ($1 < $2))",
    "x = a if c() else b": "$1 = c(); x = (a if $1 else b)",
    "x = f() if c() else b": "if {$2 = c()}$2 {$1 = f(); $3 = $1} else {$3 = b}; x = $3",
    "x = a if b else c if d else e": "if b {$1 = a} elif d {$1 = c} else {$1 = e}; x = $1",
    "if not (f() or a is not b): x = 1": "if not ({$1 = f()}$1 or (a is not b)) {x = 1}",
    "assert a, f()": "if not a {$1 = f(); raise AssertionError}",
    # Comprehensions
    "y = [f(x) for x in x if x if g()]": (
        "$1 = list(); for x$1 in x {if (x$1 and {$3 = g()}$3) {$2 = f(x$1); $1 << $2}}; y = $1"
    ),
    "y = {k: v for k in a for v in k}": (
        "$1 = dict(); for k$1 in a {for v$1 in k$1 {$1 << k$1, v$1}}; y = $1"
    ),
    "y = {(lambda x: x, lambda: x) for x in a}": (
        "$1 = set(); for x$1 in a {$1 << tuple(lambda {return x}, lambda {return x$1})}; y = $1"
    ),
    "y = [lambda: [x for x in x] for x in a]": (
        "$1 = list(); for x$1 in a "
        "{$1 << lambda {$1 = list(); for x$1$1 in x$1 {$1 << x$1$1}; return $1}}; y = $1"
    ),
    "y = [*x for x in a]": "$1 = list(); for x$1 in a {$1 << ?(x$1)}; y = $1",
    # Statements
    "import a.b, a.b as c": "a = import a:; c = import a.b:",
    "from ..a import (b as c, d)\nfrom . import *": (
        "c = import ..a:b; d = import ..a:d; * = import .:*"
    ),
    "if a: x = 1\nelif b: pass\nelse: x = 2": "if a {x = 1} elif b {} else {x = 2}",
    "while f(): break\nelse: x = 1": "while {$1 = f()}$1 {break} else {x = 1}",
    "for f().x in g(): continue": "$3 = g(); for $2 in $3 {$1 = f(); $1.x = $2; continue}",
    "with (f() as a, g(a)): x = 1": "$1 = f(); with $1 as a {$2 = g(a); with $2 as None {x = 1}}",
    "try: a = 1\nexcept* E as e: raise\nelse: b = 1\nfinally: c = 1": (
        "try {a = 1} except E as e {raise} else {b = 1} finally {c = 1}"
    ),
    "try: pass\nexcept A, B: raise C from f()": (
        "try {} except tuple(A, B) as None {$1 = f(); raise C}"
    ),
    "def g():\n x = yield 1\n yield from y": "def g {yield 1; x = ?(); for $1 in y {yield $1}}",
    # Patterns
    match_on("e.t", "'a' | T.B: x = 1", "None: pass", "other: x = 2"): (
        "$1 = e.t; if (($1 == 'a') or ($1 == T.B)) {x = 1} elif ($1 is None) {} "
        "else {other = $1; x = 2}"
    ),
    match_on("e", "n if f(n): pass"): "$1 = e; if ({n = $1}True and {$2 = f(n)}$2) {}",
    match_on("e", "E(t=1) as m: pass"): (
        "$1 = e; if ({$2 = isinstance($1, E)}$2 and ($1.t == 1) and {m = $1}True) {}"
    ),
    match_on("e", "str(s): pass"): "$1 = e; if ({$2 = isinstance($1, str)}$2 and {s = $1}True) {}",
    match_on("e", "{'t': 1, 'd': d}: pass"): (
        "$1 = e; if (($1['t'] == 1) and ('d' in $1) and {d = $1['d']}True) {}"
    ),
    match_on("e", "[1, *r, 2]: pass"): (
        "$1 = e; if ({$2 = len($1)}($2 >= 2) and ($1[0] == 1) "
        "and {r = $1[1:-1]}True and ($1[-1] == 2)) {}"
    ),
    match_on("a, b", "(1, _): pass"): "$1 = tuple(a, b); if ($1[0] == 1) {}",
    match_on("e", "_: x = 1"): "$1 = e; x = 1",
}
each_source = pytest.mark.parametrize("source", CASES, ids=lambda source: source[:40])


@each_source
def test_lowers_to(source):
    code = [step for unit in lower(source).body for step in unit.code]
    assert show(code) == "{" + CASES[source] + "}"


@each_source
def test_the_cache_gives_back_the_same_tree(source):
    module = lower(source)
    restored = msgspec.msgpack.decode(msgspec.msgpack.encode(module), type=ir.Module)
    assert repr(restored) == repr(module)
    # Decoding cannot restore sharing, and nodes hash by identity.
    nodes = list(walk(module))
    assert len(set(nodes)) == len(nodes)


def test_signature():
    function = first("""
        @route("/hook")
        async def hook(a, /, b: "Request" = f(), *c, d, **e) -> R:
            global seen
            return (
                1
            )
        # The end.
    """)
    assert [(p.name, p.kind) for p in function.params] == [
        ("a", "positional"),
        ("b", "positional"),
        ("c", "*"),
        ("d", "keyword"),
        ("e", "**"),
    ]
    assert show(function.decorators[0]) == "{$1 = route('/hook')}$1"
    assert show(function.params[1].annotation) == "Request"
    assert show(function.params[1].default) == "{$2 = f()}$2"
    assert show(function.returns) == "R"
    assert (function.line, function.column, function.end_line) == (2, 11, 6)
    assert function.outer_names == ["seen"]
    assert not function.has_closures


def test_a_nested_function_has_its_own_scope():
    outer = first("""
        def outer(x):
            f()
            def inner():
                yield g(x)
    """)
    inner = outer.body[-1]
    assert show(inner) == "def outer.inner {$1 = g(x); yield $1}"
    assert (outer.has_closures, outer.is_generator) == (True, False)
    assert (inner.has_closures, inner.is_generator) == (False, True)
    assert outer.last_read == {"f": 2, "g": 4, "x": 4}


def test_last_read_is_the_last_line_of_the_statement_or_header():
    function = first("""
        def f(a, b, c):
            unread = g(
                a,
            )
            if (b and
                    c):
                c += 1
            match a:
                case 1: pass
                case 2:
                    pass
    """)
    assert function.last_read == {"g": 4, "$1": 4, "b": 6, "c": 7, "a": 8, "$2": 10}


def test_words_and_strings_of_a_function():
    function = first(f"""
        @app.post("/hook")
        def hook(request: Request = "default"):
            "Docstring."
            from stripe import Webhook as W
            class Local:
                def method(self):
                    send(to=f"id {{x}}", body="{"long" * 26}")
    """)
    expected = "Request W Webhook app body post request self send stripe to x"
    assert function.words == expected.split()
    assert function.strings == ["/hook", "default", "id "]


def test_units_say_what_they_bind_and_mutate():
    source = """
        import a.b; from c import *
        try:
            for d in [e for e in f if (g := e)]:
                with h as i: j.k[0] = l = 1
        except E as m:
            def n(): o = p.q = 1
        r.s.update(t)
        u = v.get()
    """
    assert [(unit.binds, unit.mutates) for unit in lower(dedent(source)).body] == [
        (["a"], []),
        (["*"], []),
        (["d", "g", "i", "l", "m", "n"], ["j"]),
        ([], ["r"]),
        (["u"], []),
    ]


def test_a_class_is_split_into_units_that_leave_out_function_bodies():
    source = """
        @register
        class Hook(View, *mixins, metaclass=Meta):
            "Docstring."
            path = "/hook"
            @exempt("post")
            def post(self, request):
                hidden("hidden")
    """
    [unit] = lower(dedent(source)).body
    [hook] = unit.code
    assert unit.words == ["Meta", "View", "exempt", "metaclass", "mixins", "path", "register"]
    assert unit.strings == ["/hook", "post"]
    assert commas(hook.bases) == "View, *mixins"
    assert show(hook.keywords["metaclass"]) == "Meta"
    assert [(part.binds, part.words) for part in hook.body] == [
        (["path"], ["path"]),
        (["post"], ["exempt"]),
    ]
    assert hook.body[1].code[0].qualname == "Hook.post"
