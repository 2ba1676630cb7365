"""The small changes to a function that undo the usual slips, the likeliest kinds first.

Each is the text that replaces one node of the syntax tree, and the sentence that a learner is told
if it turns out to mend the answer.
"""

import ast
from collections.abc import Callable, Iterator
from itertools import combinations

from dlkit.grading.checks.diagnosis import misuse
from dlkit.grading.checks.diagnosis.syntax import NP, Edit, Function, bracketed, call_with
from dlkit.languages import N_

# Operators ----------------------------------------------------------------------------------------

_SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//"},
    **{ast.MatMult: "@", ast.Pow: "**", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
}
_ADDS = "A sign is wrong: {0} adds where it should subtract."
_SUBTRACTS = "A sign is wrong: {0} subtracts where it should add."
_EQUAL_IN = "{0} leaves out the case in which the two sides are equal."
_EQUAL_OUT = "{0} should be false when the two sides are equal."
_BACKWARDS = "The comparison {0} is the wrong way round."
_OPERATORS = {
    "+": {"-": _ADDS, "*": "{0} adds where it should multiply."},
    "-": {"+": _SUBTRACTS, "/": "{0} subtracts where it should divide."},
    "*": {
        "@": "{0} multiplies entry by entry, where the matrix product `@` is needed.",
        "/": "{0} multiplies where it should divide.",
        "+": "{0} multiplies where it should add.",
    },
    "@": {"*": "{0} is a matrix product, where `*`, entry by entry, is needed."},
    "/": {
        "*": "{0} divides where it should multiply.",
        "//": "{0} keeps the fraction, where `//`, which rounds down, is needed.",
    },
    "//": {"/": "{0} rounds down, and the fraction is needed: use `/`."},
    "**": {"*": "{0} is a power, where a product is needed."},
    "&": {"|": "{0} asks for both conditions, where either is enough."},
    "|": {"&": "{0} is content with either condition, where both are needed."},
    "<": {"<=": _EQUAL_IN, ">": _BACKWARDS, ">=": _BACKWARDS},
    ">": {">=": _EQUAL_IN, "<": _BACKWARDS, "<=": _BACKWARDS, "!=": "{0} misses what lies below."},
    "<=": {"<": _EQUAL_OUT, ">=": _BACKWARDS, ">": _BACKWARDS},
    ">=": {">": _EQUAL_OUT, "<=": _BACKWARDS, "<": _BACKWARDS},
    "==": {
        "!=": _BACKWARDS,
        ">=": "{0} asks for equality, where more should count too.",
        "<=": "{0} asks for equality, where less should count too.",
    },
    "!=": {"==": _BACKWARDS},
}


def _operators(f: Function) -> Iterator[Edit]:
    for node in f.nodes:
        match node:
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                a, symbol, b = bracketed(left), _SYMBOLS.get(type(op), ""), bracketed(right)
                for other, cause in _OPERATORS.get(symbol, {}).items():
                    yield Edit(node, f"{a} {other} {b}", cause)
                if symbol in ("-", "/", "//", "@"):
                    yield Edit(node, f"{b} {symbol} {a}", "The two sides of {0} are swapped.")
                if symbol in ("*", "@"):
                    cause = "{0} should be an outer product, with an entry for every pair."
                    # Cut short, since in a loop this edit would square the size at each turn.
                    short = (f"{NP}.ravel({side})[:500]" for side in (a, b))
                    yield Edit(node, f"{NP}.outer({', '.join(short)})", cause)
                if symbol == "**":
                    cause = (
                        "{0} works entry by entry. A matrix's power is `np.linalg.matrix_power`."
                    )
                    yield Edit(node, f"{NP}.linalg.matrix_power({a}, {b})", cause)
                if symbol in ("/", "//"):
                    yield Edit(node, f"-(-{a} // {b})", "{0} should be rounded up.")
            case ast.BoolOp(op, values):
                other, cause = ("or", "&") if isinstance(op, ast.And) else ("and", "|")
                [cause] = _OPERATORS[cause].values()
                yield Edit(node, f" {other} ".join(map(bracketed, values)), cause)
            case ast.UnaryOp(ast.USub(), operand):
                yield Edit(node, bracketed(operand), "A sign is wrong: {0} should have no minus.")
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                yield Edit(node, bracketed(operand), "The condition {0} is the wrong way round.")
            case ast.AugAssign(target, op, value):
                a, symbol, b = ast.unparse(target), _SYMBOLS.get(type(op), ""), bracketed(value)
                cause = (
                    "{0} changes the array in place, so every other name for it changes too, and "
                    "it keeps its type and shape. Make a new array."
                )
                yield Edit(node, f"{a} = {a} {symbol} {b}", cause)
                for other, cause in _OPERATORS.get(symbol, {}).items():
                    yield Edit(node, f"{a} {other}= {b}", cause)
                yield Edit(
                    node, f"{a} = {b}", "{0} builds on the old value, and should replace it."
                )
            case ast.Assign([ast.Name() | ast.Subscript() | ast.Attribute() as target], value):
                a, b = ast.unparse(target), bracketed(value)
                for symbol, cause in [
                    ("+", "{0} replaces the old value, and should add to it."),
                    ("*", "{0} replaces the old value, and should multiply it."),
                ]:
                    yield Edit(node, f"{a} = {a} {symbol} {b}", cause)


