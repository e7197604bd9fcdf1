# Each target makes its own environment from uv.lock. README.md has the plain `uv run` forms.
PYTHON ?= python3
UV ?= $(shell command -v uv || echo .tools/bin/uv)
RUN = $(UV) run --frozen --all-extras
# nbval runs the notebooks and leaves them here, and the book is built from them: see conftest.py.
EXECUTED = _build/executed
PYTEST = $(RUN) pytest -n 2 --dist loadfile
BUILD = HFRL_BUILD_FROM=$(EXECUTED) $(RUN) jupyter-book build . -W -n --keep-going
# The checks start Python hundreds of times, and without cached bytecode each start takes seconds.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: environment engine notebooks book site pdf lab tidy test test-site lint bench verdict headline

book: notebooks
	$(MAKE) site

environment: $(UV)
	$(UV) sync --frozen --all-extras

engine: $(UV)
	$(RUN) python -m hfrl_lib._engine.compiler

notebooks: engine
	rm -rf $(EXECUTED) chapters/.sweep_cache
	HFRL_EXECUTED=$(EXECUTED) $(PYTEST) -q chapters

site: $(UV)
	rm -rf _build/html _build/.doctrees _build/jupyter_execute
	$(BUILD)

pdf: $(UV)
	@for tool in xelatex latexmk xindy; do command -v $$tool >/dev/null || missing=$$tool; done; \
	for file in wrapfig.sty pzdr.tfm FreeSerif.otf; do \
	  kpsewhich $$file >/dev/null 2>&1 || fc-list 2>/dev/null | grep -q $$file || missing=$$file; \
	done; \
	test -z "$$missing" || { echo "The PDF needs $$missing. On Debian or Ubuntu, install:"; \
	  echo "  texlive-xetex texlive-latex-extra texlive-fonts-recommended latexmk fonts-freefont-otf xindy"; \
	  exit 1; }
	$(MAKE) notebooks
	rm -rf _build/pdf
	$(BUILD) --builder latex --path-output _build/pdf
	$(MAKE) -C _build/pdf/_build/latex LATEXMKOPTS="-halt-on-error -silent"
	cp _build/pdf/_build/latex/horizon-free-rl.pdf _build/

lab: $(UV)
	$(RUN) jupyter lab --LabApp.default_url=/lab/tree/chapters/00_first_learner.ipynb

tidy: $(UV)
	$(RUN) python book/tidy.py

test: engine
	rm -rf $(EXECUTED)
	HFRL_EXECUTED=$(EXECUTED) $(PYTEST)

test-site: $(UV) _build/html/index.html
	$(RUN) pytest -n 3 --dist worksteal tests/site -m "$(ONLY)"

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy

bench: engine _build/html/index.html
	$(RUN) python -m tests.benchmarks --uv $(UV)

verdict: engine
	$(RUN) python book/verdict.py

headline: book
	cp _build/headline.png book/_static/headline.png

_build/html/index.html:
	$(MAKE) book

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv
