"""The book's hand-written numbers, names and tables, against what they refer to."""

import inspect
import math
import re
import subprocess
import sys
from importlib.metadata import requires, version
from itertools import pairwise
from operator import attrgetter

import pytest

import hfrl_lib as hf
from hfrl_lib import plots, study, widgets
from tests.book import CHAPTERS, COMPANIONS, MAIN_LINE, ROOT, text

IN_THE_PAPERS = {
    "HF Theorem 1",
    *(f"HF Lemma {n}" for n in range(2, 33)),
    *(f"HF Algorithm {n}" for n in range(1, 5)),
    "MVP Theorem 1",
    "MVP Corollary 1",
    "MVP Algorithm 1",
    *(f"MVP Lemma {n}" for n in range(1, 12)),
}


def rows(page):
    lines = (line for line in text(page).splitlines() if line.startswith("| "))
    return [line.strip("| ").split(" | ") for line in lines]


def test_the_paper_map_is_complete_and_names_real_functions():
    mapped = [row for row in rows("book/paper-map") if len(row) == 6 and row[0] != "Item"]
    assert {row[0] for row in mapped} >= IN_THE_PAPERS
    for *_, section, _, function, test in mapped:
        assert ".ipynb#" in section and (test == "measured" or "::" in test)
        assert function == "none" or callable(attrgetter(function.strip("`"))(hf))


@pytest.mark.parametrize("page", ["book/paper-map", "book/reading-notes"])
def test_the_tests_that_a_page_names_exist(page):
    named = re.findall(r"`([\w/]+\.py)::(\w+)`", text(page))
    assert len(named) > 20
    for file, name in named:
        assert f"def {name}(" in (ROOT / "tests" / file).read_text(encoding="utf-8")


def test_the_api_page_lists_every_public_name_and_its_true_signature():
    page = text("book/api")
    modules = hf.bounds, hf.chains, hf.envs, hf.planning, plots, study, widgets
    public = {name for name in hf.__all__ if not inspect.ismodule(getattr(hf, name))}
    public |= {f"{m.__name__.split('.')[1]}.{name}" for m in modules for name in m.__all__}
    for name in public:
        assert re.search(rf"`{name}[`(]", page), name
    for name, arguments in re.findall(r"^\| `([\w.]+)\((.*?)\)` \|", page, re.M):
        listed = re.findall(r"(?:^|, )(\w+)", arguments)
        assert listed == list(inspect.signature(attrgetter(name)(hf)).parameters)


def test_the_table_of_what_the_printed_constants_need():
    needs = [row for row in rows("book/constants") if row[0].isdigit()]
    assert needs
    for S, H, K in ([int(cell.replace(",", "")) for cell in row] for row in needs):
        constants = hf.HorizonFree.paper(0.1).constants
        with pytest.raises(ValueError, match=f"at least {H:,}$"):
            constants(hf.Task(S, 2, H - 1, K, None))
        assert constants(hf.Task(S, 2, H, K, None)).collect_steps == 1
        assert constants(hf.Task(S, 2, H, K - 1, None)).stage1_episodes >= K - 1
        assert constants(hf.Task(S, 2, H, K, None)).stage1_episodes < K


def formula(cell, **symbols):
    """The value of a cell of the constants page: its first formula, a number, or yes or no."""
    code = cell.split("$")[1] if "$" in cell else {"yes": "1", "no": "0"}.get(cell, cell)
    code = re.sub(r"\\lfloor(.*)\\rfloor", r" floor(\1)", code.replace("d'", "D"))
    code = re.sub(r"\\(sqrt|ln)(?:\{(.*)\}| ?(\w))", r" \1(\2\3)", code)
    tokens = re.findall(r"floor|sqrt|ln|max|iota|delta|C_1|[\d.]+|[^\s\\]", code)
    python = ""
    for before, token in pairwise(["(", *tokens]):  # factors side by side are multiplied
        opens = before in ("floor", "sqrt", "ln", "max", *"(+-/^,")
        python += ("" if opens or token in ")+-/^," else "*") + token.replace("^", "**")
    return eval(python, {"floor": math.floor, "sqrt": math.sqrt, "ln": math.log, **symbols})