def _brackets(f: Function) -> Iterator[Edit]:
    cause = "The brackets in {0} group the wrong things, or are missing."
    for node in f.nodes:
        if isinstance(node, ast.BinOp) and (outer := _SYMBOLS.get(type(node.op))):
            left, right = node.left, node.right
            # Moving a power's brackets could make a tower of them, which takes for ever.
            if isinstance(left, ast.BinOp) and (inner := _SYMBOLS.get(type(left.op))):
                a, b, c = map(bracketed, (left.left, left.right, right))
                if inner != "**" or outer != "**":
                    yield Edit(node, f"{a} {inner} ({b} {outer} {c})", cause)
            if isinstance(right, ast.BinOp) and (inner := _SYMBOLS.get(type(right.op))):
                a, b, c = map(bracketed, (left, right.left, right.right))
                yield Edit(node, f"({a} {outer} {b}) {inner} {c}", cause)
            if isinstance(left, ast.UnaryOp) and isinstance(left.op, ast.USub):
                yield Edit(node, f"-({bracketed(left.operand)} {outer} {bracketed(right)})", cause)
            if isinstance(left, ast.Call) and left.args:
                inside = f"{bracketed(left.args[0])} {outer} {bracketed(right)}"
                where = f"In {{0}}, `{outer} {ast.unparse(right)}` belongs inside the call."
                yield Edit(node, call_with(left, first=inside), where)
        match node:
            case ast.Compare(ast.Call(_, [first, *_]) as call, ops, others):
                inside = ast.unparse(ast.Compare(first, ops, others))
                where = "In {0}, the comparison belongs inside the call."
                yield Edit(node, call_with(call, first=inside), where)
        if isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.BinOp):
            inside_node = node.args[0]
            if symbol := _SYMBOLS.get(type(inside_node.op)):
                text = call_with(node, first=bracketed(inside_node.left))
                tail = f"{symbol} {ast.unparse(inside_node.right)}"
                where = f"In {{0}}, `{tail}` belongs outside the call."
                yield Edit(node, f"{text} {symbol} {bracketed(inside_node.right)}", where)


# Calls --------------------------------------------------------------------------------------------

#: Functions that are mistaken for one another.
_ALIKE = [
    ("sum", "mean", "max", "min", "prod"),
    ("mean", "median"),
    ("argmax", "argmin", "max", "min"),
    ("maximum", "minimum", "max", "min"),
    ("any", "all", "sum"),
    ("len", "sum"),
    ("floor", "ceil", "round"),
    ("zeros", "ones"),
    ("zeros_like", "ones_like"),
    ("std", "var"),
    ("log", "log2", "log10", "log1p", "exp"),
    ("sqrt", "square", "abs", "sign"),
    ("dot", "outer", "multiply"),
    ("sort", "argsort"),
    ("cumsum", "cumprod"),
    ("convolve", "correlate"),
    ("comb", "perm"),
    ("random", "normal", "standard_normal"),
    ("tile", "repeat"),
    ("append", "extend"),
    ("hstack", "vstack"),
    ("stack", "concatenate"),
    ("tril", "triu"),
    ("forward", "backward"),
    ("hidden", "visible"),
]
_TAKES_AXIS = {
    *("sum", "mean", "max", "min", "prod", "median", "argmax", "argmin", "any", "all", "std"),
    *("var", "norm", "reduce", "cumsum", "sort", "argsort", "diff", "stack", "concatenate"),
}

