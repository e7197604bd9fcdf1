"""The main line is short and stands alone, and the proofs beside it lose nothing."""

import re

import pytest

from book import tidy
from tests.book import CHAPTERS, COMPANIONS, MAIN_LINE, ROOT, cells, text

# Every number here has been published as a link to its chapter, and must go on working.
RESULTS = {0: 3, 1: 6, 2: 7, 3: 8, 4: 9, 5: 5, 6: 10, 7: 6, 8: 10, 9: 7, 10: 6, 11: 8, 12: 1}
RETIRED = (
    r"spent variance|solv\w+ the loop|kept steps?|leftovers?|expected loss|pre-drawn|the recipe|"
    r"tall(?:y|ies)|wanted pair|shortfall|restart rule|plausible rows?|hauls?|frozen counts?"
)
each_chapter = pytest.mark.parametrize("chapter", MAIN_LINE)


def reading(chapter):
    return text(chapter).partition("\n## Exercises")[0]


def test_the_main_line_is_short():
    prose = "\n".join(map(reading, MAIN_LINE[:13]))
    assert len(prose.split()) <= 30_000 and prose.count("$$") // 2 <= 80


@each_chapter
def test_a_chapter_is_cut_into_sittings_that_each_end_with_a_question(chapter):
    _, *sections = re.split(r"^## ", reading(chapter), flags=re.M)
    *sittings, recap = sections
    assert recap.startswith("Recap\n") and len(recap.split()) <= 300 and len(sittings) >= 2
    for number, sitting in enumerate(sittings, 1):
        assert sitting.startswith(f"Sitting {number}: ") and tidy.minutes(sitting) < 45
        question = sitting[sitting.rindex("> **Question.**") :].strip()
        answer = r"<summary>Answer</summary>\n\n\*\*(\([a-d]\)|-?[\d.,]+)\.\*\* "
        assert re.search(answer, question) and question.endswith("</details>"), question


@each_chapter
def test_the_main_line_has_no_hard_exercise_and_no_proofs_large_constants(chapter):
    assert "** (hard; " not in text(chapter)
    assert not re.search(r"34(,|\{,\})?500|\b376\b", text(chapter))


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_the_fields_words_are_used(chapter):
    assert not re.findall(rf"\b(?:{RETIRED})\b", re.sub("`.*?`", "", text(chapter)), re.I)


@pytest.mark.parametrize(("number", "results"), RESULTS.items())
def test_every_published_link_to_a_result_still_lands(number, results):
    ids = {cell.id for cell in cells(MAIN_LINE[number], "markdown")}
    assert ids >= {f"result-{number}-{i + 1}" for i in range(results)}


@pytest.mark.parametrize("companion", COMPANIONS)
def test_a_companion_opens_with_a_picture_and_has_every_result(companion):
    opening = next(c for c in cells(companion, "code") if "plots.show(" in c.source)
    prefix = tidy.prefix_of(ROOT / f"{companion}.ipynb")
    assert "draw_dependencies(" in opening.source or prefix == "P12"  # the contest proves nothing
    assert tidy.statements(prefix[1:]).keys() <= tidy.statements(prefix).keys()


def test_the_two_stage_learner_is_the_same_in_every_chapter_that_runs_it():
    sources = [cell.source for chapter in MAIN_LINE[5:11] for cell in cells(chapter, "code")]
    copies = [re.search(r"^class TwoStage:\n(?:(?: .*)?\n)+", x + "\n", re.M) for x in sources]
    copies = [copy[0].strip() for copy in copies if copy]
    assert len(copies) == 6 and len(set(copies)) == 1
