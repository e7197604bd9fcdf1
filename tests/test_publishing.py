"""Small builds of the site, and the wheel that it serves."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import requires

import browser_runtime
import pytest
import site_wheel
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from tests.book import CHAPTERS, ROOT, text

ADDRESS, CHAPTER = "https://github.com/an-owner/a.book", CHAPTERS[0]


def build(folder, **environment):
    shutil.copytree(ROOT / "book", folder / "book")
    (folder / "chapters").mkdir()
    shutil.copy(ROOT / f"{CHAPTER}.ipynb", folder / "chapters")
    config = (ROOT / "_config.yml").read_text("utf-8")
    (folder / "_config.yml").write_text(config.replace(": force", ': "off"'), "utf-8")
    (folder / "_toc.yml").write_text(
        f"format: jb-book\nroot: book/building\nchapters: [file: {CHAPTER}]"
    )
    return subprocess.run(
        [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", "."],
        cwd=folder,
        env=os.environ | {"PYTHONUTF8": "1"} | environment,
        capture_output=True,
        encoding="utf-8",
    )


def test_a_build_with_no_npm_fails_and_says_what_to_install(tmp_path):
    done = build(tmp_path, PATH="")
    assert done.returncode and "Install Node.js" in done.stderr
    assert not list(tmp_path.rglob("_build/**/*.html"))


def test_a_build_with_an_address(tmp_path):
    done = build(tmp_path, HFRL_REPOSITORY=f"{ADDRESS}.git/")
    assert done.returncode == 0, done.stderr
    page, notebook = (
        (tmp_path / f"_build/html/{CHAPTER}.html").read_text("utf-8"),
        f"{CHAPTER}.ipynb",
    )
    assert f"colab.research.google.com/github/an-owner/a.book/blob/main/{notebook}" in page
    assert f"mybinder.org/v2/gh/an-owner/a.book/main?urlpath=lab/tree/{notebook}" in page
    assert "colab.research" not in (tmp_path / "_build/html/book/building.html").read_text("utf-8")
    assert f"git+{ADDRESS}" in re.sub("<.*?>", "", page)


def test_a_download_must_succeed_and_have_its_pinned_hash(tmp_path, monkeypatch):
    with pytest.raises(browser_runtime.FetchError, match=r"(?s)failed.*registries.*no route"):
        browser_runtime.call(sys.executable, "-c", "exit('no route')", folder=tmp_path)
    wrong = tmp_path / browser_runtime.NUMPY
    monkeypatch.setattr(browser_runtime, "call", lambda *_, folder: wrong.write_text("wrong"))
    with pytest.raises(browser_runtime.FetchError, match="pinned hash"):
        browser_runtime.fetched_numpy(tmp_path)


def test_the_sites_wheel_is_the_projects_own(tmp_path):
    def files(path):
        with zipfile.ZipFile(path) as wheel:
            content = {name: wheel.read(name) for name in wheel.namelist()}
        record = content.pop(f"{site_wheel.RELEASE}.dist-info/RECORD").decode()
        return content, {line for line in record.split() if line.startswith("hfrl_lib/")}

    site_wheel.write_wheel(tmp_path)
    built = next(
        WheelBuilder(str(ROOT)).build(directory=str(tmp_path / "x"), versions=["standard"])
    )
    (ours, our_record), (theirs, their_record) = files(tmp_path / site_wheel.WHEEL), files(built)
    assert ours.keys() == theirs.keys() and our_record == their_record
    assert set(re.findall(r"hfrl_lib-\S+\.whl", text("book/building"))) == {site_wheel.WHEEL}


def test_the_notebook_extra_leaves_a_hosts_jupyter_alone():
    wanted = {
        requirement.name: requirement.specifier
        for requirement in map(Requirement, requires("hfrl-lib"))
        if requirement.marker is None or requirement.marker.evaluate({"extra": "notebook"})
    }
    jupyter = {name for name in wanted if re.match("jupyter|ipy|nb|notebook|traitlets", name)}
    assert jupyter == {"ipywidgets"} and "7.7.1" in wanted["ipywidgets"]
    assert (ROOT / ".binder/requirements.txt").read_text().split() == [".[notebook]"]