_TAKES_AXIS_LATER = {"split", "array_split", "roll", "repeat", "append", "flip", "take_along_axis"}


def _calls(f: Function) -> Iterator[Edit]:
    for node in f.nodes:
        if not isinstance(node, ast.Call):
            continue
        owner = node.func.value if isinstance(node.func, ast.Attribute) else None
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        for other in dict.fromkeys(o for kin in _ALIKE if name in kin for o in kin if o != name):
            function = f"{bracketed(owner) if owner else NP}.{other}"
            function = other if not owner and {name, other} == {"max", "min"} else function
            cause = f"{{0}} uses `{name}` where `{other}` is needed."
            yield Edit(node, call_with(node, function=function), cause)
        if name in (*f.helpers, "tanh"):
            for other in (o for o in (*f.helpers, "tanh") if o != name):
                function = f"{NP}.tanh" if other == "tanh" else other
                cause = f"{{0}} uses `{name}` where `{other}` is needed."
                yield Edit(node, call_with(node, function=function), cause)
        if name in _TAKES_AXIS:
            yield from _axes(node, name, owner)
        if name in _TAKES_AXIS_LATER:
            for axis in 0, 1, -1:
                cause = "{0} works along the wrong axis. Give it the right `axis`."
                yield Edit(node, call_with(node, axis=axis), cause, family=f"{cause} {axis}")
        if name in ("std", "var", "cov"):
            yield Edit(
                node, call_with(node, ddof=0), "{0} divides by N − 1, and should divide by N."
            )
            yield Edit(
                node, call_with(node, ddof=1), "{0} divides by N, and should divide by N − 1."
            )
        if name in ("zeros_like", "ones_like", "full_like", "array", "full", "copy"):
            cause = "{0} can hold whole numbers only, so fractions are lost. Make it of floats."
            yield Edit(node, f"{bracketed(node)}.astype(float)", cause)
        if name in ("int", "round"):
            yield Edit(
                node, f"int({call_with(node, function=f'{NP}.ceil')})", "{0} should round up."
            )
            yield Edit(
                node, f"int({call_with(node, function=f'{NP}.floor')})", "{0} should round down."
            )
        for i, j in combinations(range(min(len(node.args), 4)), 2):
            swapped = ast.Call(node.func, _swapped(node.args, i, j), node.keywords)
            cause = f"In {{0}}, {_two(node.args, i, j)} have changed places."
            yield Edit(node, swapped, cause)


def _axes(node: ast.Call, name: str, owner: ast.expr | None) -> Iterator[Edit]:
    is_method = not node.args or (
        isinstance(node.args[0], ast.Constant | ast.UnaryOp) and bool(owner)
    )
    is_method = is_method and not (node.args and ast.unparse(owner or node) in ("np", "numpy"))
    keep = 0 if is_method else 1
    function = "" if owner else f"{NP}.{name}"
    has_axis = len(node.args) > keep or any(k.arg == "axis" for k in node.keywords)
    cause = (
        "{0} works along the wrong axis."
        if has_axis
        else "{0} has no `axis`, and needs one: it works on the wrong set of entries."
    )
    for axis in 0, 1, -1, (1, 2), (0, 1), (0, 2, 3):
        new = call_with(node, function=function, keep=keep, axis=axis)
        yield Edit(node, new, cause, family=f"{cause} {axis}")
    whole = "{0} works along one axis, and should take in the whole array."
    yield Edit(node, call_with(node, function=function, keep=keep, axis=None), whole)
    kept = "{0} drops its axis, so it is broadcast along the wrong one. Use `keepdims=True`."
    yield Edit(node, call_with(node, keepdims=True), kept, family=kept)
    yield Edit(node, call_with(node, keepdims=False), "{0} keeps an axis that should go.")
    for axis in 0, -1:
        yield Edit(
            node, call_with(node, function=function, keep=keep, axis=axis, keepdims=True), cause
        )


