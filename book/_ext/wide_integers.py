"""Give code that runs in a browser the 64-bit integers that it would have anywhere else.

There NumPy's default integer has 32 bits, and wraps round in silence at about two billion. That is
fixed when NumPy is compiled, so we change the code instead. Every call and every arithmetical
operation widens its result, and a call into NumPy widens what it computes with.
"""

import ast
from collections.abc import Callable
from types import CodeType
from typing import Any

import numpy as np

ARRAYS = (np.ndarray, np.generic)


def widened(value: Any) -> Any:
    """`value`, in 64 bits if it has NumPy's integers of 32."""
    narrow = isinstance(value, ARRAYS) and value.dtype == np.int32
    return value.astype(np.int64) if narrow else value


def wide_dtype(argument: Any) -> Any:
    """np.int64 in place of any name for the default integer."""
    names = isinstance(argument, type | str) and argument in (int, np.int32, "int")
    return np.int64 if names else argument


def wide_numbers(argument: Any) -> Any:
    """Python's whole numbers, alone or in lists, as NumPy's of 64 bits."""
    if type(argument) in (list, tuple):
        return type(argument)(map(wide_numbers, argument))
    if type(argument) is range:
        return np.array(argument, np.int64)
    return np.int64(argument) if type(argument) is int else argument


def wide_call(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` itself, unless it is NumPy's."""
    owner = getattr(function, "__self__", None)
    home = getattr(function, "__module__", None) or type(owner).__module__
    if isinstance(function, type) or home.partition(".")[0] != "numpy":
        return function
    repeatable = not home.startswith("numpy.random")

    def call(*given: Any, **named: Any) -> Any:
        given = tuple(map(wide_dtype, given))
        named = {name: wide_dtype(value) for name, value in named.items()}
        try:
            result = function(*given, **named)
        except OverflowError:
            return function(*wide_numbers(given), **named)
        # With a narrow result, such as that of np.sum on a list, it may already have wrapped.
        if repeatable and widened(result) is not result and {*map(type, given)} - {np.ndarray}:
            result = function(*wide_numbers(given), **named)
        return tuple(map(widened, result)) if type(result) is tuple else result

    return call


HELPERS = {"__widened__": widened, "__wide_call__": wide_call}


def through(helper: str, node: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(helper, ast.Load()), [node], []), node)


class Widen(ast.NodeTransformer):
    """Pass values through the helpers. Every node keeps its place, for the sake of tracebacks."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        node.func = through("__wide_call__", node.func)
        return through("__widened__", node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return through("__widened__", node)

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        """After `total = 0`, `total += mask` makes a new array."""
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name):
            return [node]
        again = through(
            "__widened__", ast.copy_location(ast.Name(node.target.id, ast.Load()), node)
        )
        return [node, ast.copy_location(ast.Assign([node.target], again), node)]

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.MatchValue:
        """A pattern may hold no call."""
        return node


def compiled(source: str, filename: str) -> CodeType:
    """`source`, ready to be run in a namespace that holds `HELPERS`."""
    tree = ast.fix_missing_locations(Widen().visit(ast.parse(source, filename)))
    return compile(tree, filename, "exec")
