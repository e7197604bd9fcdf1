"""The part of a chapter's code that can be run by itself, at once, and in a browser.

That is its imports, functions, classes and constants. Experiments are left out, and so is any
function that draws, or that leans on an experiment's results.
"""

import ast
import builtins
import symtable
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

NOT_IN_A_BROWSER = {"plots", "widgets", "pd", "files"}
CONSTANT_PARTS = (ast.Constant, ast.Name, ast.Tuple, ast.BinOp)


class Definition(NamedTuple):
    """A top-level statement, the names that it binds, and the global names that it reads."""

    source: str
    binds: frozenset[str]
    reads: frozenset[str]


def described(source: str) -> Definition:
    def symbols(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
        yield from table.get_symbols()
        for child in table.get_children():
            yield from symbols(child)

    top = symtable.symtable(source, "cell", "exec")
    binds = {name.get_name() for name in top.get_symbols() if name.is_local()}
    reads = {name.get_name() for name in symbols(top) if name.is_global() and name.is_referenced()}
    return Definition(source, frozenset(binds), frozenset(reads - binds - set(vars(builtins))))


def is_constant(node: ast.stmt) -> bool:
    """Whether `node` names numbers or tasks, which nothing later can change."""
    if not isinstance(node, ast.Assign) or not isinstance(node.targets[0], ast.Name | ast.Tuple):
        return False

    def fixed(value: ast.expr) -> bool:
        if isinstance(value, ast.Call):
            return ast.unparse(value.func).startswith(("math.", "hf.envs."))
        parts = (part for part in ast.iter_child_nodes(value) if isinstance(part, ast.expr))
        return isinstance(value, CONSTANT_PARTS) and all(map(fixed, parts))

    return fixed(node.value)


def definitions(cells: Iterable[str]) -> list[Definition]:
    """In the chapter's order. An import of several names becomes one for each."""
    found: list[tuple[ast.stmt, Definition]] = []
    for cell in cells:
        for node in ast.parse(cell).body:
            if isinstance(node, ast.ImportFrom):
                texts = [f"from {node.module} import {ast.unparse(x)}" for x in node.names]
            else:
                first = min(x.lineno for x in [node, *getattr(node, "decorator_list", ())])
                texts = ["\n".join(cell.split("\n")[first - 1 : node.end_lineno])]
            found += [(node, described(text)) for text in texts]
    bindings = Counter(name for _, statement in found for name in statement.binds)
    kept = [
        statement
        for node, statement in found
        if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)
        or is_constant(node)
        if all(bindings[name] == 1 and name not in NOT_IN_A_BROWSER for name in statement.binds)
    ]
    while True:
        known = {name for statement in kept for name in statement.binds}
        whole = [statement for statement in kept if statement.reads <= known]
        if whole == kept:
            return kept
        kept = whole


def needed_by(source: str, available: list[Definition]) -> list[Definition]:
    """Those of the `available` definitions without which `source` would not run."""
    names = set(described(source).reads)
    while True:
        needed = [statement for statement in available if statement.binds & names]
        more = {name for statement in needed for name in statement.reads} - names
        if not more:
            return needed
        names |= more


def as_script(statements: list[Definition], last: str = "") -> str:
    """The imports together, and then the rest, spaced as a person would."""
    sources = [statement.source for statement in statements]
    imports = [source for source in sources if source.startswith(("import ", "from "))]
    rest = [source for source in sources if source not in imports]
    return "\n\n\n".join(["\n".join(imports), *rest, last]).strip() + "\n"