def _swapped(items: list[ast.expr], i: int, j: int) -> list[ast.expr]:
    items = list(items)
    items[i], items[j] = items[j], items[i]
    return items


def _two(items: list[ast.expr], i: int, j: int) -> str:
    return f"`{ast.unparse(items[i])}` and `{ast.unparse(items[j])}`"


# Shapes, order and copies -------------------------------------------------------------------------


def _arrangement(f: Function) -> Iterator[Edit]:
    for node in f.nodes:
        match node:
            case ast.Attribute(value, "T"):
                yield Edit(node, bracketed(value), "{0} should not be transposed.")
            case ast.Tuple(items) | ast.List(items) if len(items) <= 5:
                for i, j in combinations(range(len(items)), 2):
                    cause = f"In {{0}}, {_two(items, i, j)} have changed places."
                    yield Edit(node, type(node)(_swapped(items, i, j), node.ctx), cause)
            case ast.Assign([_, _, *_] as targets, value):
                apart = "\n".join(f"{ast.unparse(t)} = {bracketed(value)}" for t in targets)
                cause = "{0} makes one array with two names, so a change to one changes the other."
                yield Edit(node, apart, cause)
            case ast.For(iter=items) | ast.comprehension(iter=items):
                yield Edit(
                    items, f"list({bracketed(items)})[::-1]", "{0} runs in the wrong direction."
                )
    for node in f.values:
        parent, code = f.parent[node], bracketed(node)
        in_product = isinstance(getattr(parent, "op", None), ast.MatMult)
        if in_product or f.is_whole(node) or isinstance(parent, ast.Call):
            yield Edit(node, f"{code}.T", "{0} needs to be transposed.")
        is_kept = f.is_whole(node) or getattr(getattr(parent, "func", 0), "attr", "") == "append"
        if is_kept and isinstance(node, ast.Name | ast.Subscript | ast.Attribute):
            cause = (
                "{0} is not copied here. It is the same array under a second name, so a change to "
                "one changes the other."
            )
            yield Edit(node, f"{code}.copy()", cause)


def _steps(f: Function) -> Iterator[Edit]:
    """Statements that are in the wrong place, or should not be there."""
    for node in [f.tree, *f.nodes]:
        body = getattr(node, "body", None)
        if not isinstance(body, list):
            continue
        for before, this, after in zip([None, *body], body, [*body[1:], None], strict=False):
            text = ast.unparse(this)
            if isinstance(this, ast.For | ast.While | ast.If) and not this.orelse:
                block = "`if`" if isinstance(this, ast.If) else N_("loop")
                first, last = this.body[0], this.body[-1]
                cause = f"{{0}} is inside the {block}, and belongs after it. Check its indent."
                yield Edit(this, f"{_with(this, this.body[:-1])}\n{ast.unparse(last)}", cause, last)
                cause = f"{{0}} is inside the {block}, and belongs before it."
                yield Edit(
                    this, f"{ast.unparse(first)}\n{_with(this, this.body[1:])}", cause, first
                )
                if after:
                    cause = f"{{0}} comes after the {block}, and belongs inside it."
                    moved = _with(this, [*this.body, after])
                    yield Edit(node, _with(node, body, this, moved, after), cause, after)
                if isinstance(before, ast.Assign) and block == "loop":
                    cause = "{0} is done once, and must be done again at each turn of the loop."
                    yield Edit(this, _with(this, [before, *this.body]), cause, before)
                if block == "`if`":
                    cause = "What follows {0} should be done in every case."
                    yield Edit(this, "\n".join(map(ast.unparse, this.body)), cause)
            match this:
                case ast.For(body=[*start, ast.If(test, then, [ast.Return() as early])]):
                    loop = _with(this, [*start, ast.If(test, then, [])])
                    cause = "{0} gives up at the loop's first turn. It belongs after the loop."
                    yield Edit(this, f"{loop}\n{ast.unparse(early)}", cause, early)
            if isinstance(this, ast.Break):
                yield Edit(this, "continue", "{0} ends the loop, and should only skip this turn.")
            if isinstance(this, ast.Expr | ast.Return) and not isinstance(this.value, ast.Call):
                continue
            if not isinstance(this, ast.Return):
                yield Edit(this, "pass", "{0} should not be there.")
            for later in body[body.index(this) + 1 :][:3]:
                moved = f"{ast.unparse(later)}\n{text}"
                cause = f"{{0}} comes too early. It belongs after line {later.lineno}."
                yield Edit(node, _with(node, body, later, moved, this), cause, this)
            for earlier in body[: body.index(this)][-4:-1]:
                moved = f"{text}\n{ast.unparse(earlier)}"
                cause = f"{{0}} comes too late. It belongs before line {earlier.lineno}."
                yield Edit(node, _with(node, body, earlier, moved, this), cause, this)


