"""Small builds of the site: with its repository's address, and without the playground's runtime."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement

from book._ext.browser_runtime import FetchError, Package, fetched
from tests.book import CHAPTERS, ROOT

ADDRESS, CHAPTER = "https://github.com/an-owner/a.book", CHAPTERS[0]


def test_a_build_with_an_address_and_no_npm(tmp_path):
    shutil.copytree(ROOT / "book", tmp_path / "book")
    (tmp_path / "chapters").mkdir()
    shutil.copy(ROOT / f"{CHAPTER}.ipynb", tmp_path / "chapters")
    config = (ROOT / "_config.yml").read_text("utf-8")
    (tmp_path / "_config.yml").write_text(config.replace(": force", ': "off"'), "utf-8")
    (tmp_path / "_toc.yml").write_text(
        f"format: jb-book\nroot: book/building\nchapters: [file: book/playground, file: {CHAPTER}]"
    )
    build = subprocess.run(
        [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", "."],
        cwd=tmp_path,
        env=os.environ | {"HFRL_REPOSITORY": f"{ADDRESS}.git/", "PATH": "", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert build.returncode == 0, build.stderr
    assert "The playground will not run code, because npm is not installed" in build.stdout

    def built(name):
        return (tmp_path / "_build/html" / name).read_text("utf-8")

    assert "cannot run code: when it was built, npm is not" in built("book/playground.html")
    page, notebook = built(f"{CHAPTER}.html"), f"{CHAPTER}.ipynb"
    assert f"colab.research.google.com/github/an-owner/a.book/blob/main/{notebook}" in page
    assert f"mybinder.org/v2/gh/an-owner/a.book/main?urlpath=lab/tree/{notebook}" in page
    assert "colab.research" not in built("book/building.html")
    for content in (page, built("book/building.html"), built(f"_sources/{notebook}")):
        plain = re.sub("<.*?>", "", content)
        assert f"git+{ADDRESS}" in plain and "git+URL" not in plain and "URL stands" not in plain


def test_a_download_must_have_its_pinned_hash(tmp_path):
    def package(script):
        return Package("file", hashlib.sha256(b"right").hexdigest(), (sys.executable, "-c", script))

    with pytest.raises(FetchError, match="pinned hash"):
        fetched(package("open('file', 'w').write('wrong')"), tmp_path)
    with pytest.raises(FetchError, match="could not be downloaded"):
        fetched(package("exit(1)"), tmp_path)
    assert fetched(package("open('file', 'w').write('right')"), tmp_path).read_text() == "right"
    assert fetched(package("exit(1)"), tmp_path).read_text() == "right"  # from the cache


def test_the_notebook_extra_leaves_a_hosts_jupyter_alone():
    wanted = {
        requirement.name: requirement.specifier
        for requirement in map(Requirement, requires("hfrl-lib"))
        if requirement.marker is None or requirement.marker.evaluate({"extra": "notebook"})
    }
    jupyter = {name for name in wanted if re.match("jupyter|ipy|nb|notebook|traitlets", name)}
    assert jupyter == {"ipywidgets"} and "7.7.1" in wanted["ipywidgets"]
    assert (ROOT / ".binder/requirements.txt").read_text().split() == [".[notebook]"]
