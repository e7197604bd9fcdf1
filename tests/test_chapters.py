"""The rules of book/building.md for writing a chapter."""

import ast
import re
from itertools import pairwise

import nbformat
import pytest

from book import tidy
from book.tidy import KINDS, NUMBER
from tests.book import CHAPTERS, MAIN_LINE, PAGES, ROOT, cells, text

each_chapter = pytest.mark.parametrize("chapter", CHAPTERS)


def prefix(chapter):
    return tidy.prefix_of(ROOT / f"{chapter}.ipynb")


def stated(page):
    return re.findall(f"^{tidy.STATEMENT}", text(page), re.M)


def tags(page):
    return re.findall(rf"\\tag\{{({NUMBER})\}}", text(page))


def figures(page):
    return re.findall(rf"^\*\*Figure ({NUMBER})\.\*\* \S", text(page), re.M)


def in_order(chapter):
    return nbformat.read(ROOT / f"{chapter}.ipynb", 4).cells


def is_solution(cell):
    return "hide-cell" in cell.metadata.get("tags", ())


@each_chapter
def test_numbers_run_in_order(chapter):
    results = [number for kind, number in stated(chapter) if kind != "Exercise"]
    exercises = [number for kind, number in stated(chapter) if kind == "Exercise"]
    own, _, places = zip(*(number.partition(".") for number in results or ["x.1"]), strict=True)
    assert not results or set(own) == {prefix(chapter).removeprefix("P")}
    assert list(map(int, places)) == sorted({*map(int, places)})  # the two layers share numbers
    for numbers in (exercises, tags(chapter), figures(chapter)):
        assert numbers == [f"{prefix(chapter)}.{i + 1}" for i in range(len(numbers))]


@pytest.mark.parametrize("page", PAGES)
def test_every_reference_has_its_target(page):
    results = {result for chapter in CHAPTERS for result in stated(chapter)}
    prose = re.sub(r"\$\$.*?\$\$|\$.*?\$|`.*?`", "", text(page))
    assert set(re.findall(rf"({KINDS})s? ({NUMBER})\b", prose)) <= results
    # A chapter cites only its own equations and figures, since those cannot be linked to.
    homes = [page] if page in CHAPTERS else CHAPTERS
    equations = set(re.findall(rf"\(((?!0){NUMBER})\)", prose))
    assert equations <= {number for home in homes for number in tags(home)}
    mentioned = set(re.findall(rf"Figures? ({NUMBER})\b", prose))
    assert mentioned <= {number for home in homes for number in figures(home)}
    for label, chapter in re.findall(r"\[([^]]*)\]\((?:\.\./chapters/)?(\w+)\.ipynb", prose):
        for number in re.findall(r"^(?:Chapter|Appendix) (\w+)$", label):
            assert prefix(f"chapters/{chapter}").removeprefix("P") == number
    for chapter, anchor in re.findall(r"(\w+)\.ipynb#cell-id=([\w-]+)", prose):
        assert anchor in {cell.id for cell in cells(f"chapters/{chapter}", "markdown")}


@pytest.mark.parametrize("page", PAGES)
def test_a_page_is_tidy(page):
    path = ROOT / f"{page}.{'ipynb' if page in CHAPTERS else 'md'}"
    same = tidy.tidied(path) == path.read_text(encoding="utf-8")
    assert same, "run `make tidy`"


@pytest.mark.parametrize("page", PAGES)
def test_a_page_is_plain_markdown(page):
    assert not re.search(r"```\{|\{\w+\}`|^:::", text(page), re.M)
    if page in CHAPTERS:
        for line in text(page).split("\n"):
            assert line.count("$$") % 2 == line.count("$") % 2 == 0, line


@each_chapter
def test_a_chapter_states_its_time_and_sketches_nothing(chapter):
    assert re.search(r"Allow about [\d.]+ hours?, with the exercises\.", text(chapter))
    assert not re.search(r"; sketched|\*\*Sketch", text(chapter))


@each_chapter
def test_checks_and_drawing_are_folded_and_say_what_they_are(chapter):
    assert any("study.confirm(" in cell.source for cell in cells(chapter, "code"))
    for cell in cells(chapter, "code"):
        assert not any(isinstance(n, ast.Assert) for n in ast.walk(ast.parse(cell.source)))
        if cell.metadata.get("tags"):
            assert re.match("# [A-Z]", cell.source), cell.source
        else:
            assert not re.search(r"study\.\w|plots\.show|widgets\.slider", cell.source), cell.source


@each_chapter
def test_every_figure_has_its_caption(chapter):
    drawn = 0
    for cell, after in pairwise(in_order(chapter)):
        if cell.cell_type == "code" and not is_solution(cell):
            calls = len(re.findall(r"plots\.show\(|widgets\.\w+\(", cell.source))
            assert calls == after.source.startswith("**Figure "), cell.source
            drawn += calls
    assert drawn == len(figures(chapter))


@each_chapter
def test_every_exercise_has_its_help(chapter):
    notebook = in_order(chapter)
    starts = [i for i, cell in enumerate(notebook) if cell.id.startswith("exercise-")]
    if chapter in MAIN_LINE:
        assert 3 <= len(starts) <= 4 and "** (easy; " in notebook[starts[0]].source
    kinds = set()
    for start, end in pairwise([*starts, None]):
        own = notebook[start:end]
        source = "\n".join(cell.source for cell in own)
        head = re.match(r"> \*\*Exercise (\S+)\*\* \((?:easy|medium|hard); (pencil|code)\)", source)
        assert head, source[:80]
        assert re.findall("<summary>(Hint|Solution)</summary>", source) == ["Hint", "Solution"]
        kinds.add(head[2])
        if head[2] == "code":
            assert "@study.checker" in source and "raise NotImplementedError" in source, head[1]
            solutions = "".join(cell.source for cell in filter(is_solution, own))
            assert re.search(r"\bcheck_\w+\(", solutions), f"{head[1]} must pass its own checker"
        for cell in filter(is_solution, own):  # one function, so that no name leaks out of it
            (function,) = ast.parse(cell.source).body
            assert function.name == f"solution_{head[1].lower().replace('.', '_')}"
            assert "@study.solution" in cell.source
            assert re.search(r"print\(|plots\.show\(", cell.source), "it must show its result"
    assert "code" in kinds if chapter in MAIN_LINE else kinds


def test_the_complete_learner_repeats_its_pieces_unchanged():
    def functions(sources):
        nodes = (node for source in sources for node in ast.parse(source).body)
        return {ast.dump(node) for node in nodes if isinstance(node, ast.FunctionDef)}

    homes = ("chapters/08_confidence_sets", "chapters/10_exploration")
    originals = functions(cell.source for home in homes for cell in cells(home, "code"))
    code = (cell.source for cell in cells("chapters/11_complete_algorithm", "code"))
    pieces = functions(source for source in code if source.startswith("# The pieces"))
    assert pieces and pieces <= originals


@pytest.mark.parametrize("chapter", MAIN_LINE)
def test_a_figure_is_drawn_before_its_numbers_are_checked(chapter):
    """Otherwise a reader who changes a number would never see its effect."""
    for cell in cells(chapter, "code"):
        assert not re.search(
            r"^study\.confirm\(.*^(plots\.show|widgets\.)", cell.source, re.M | re.S
        )