def _with(
    block: ast.AST,
    body: list[ast.stmt],
    old: ast.stmt | None = None,
    new: str = "",
    without: ast.stmt | None = None,
) -> str:
    """The text of a compound statement with another body, in which `new` replaces `old`."""
    changed = [s for s in body if s is not without]
    changed = [t for s in changed for t in (ast.parse(new).body if s is old else [s])]
    return ast.unparse(type(block)(**vars(block) | {"body": changed or [ast.Pass()]}))


# Numbers and variables ----------------------------------------------------------------------------


def _numbers(f: Function) -> Iterator[Edit]:
    for node in f.nodes:
        parent = f.parent[node]
        about = f.parent.get(parent) if isinstance(parent, ast.Slice | ast.keyword) else parent
        match node:
            case ast.Constant(bool(value)):
                yield Edit(node, str(not value), f"In {{0}}, `{value}` is wrong.", about)
            case ast.Constant(int(value) | float(value)):
                others = [value + 1, value - 1, 2 * value, value / 2, -value, 0, 1]
                others += {1: [100], 100: [1]}.get(int(value), [])  # fractions and percentages
                for other in dict.fromkeys(o for o in others if o != value):
                    cause = f"In {{0}}, the number {value} should be {other:g}."
                    yield Edit(node, f"({other})", cause, about)
                if value in (0, 1) and isinstance(parent, ast.Assign | ast.Tuple):
                    for sign, cause in [
                        ("-", f"In {{0}}, {value} will not do: it must lie below every value."),
                        ("", f"In {{0}}, {value} will not do: it must lie above every value."),
                    ]:
                        yield Edit(node, f"float('{sign}inf')", cause, about)
    for node in f.values:
        parent = f.parent[node]
        holder = f.parent[parent] if isinstance(parent, ast.Tuple) else parent
        is_indexed = getattr(holder, "value", None) is node
        if isinstance(holder, ast.Slice | ast.Subscript) and not is_indexed:
            for sign, cause in [
                ("+", f"Off by one: in {{0}}, `{ast.unparse(node)}` is one too small."),
                ("-", f"Off by one: in {{0}}, `{ast.unparse(node)}` is one too large."),
            ]:
                yield Edit(node, f"{bracketed(node)} {sign} 1", cause, holder)


def _ranges(f: Function) -> Iterator[Edit]:
    for node in f.nodes:
        match node:
            case ast.Call(ast.Name("range") | ast.Attribute(_, "arange"), [_, *_] as limits):
                start, stop, *step = map(
                    bracketed, limits if limits[1:] else [ast.Constant(0), *limits]
                )
                for first, last, cause in [
                    (0, 1, "ends one too low. A range stops before its end value"),
                    (0, -1, "ends one too high"),
                    (1, 0, "starts one too low"),
                    (-1, 0, "starts one too high"),
                    (1, 1, "should count from one higher"),
                    (-1, -1, "should count from one lower"),
                ]:
                    new = ", ".join([f"{start} + {first}", f"{stop} + {last}", *step])
                    yield Edit(
                        node, f"{bracketed(node.func)}({new})", f"Off by one: {{0}} {cause}."
                    )


