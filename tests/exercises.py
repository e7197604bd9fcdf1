"""The coding exercises of a notebook, each with its checker and its model answer."""

import ast
import re
from typing import NamedTuple

from tests.book import cells


class Exercise(NamedTuple):
    """`answer` is the worked solution up to its check, as a reader would write it in the stub."""

    number: str
    checker: str
    stub: str
    answer: str
    call: str


def exercises(chapter):
    code = [cell.source for cell in cells(chapter, "code")]
    for i, checker in enumerate(code):
        if found := re.match(r"# Checker for Exercise (\S+)", checker):
            stub, _, call = code[i + 1].rpartition("\n\n\n")
            asked, body = ast.parse(call).body[0].value, ast.parse(code[i + 2]).body[0].body
            end = next(j for j, x in enumerate(body) if f"{asked.func.id}(" in ast.unparse(x))
            given = next(
                node.args
                for node in ast.walk(body[end])
                if isinstance(node, ast.Call) and ast.unparse(node.func) == asked.func.id
            )
            names = zip(map(ast.unparse, asked.args), map(ast.unparse, given), strict=True)
            lines = [*map(ast.unparse, body[:end]), *(f"{mine} = {its}" for mine, its in names)]
            yield Exercise(found[1], checker, f"{stub}\n", "\n".join(lines), call)