@pytest.mark.parametrize(
    ("S", "A", "H", "K", "delta"), [(3, 5, 10**6, 777, 0.03), (7, 2, 9999, 50, 0.2)]
)
def test_the_tables_of_constants_are_the_librarys(S, A, H, K, delta):
    symbols = dict(S=S, A=A, H=H, K=K, delta=delta, iota=math.log(2 / delta), C_1=1)
    symbols["D"] = H - (S + 1) * H // (S + 2)
    task, table = hf.Task(S, A, H, K, None), rows("book/constants")
    both = hf.HorizonFree.paper(delta).constants(task), hf.HorizonFree().constants(task)
    unnamed, checked = iter(["reach_steps", "collect_steps"]), set()
    for row in (" | ".join(row).replace("| |", "|  |").split(" | ") for row in table):
        if len(row) == 4 and row[0] != "Constant":
            name, libraries = row[1].strip("`") or next(unnamed), both
        elif len(row) == 3 and re.fullmatch("`[a-z0-9]+`", row[0]):
            name, libraries = row[0].strip("`"), (hf.MVP.paper(delta), hf.MVP())
        else:
            continue
        for cell, library in zip(row[-2:], libraries, strict=True):
            value = formula(row[-2] if cell == "the same" else cell, **symbols)
            value = math.floor(value) if name == "stage1_episodes" else value
            assert getattr(library, name) == pytest.approx(value, rel=1e-12), (name, cell)
        checked.add(name)
    assert checked == {*vars(both[0]), "c1", "c2", "c3"} - {"sampling_steps"}


def test_the_syllabuses_and_the_front_page_add_up_the_chapters_hours():
    def hours(chapter):
        return float(re.search(r"Allow about ([\d.]+) hour", text(chapter))[1])

    weeks = [row for row in rows("book/teaching") if row[0].isdigit() and len(row) == 4]
    for syllabus, set_hours, layers in [(weeks[:6], 1.5, []), (weeks[6:], 3, COMPANIONS)]:
        read = []
        for _, reading, problems, total in syllabus:
            read += (chapters := re.findall(r"(chapters/\w+)\.ipynb", reading))
            assert float(total) == sum(map(hours, chapters)) + set_hours * (problems != "none")
        assert set(read) >= {*MAIN_LINE, *layers}
    stated = re.search(r"about (\d+) hours.*?about (\d+) more", text("book/index")).groups()
    proofs = CHAPTERS[CHAPTERS.index(COMPANIONS[0]) :]
    totals = [sum(map(hours, layer)) for layer in (MAIN_LINE, proofs)]
    assert list(map(int, stated)) == pytest.approx(totals, abs=1)


def test_the_readmes_example_runs(tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", text("README"), re.S)
    assert len([line for line in example.splitlines() if line]) <= 10
    subprocess.run([sys.executable, "-c", example], cwd=tmp_path, check=True)
    assert (tmp_path / "regret.png").stat().st_size > 5000


def test_a_plain_install_brings_all_that_the_readmes_example_imports():
    extras = "gymnasium", "IPython", "ipywidgets", "scipy", "nbformat", "jinja2"
    hide = f"import sys; sys.modules.update(dict.fromkeys({extras}))"
    subprocess.run([sys.executable, "-c", f"{hide}; import hfrl_lib.plots"], check=True)
    plain = {re.match(r"\w+", line)[0] for line in requires("hfrl-lib") if "extra" not in line}
    assert plain >= {"matplotlib", "pandas", "joblib", "tqdm", "numpy"}
    assert "`pip install .`" in text("README") and version("hfrl-lib") == hf.__version__


def test_importing_the_library_is_light():
    code = "import sys, hfrl_lib; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"matplotlib", "numba", "pandas", "gymnasium", "IPython", "ipywidgets"}
    assert not heavy & set(loaded)