def _extras(f: Function) -> Iterator[Edit]:
    """A term, a factor or a call too many."""
    for node in f.nodes:
        match node:
            case ast.BinOp(left, op, right) if symbol := _SYMBOLS.get(type(op)):
                a, b = (
                    bracketed(n) if isinstance(n, ast.BinOp) else ast.unparse(n)
                    for n in (left, right)
                )
                yield Edit(node, a, f"In {{0}}, `{symbol} {b}` does not belong.")
                yield Edit(node, b, f"In {{0}}, `{a} {symbol}` does not belong.")
            case ast.Call(function, arguments):
                name = getattr(function, "attr", None) or ast.unparse(function)
                for kept in arguments[:2] or [getattr(function, "value", function)]:
                    yield Edit(node, bracketed(kept), f"In {{0}}, `{name}` should not be applied.")
            case ast.Subscript(value, index, ast.Load()) if "::-1" in ast.unparse(index):
                yield Edit(node, bracketed(value), "{0} is reversed, and should not be.")
            case ast.Subscript(value, _, ast.Load()):
                yield Edit(node, bracketed(value), "{0} should be used whole, without the index.")


def _variables(f: Function) -> Iterator[Edit]:
    for node in f.values:
        if (name := ast.unparse(node)) in f.axes:
            for other in f.variables_at(node):
                if other != name and f.axes[other] == f.axes[name]:
                    cause = f"{{0}} uses `{name}` where `{other}` is needed."
                    parent = f.parent[node]
                    about = parent if isinstance(parent, ast.BinOp) else f.statement(node)
                    yield Edit(node, other, cause, about)
        if isinstance(node, ast.Call) and name.startswith("len(") and node.args:
            for size in "size", "shape[1]":
                cause = f"{{0}} counts the rows, where `.{size}` is needed."
                yield Edit(node, f"{bracketed(node.args[0])}.{size}", cause)
        if isinstance(node, ast.Attribute) and node.attr == "size":
            yield Edit(node, f"len{bracketed(node.value)}", "{0} counts every entry, not the rows.")


def _swapped_variables(f: Function) -> Iterator[Edit]:
    """Two variables, each of which is used throughout in the other's place."""
    text = ast.unparse(f.tree)
    read = sorted({ast.unparse(node) for node in f.values} & f.axes.keys())
    for one, other in combinations(read, 2):
        if f.axes[one] == f.axes[other]:
            tree = ast.parse(text)
            for node in ast.walk(tree):
                match node:
                    case ast.Name(name, ast.Load()) if name in (one, other):
                        node.id = one if name == other else other
                    case ast.Attribute(ctx=ast.Load()) if ast.unparse(node) in (one, other):
                        node.attr = (one if ast.unparse(node) == other else other).split(".")[-1]
            cause = f"`{one}` and `{other}` are each used in the other's place."
            yield Edit(f.tree, ast.unparse(tree), cause)


# Something missing --------------------------------------------------------------------------------

_MISSING = {
    "-@": "A sign is wrong: {0} needs a minus.",
    "2 * @": "{0} lacks a factor of 2.",
    "@ / 2": "{0} lacks a factor of ½.",
    "@ ** 2": "{0} should be squared.",
    f"{NP}.sqrt(@)": "{0} needs a square root.",
    "abs(@)": "{0} can be negative, and its absolute value is needed.",
    "@[..., None]": "{0} is broadcast along the wrong axis. Make it a column, with `[:, None]`.",
    f"{NP}.maximum(@, 0)": "{0} can go below 0, and should stop there.",
    "1 - @": "{0} should be 1 minus that.",
    "1 / @": "{0} should be 1 divided by that.",
}
_MISSING_AT_THE_END = {
    f"{NP}.log(@)": "{0} needs a logarithm.",
    f"{NP}.exp(@)": "{0} needs an exponential.",
    f"{NP}.tanh(@)": "{0} needs to go through `tanh`.",
    f"{NP}.sign(@)": "Only the sign of {0} is needed.",
    "@.ravel()": "{0} has an axis too many, so it is broadcast where it should not be.",
    "@[::-1]": "{0} is in reverse order.",
    "@[None]": "{0} lacks a first axis of length 1. Add one, with `[None]`.",
    "@[:, ::-1]": "{0} has its columns in reverse order.",
    "@.swapaxes(0, 1)": "{0} has its first two axes the wrong way round.",
    f"{NP}.cumsum(@)": "{0} should be a running total.",
    "@.sum()": "{0} still has to be added up.",
    "@.sum(axis=0)": "{0} still has to be added up over its rows.",
    "@.sum(axis=-1)": "{0} still has to be added up along each row.",
    "@.mean(axis=0)": "{0} still has to be averaged over its rows.",
    "@ - @.mean(axis=0)": "{0} is not centred: its mean should be subtracted.",
    "@ - @.max(axis=-1, keepdims=True)": "{0} overflows later on. Subtract its largest value.",
    "@ / @.sum(axis=-1, keepdims=True)": "{0} is not normalised to add up to 1.",
    f"@ / {NP}.linalg.norm(@, axis=-1, keepdims=True)": "{0} is not scaled to length 1.",
}


