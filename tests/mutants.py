"""Small slips in a piece of code, of the kinds that people make."""

import ast
import copy
import re
import sys
from contextlib import contextmanager

OPERATORS = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.Pow: ast.Mult,
    ast.MatMult: ast.Mult, ast.BitAnd: ast.BitOr, ast.BitOr: ast.BitAnd, ast.FloorDiv: ast.Div,
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq,
}  # fmt: skip
PAIRS = [("max", "min"), ("argmax", "argmin"), ("maximum", "minimum"), ("sum", "mean")]
PAIRS += [("any", "all"), ("zeros", "ones"), ("log", "log2")]
NAMES = dict(PAIRS) | {b: a for a, b in PAIRS}
FORGOTTEN = ("reversed", "abs", "sqrt", "min", "max", "minimum", "maximum", "log", "clip")


def _slips(node, variables, loops):
    """What might stand for `node`. `variables` are the loops', and `loops` count to an end."""
    if isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
        if type(node.op) in OPERATORS:
            yield ast.BinOp(node.left, OPERATORS[type(node.op)](), node.right)
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in OPERATORS:
        first = OPERATORS[type(node.ops[0])]()
        yield ast.Compare(node.left, [first, *node.ops[1:]], node.comparators)
    elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
        yield from (ast.Constant(node.value + step) for step in (-1, 1))
    elif isinstance(node, ast.UnaryOp):
        yield node.operand
    elif isinstance(node, ast.Attribute) and node.attr in NAMES:
        yield ast.Attribute(node.value, NAMES[node.attr], ast.Load())
    elif isinstance(node, ast.Name) and node.id in NAMES:
        yield ast.Name(NAMES[node.id], node.ctx)
    elif isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in FORGOTTEN:
        yield from node.args[:1]
    elif isinstance(node, ast.AugAssign):
        yield ast.Assign([node.target], node.value, lineno=0)
    elif isinstance(node, ast.Tuple) and all(isinstance(x, ast.Name) for x in node.elts):
        for i in range(len(node.elts)) if isinstance(node.ctx, ast.Load) else ():
            for stale in sorted(variables):  # as in P[s, a] for P[s, best]
                names = [*node.elts[:i], ast.Name(stale, ast.Load()), *node.elts[i + 1 :]]
                yield ast.Tuple(names, ast.Load())
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in variables:
        yield from (ast.Name(other, ast.Load()) for other in sorted(variables))
    elif isinstance(node, ast.Call) and ast.unparse(node.func) == "range":
        *start, end = node.args[:2]
        later = ast.BinOp(start[0] if start else ast.Constant(0), ast.Add(), ast.Constant(1))
        yield ast.Call(node.func, [later, end], [])
        yield ast.Call(node.func, [*start, ast.BinOp(end, ast.Sub(), ast.Constant(1))], [])
    elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
        yield ast.Pass()
        for counter, end in sorted(loops):  # its first or last entry is left unset
            for skipped in ("0", f"{end} - 1"):
                yield ast.parse(f"{counter} == {skipped} or exec({ast.unparse(node)!r})").body[0]
    elif isinstance(node, ast.Break):
        yield ast.Continue()


def mutants(source):
    """Each is (the line that changed, the whole source)."""
    tree = ast.parse(source)
    lines, seen = ast.unparse(tree).split("\n"), {ast.unparse(tree)}
    heads = [node for node in ast.walk(tree) if isinstance(node, ast.For | ast.comprehension)]
    variables = {x.id for head in heads for x in ast.walk(head.target) if isinstance(x, ast.Name)}
    loops = set(re.findall(r"for (\w+) in (?:reversed\()?range\((\w+)\)+:", ast.unparse(tree)))
    for i, node in enumerate(ast.walk(tree)):
        for slip in _slips(node, variables, loops):
            changed = copy.deepcopy(tree)
            target = list(ast.walk(changed))[i]

            class Swap(ast.NodeTransformer):
                def visit(self, node, target=target, slip=slip):
                    return slip if node is target else self.generic_visit(node)

            if (text := ast.unparse(Swap().visit(changed))) not in seen:
                seen.add(text)
                new = [x for x, old in zip(text.split("\n"), lines, strict=True) if x != old]
                yield new[0].strip(), text


@contextmanager
def at_most(lines, filename):
    """Stop a slip's endless loop, after this many lines of the code compiled as `filename`."""

    def count(frame, event, argument):
        used[0] += 1
        if used[0] > lines:
            raise TimeoutError
        return count

    used, outer = [0], sys.gettrace()
    sys.settrace(lambda frame, *_: count if frame.f_code.co_filename == filename else None)
    try:
        yield used
    finally:
        sys.settrace(outer)
