"""Small slips in a piece of code, of the kinds that people make."""

import ast
import copy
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


def _slips(node):
    """What might stand in the place of `node`."""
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
    elif isinstance(node, ast.Break):
        yield ast.Continue()


def mutants(source):
    """Each is (the line that changed, the whole source)."""
    tree = ast.parse(source)
    lines, seen = ast.unparse(tree).split("\n"), {ast.unparse(tree)}
    for i, node in enumerate(ast.walk(tree)):
        for slip in _slips(node):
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
        nonlocal lines
        lines -= 1
        if lines < 0:
            raise TimeoutError
        return count

    outer = sys.gettrace()
    sys.settrace(lambda frame, *_: count if frame.f_code.co_filename == filename else None)
    try:
        yield
    finally:
        sys.settrace(outer)