def _missing_operations(f: Function) -> Iterator[Edit]:
    helpers = {f"{name}(@)": f"{{0}} needs to go through `{name}`." for name in f.helpers}
    for node in f.values:
        is_large = f.is_whole(node) or isinstance(f.parent[node], ast.Call)
        forms = _MISSING | (_MISSING_AT_THE_END | helpers if is_large else {})
        for form, cause in forms.items():
            yield Edit(node, f"({form.replace('@', bracketed(node))})", cause)
        if is_large or f.axes.get(ast.unparse(node), 0) == 0:
            yield Edit(node, f"{bracketed(node)} + 1", "Off by one: {0} lacks a `+ 1`.")
            yield Edit(node, f"{bracketed(node)} - 1", "Off by one: {0} lacks a `- 1`.")


_PREPARATIONS = {
    # First, because most of the others make a copy too, and would take the credit for it.
    "@.copy()": "Your code changes the caller's `{0}`. Start by making a copy of it.",
    f"{NP}.sort(@)": "Your code takes `{0}` to be sorted, and it need not be.",
    "abs(@)": "`{0}` can be negative, and your code needs its absolute value.",
    "@.astype(float)": "`{0}` holds whole numbers, so fractions are lost. Work with floats.",
    "@ - @.mean(axis=0)": "`{0}` is not centred: its mean should be subtracted first.",
    "@ - @.max(axis=-1, keepdims=True)": "`{0}` can overflow. Subtract its largest value first.",
    f"@ / {NP}.linalg.norm(@, axis=-1, keepdims=True)": "`{0}` should be scaled to length 1 first.",
    "2 * @ - 1": "`{0}` holds 0 and 1, and your code needs −1 and +1.",
    "1 - @": "Your code has `{0}` and `1 - {0}` the wrong way round.",
    "@.T": "Your code takes the rows of `{0}` for its columns.",
    "@[::-1]": "Your code goes through `{0}` in the wrong direction.",
}


def _misread_arguments(f: Function) -> Iterator[Edit]:
    """An argument that is taken for something else wherever it is used."""
    first = f.tree.body[bool(ast.get_docstring(f.tree)) and len(f.tree.body) > 1]
    for name in (argument.arg for argument in f.tree.args.args if argument.arg in f.axes):
        for form, cause in _PREPARATIONS.items():
            new = f"{name} = {form.replace('@', name)}\n{ast.unparse(first)}"
            yield Edit(first, new, cause.format(name))


