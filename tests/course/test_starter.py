"""`hfrl course`, from a built wheel, outside the checkout."""

import os
import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from hfrl_lib.course.starter import PATTERNS
from tests.book import PAGES, ROOT

COURSE = {path.relative_to(ROOT).as_posix() for pattern in PATTERNS for path in ROOT.glob(pattern)}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return next(WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"]))


def test_the_wheel_holds_the_library_and_the_course_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    library = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("hfrl_lib/**/*.py")}
    course = {f"hfrl_lib/course/files/{name}" for name in COURSE}
    assert names == library | course | {"hfrl_lib/py.typed", "hfrl_lib/verdict.csv"}
    assert not any("assignments/" in name for name in names)


def test_the_course_is_copied_whole_and_a_readers_work_is_kept(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "installed")
    for path in (tmp_path / "installed").rglob("*.ipynb"):
        path.chmod(0o444)

    def hfrl_course():
        code = "from hfrl_lib.course import cli; assert 'installed' in cli.__file__; cli.main()"
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
        command = [sys.executable, "-c", code, "course", "my course"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert "jupyter lab" in hfrl_course()
    course = tmp_path / "my course"
    assert all(list(course.glob(f"{page}.*")) for page in PAGES)
    edited, deleted = course / "chapters/01_episodes_and_regret.ipynb", course / "_config.yml"
    assert edited.stat().st_mode & 0o200
    edited.write_text("my work")
    deleted.unlink()
    assert edited.name in hfrl_course()
    assert edited.read_text() == "my work" and deleted.exists()
