"""Edits for code whose mathematics is right, and whose Python or NumPy does not say it."""

import ast
import builtins
from collections.abc import Iterator

from dlkit.grading.checks.diagnosis.syntax import NP, Edit, Function, bracketed, call_with

#: Methods that change their object and return None, and what gives the changed value.
_IN_PLACE = {"reverse": "{}[::-1]", "sort": f"{NP}.sort({{}})", "append": "{}", "extend": "{}"}


def operators(f: Function) -> Iterator[Edit]:
    """Python's operators for single values, used on arrays, and `^` for a power."""
    for node in f.nodes:
        match node:
            case ast.BinOp(_, ast.BitXor(), _):
                # As text, since `^` binds more loosely than the power that was meant.
                power = ast.unparse(node).replace("^", "**")
                yield Edit(node, power, "In {0}, `^` works on bits. A power is written `**`.")
            case ast.BinOp(left, ast.Mult(), ast.Constant(2)):
                cause = "{0} is not a square. A power is written `**`."
                yield Edit(node, f"{bracketed(left)} ** 2", cause)
            case ast.BoolOp(op, values):
                word, symbol = ("and", "&") if isinstance(op, ast.And) else ("or", "|")
                cause = f"In {{0}}, `{word}` takes single values. Between arrays, use `{symbol}`."
                yield Edit(node, symbol.join(map(bracketed, values)), cause)
            case ast.UnaryOp(ast.Not(), operand):
                cause = "In {0}, `not` takes a single value. For an array of booleans, use `~`."
                yield Edit(node, f"~{bracketed(operand)}", cause)
            case ast.UnaryOp(ast.Invert(), operand):
                cause = "In {0}, `~` turns the integers 0 and 1 into -1 and -2. Use `== 0`."
                yield Edit(node, f"{bracketed(operand)} == 0", cause)
            case ast.Compare(low, [a, b], [ast.BinOp(x, ast.BitAnd() | ast.BitOr() as op, y), top]):
                sides = ast.Compare(low, [a], [x]), ast.Compare(y, [b], [top])
                cause = "In {0}, the bit operator is applied first. Bracket each comparison."
                yield Edit(node, ast.unparse(ast.BinOp(sides[0], op, sides[1])), cause)
            case ast.Compare(low, [a, b], [middle, top]):
                sides = ast.Compare(low, [a], [middle]), ast.Compare(middle, [b], [top])
                cause = "{0} is a chain, which arrays do not allow. Join two comparisons with `&`."
                yield Edit(node, "&".join(map(bracketed, sides)), cause)


def calls(f: Function) -> Iterator[Edit]:
    """Brackets that are missing or spare, and arguments that are packed wrongly."""
    for node in f.nodes:
        parent = f.parent[node]
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        is_used_up = isinstance(parent, ast.Attribute) or getattr(parent, "func", None) is node
        is_named = isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) not in f.axes
        # To call a built-in such as `input` could leave the check waiting for ever.
        if is_read and is_named and not is_used_up and not hasattr(builtins, ast.unparse(node)):
            yield Edit(node, f"{bracketed(node)}()", "{0} is never called. Put `()` after it.")
        if not isinstance(node, ast.Call):
            continue
        function, given = bracketed(node.func), ", ".join(map(ast.unparse, node.args))
        name = getattr(node.func, "attr", None) or ast.unparse(node.func)
        if not node.args:
            yield Edit(node, function, f"In {{0}}, `{name}` is a value, and takes no `()`.")
        else:
            yield Edit(node, f"{function}[{given}]", "{0} is a call. To index, use `[ ]`.")
        if isinstance(node.func, ast.Name) and f.is_whole(node):
            yield Edit(node, function, f"{{0}} is called too soon. Hand over `{name}` itself.")
        if len(node.args) == 1:
            cause = "{0} hands over one list, where its items are wanted. Put `*` before the list."
            yield Edit(node, call_with(node, first=f"*{given}"), cause)
        if len(node.args) > 1:
            cause = f"In {{0}}, `{given}` must be one argument, in brackets of its own."
            yield Edit(node, call_with(node, first=f"({given})", keep=1), cause)
        if name == "pad" and len(node.args) == 2:
            x, width = map(bracketed, node.args)
            widths = f"[(0, 0)] * ({x}.ndim - 2) + [({width}, {width})] * 2"
            cause = "{0} pads every axis. Give a pair for each axis, with (0, 0) for those to keep."
            yield Edit(node, f"{function}({x}, {widths})", cause)
        if name in ("normal", "uniform") and len(node.args) == 1:
            cause = "{0} does not take a shape first. Give the shape as `size=`."
            yield Edit(node, call_with(node, keep=0, size=given), cause)
        if name in ("where", "nonzero") and len(node.args) == 1:
            cause = "{0} gives a tuple, with an array for each axis. Take `[0]` of it."
            yield Edit(node, f"{bracketed(node)}[0]", cause)
        if name == "choice":
            cause = "{0} can draw the same item twice. Use `replace=False`."
            yield Edit(node, call_with(node, replace=False), cause)
        if name in ("max", "min") and len(node.args) == 2:
            cause = f"{{0}} gives one number. To compare entry by entry, use `np.{name}imum`."
            yield Edit(node, call_with(node, function=f"{NP}.{name}imum"), cause)