def _missing_variables(f: Function) -> Iterator[Edit]:
    used = {ast.unparse(node) for node in f.values}
    for node in f.values:
        parent = f.parent[node]
        is_term = isinstance(getattr(parent, "op", None), ast.Add | ast.Sub)
        if not (f.is_whole(node) or is_term or isinstance(parent, ast.Call | ast.Slice)):
            continue
        code = bracketed(node)
        # A variable that is never used is the likeliest to be the one that is missing.
        for name in sorted(f.variables_at(node), key=used.__contains__):
            yield Edit(node, f"{code} * {name}", f"{{0}} lacks a factor of `{name}`.")
            yield Edit(node, f"{code} + {name}", f"{{0}} lacks a term: `{name}` should be added.")
            yield Edit(node, f"{code} - {name}", f"{{0}} lacks a term: subtract `{name}`.")
            size = f"len({name})" if f.axes[name] else name
            yield Edit(node, f"{code} / {size}", f"{{0}} should be divided by `{size}`.")
            if not f.is_whole(node):
                continue
            if f.axes[name]:
                yield Edit(node, f"{code} * {size}", f"{{0}} is too small by a factor of `{size}`.")
                yield Edit(
                    node, f"{code} / {name}.size", f"{{0}} should be divided by `{name}.size`."
                )
                yield Edit(
                    node,
                    f"{code} / {size} ** 0.5",
                    f"{{0}} should be divided by the square root of `{size}`.",
                )
            yield Edit(node, f"{code} * (1 - {name})", f"{{0}} lacks a factor of `1 - {name}`.")
            if not f.axes[name]:
                yield Edit(
                    node, f"{code} / (1 - {name})", f"{{0}} should be divided by `1 - {name}`."
                )
                yield Edit(
                    node, f"{NP}.minimum({code}, {name})", f"{{0}} should be limited to `{name}`."
                )
                continue
            yield Edit(node, f"{code} + 0 * {name}", f"{{0}} should have the shape of `{name}`.")
            for unit, slope in _SLOPES.items():
                cause = f"{{0}} lacks the derivative of the {unit}, at `{name}`."
                yield Edit(node, f"{code} * {slope.replace('@', name)}", cause)


def _missing_steps(f: Function) -> Iterator[Edit]:
    """A `return`, or a variable that a loop or a branch should hand on or set back to 0."""
    if not isinstance(end := f.tree.body[-1], ast.Return):
        for name in reversed(list(f.axes)):
            yield Edit(end, f"{ast.unparse(end)}\nreturn {name}", f"`{name}` is never returned.")
    for node in f.nodes:
        if isinstance(node, ast.For | ast.While | ast.If):
            inside = [n for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute)]
            new = {ast.unparse(n) for n in inside} & f.axes.keys()
            last = node.body[-1]
            for name in f.variables_at(node):
                cause = f"`{name}` should go back to 0 after {{0}}."
                yield Edit(last, f"{ast.unparse(last)}\n{name} = 0", cause)
                for other in sorted(new - {name}):
                    if f.axes[name] == f.axes[other]:
                        cause = f"`{name}` is not updated: after {{0}} it should become `{other}`."
                        yield Edit(last, f"{ast.unparse(last)}\n{name} = {other}", cause)


def _stand_ins(f: Function) -> Iterator[Edit]:
    """A number or an expression in a variable's place."""
    for node in [*(n for n in f.nodes if isinstance(n, ast.Constant)), *f.values]:
        if not isinstance(node, ast.Name) and not isinstance(f.parent[node], ast.Expr):
            for name in f.variables_at(node):
                cause = f"{{0}} uses `{ast.unparse(node)}` where `{name}` is needed."
                yield Edit(node, name, cause, f.statement(node))


_SLOPES = {"sigmoid": "@ * (1 - @)", "tanh": "(1 - @ ** 2)", N_("rectifier"): "(@ > 0)"}

Kind = Callable[[Function], Iterator[Edit]]

_MISUSES: list[Kind] = [misuse.operators, misuse.calls, misuse.results, misuse.attributes]
_CHANGES: list[Kind] = [
    *_MISUSES,
    _ranges,
    _extras,
    _operators,
    _calls,
    _arrangement,
    misuse.indices,
    _numbers,
    _variables,
    _brackets,
    _steps,
]
#: In the order in which they are tried: changing what is there, before adding what is not.
KINDS = [
    *_CHANGES,
    _missing_operations,
    _misread_arguments,
    _missing_steps,
    _missing_variables,
    _swapped_variables,
    _stand_ins,
]
#: Where the answer draws random numbers, a new factor or term could pass by luck.
FOR_SAMPLES = [*_CHANGES, _missing_steps, _swapped_variables]
OFTEN_TWICE = (_operators, _calls, _arrangement, misuse.indices)
#: Where a score is judged, any other kind could pass by luck, or by tuning a setting.
FOR_SCORES = [*_MISUSES, _operators, _calls, _arrangement, _variables, _brackets]