def results(f: Function) -> Iterator[Edit]:
    """A result that is lost, or is not what it is taken for."""
    for node in f.nodes:
        match node:
            case ast.Expr(ast.Call(function, arguments) as call):
                for source in [getattr(function, "value", function), *arguments[:2]]:
                    if (name := ast.unparse(source)) in f.axes:
                        cause = f"The result of {{0}} is thrown away. Assign it to `{name}`."
                        yield Edit(node, f"{name} = {bracketed(call)}", cause)
            case ast.Call(ast.Attribute(owner, method)) if method in _IN_PLACE:
                value = _IN_PLACE[method].format(bracketed(owner))
                if not isinstance(f.parent[node], ast.Expr):
                    new = f"({bracketed(node)} or {value})" if value == bracketed(owner) else value
                    yield Edit(node, new, "{0} changes its list in place, and returns None.")
            case ast.Call(ast.Attribute(owner, "shuffle")):
                cause = "{0} works in place, and returns None. `permutation` returns a new array."
                yield Edit(node, call_with(node, function=f"{bracketed(owner)}.permutation"), cause)
            case ast.Call(ast.Name()) if not isinstance(f.parent[node], ast.Expr):
                cause = "{0} returns several values, and only the first is wanted here."
                yield Edit(
                    node, f"(lambda r: r[0] if type(r) is tuple else r)({bracketed(node)})", cause
                )
            case ast.Return(ast.expr() as value) | ast.Lambda(_, value):
                cause = (
                    "A tuple of one item is wanted, and {0} is not one. It needs a comma: `(a,)`."
                )
                yield Edit(value, f"({bracketed(value)},)", cause)
    match end := f.tree.body[-1]:
        case ast.Expr(ast.Call(ast.Name("print"), [_, *_] as shown)):
            cause = "{0} only shows the result. Use `return`."
            yield Edit(end, f"return {', '.join(map(bracketed, shown))}", cause)
        case ast.Expr(last):
            yield Edit(end, f"return {bracketed(last)}", "{0} returns nothing. It needs `return`.")


def attributes(f: Function) -> Iterator[Edit]:
    """A local variable in the place of an attribute."""
    if [argument.arg for argument in f.tree.args.args[:1]] != ["self"]:
        return
    lost = "`{name}` is lost when the method ends. Keep it on the object, as `self.{name}`."
    for argument in f.tree.args.args[1:]:
        first, name = f.tree.body[0], argument.arg
        yield Edit(first, f"self.{name} = {name}\n{ast.unparse(first)}", lost.format(name=name))
    for node in f.nodes:
        match node:
            case ast.Assign([ast.Name(name)], value):
                yield Edit(
                    node, f"self.{name} = {name} = {bracketed(value)}", lost.format(name=name)
                )
            case ast.Name(name, ast.Load()) if f"self.{name}" in f.axes and name not in f.axes:
                yield Edit(
                    node, f"self.{name}", "{0} belongs to the object: put `self.` before it."
                )


def indices(f: Function) -> Iterator[Edit]:
    """The wrong axis, or the wrong end of one."""
    for node in f.nodes:
        match node:
            case ast.Attribute(value, "T"):
                cause = "{0} reverses all the axes. Swap only the last two: `.swapaxes(-1, -2)`."
                yield Edit(node, f"{bracketed(value)}.swapaxes(-1, -2)", cause)
            case ast.Subscript(value, ast.Tuple([ast.Slice(None, None, None), index])):
                x, i = bracketed(value), ast.unparse(index)
                yield Edit(
                    node, f"{x}[{i}]", "{0} indexes the second axis, and the first is needed."
                )
                if not isinstance(index, ast.Slice | ast.Constant):
                    cause = (
                        "{0} takes whole columns. For one entry a row, use `[np.arange(N), ...]`."
                    )
                    rows = f"{NP}.arange(len({x})).reshape(-1, *[1] * ({NP}.ndim({i}) - 1))"
                    yield Edit(node, f"{x}[{rows}, {i}]", cause)
            case ast.Subscript(value, index):
                cause = "{0} indexes the first axis, and the second is needed: `[:, ...]`."
                yield Edit(node, f"{bracketed(value)}[:, {ast.unparse(index)}]", cause)
            case ast.For(iter=items) | ast.comprehension(iter=items):
                for part, cause in [
                    ("1:", "The loop over {0} takes one turn too many: the first."),
                    (":-1", "The loop over {0} takes one turn too many: the last."),
                ]:
                    yield Edit(items, f"list({bracketed(items)})[{part}]", cause)
        if isinstance(node, ast.Slice) and not node.step and bool(node.lower) != bool(node.upper):
            yield from _other_parts(f, node)


def _other_parts(f: Function, part: ast.Slice) -> Iterator[Edit]:
    holder = f.parent[part]
    holder = f.parent[holder] if isinstance(holder, ast.Tuple) else holder
    bound = part.lower or part.upper
    negated = ast.parse(f"-{bracketed(bound or part)}", mode="eval").body
    for new, cause in [
        (ast.Slice(part.upper, part.lower), "{0} takes the part that should be left out."),
        (
            ast.Slice(negated, None) if part.upper else ast.Slice(None, negated),
            "{0} takes its entries from the wrong end.",
        ),
    ]:
        yield Edit(part, new, cause, holder)
