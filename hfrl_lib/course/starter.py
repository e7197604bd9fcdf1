"""`hfrl course`: copy the book's sources out of the installed package."""

from contextlib import suppress
from pathlib import Path

# pyproject.toml puts the same files in the wheel.
PATTERNS = (
    "_config.yml",
    "_toc.yml",
    "chapters/*.ipynb",
    "book/*.md",
    "book/_ext/*.py",
    "book/_static/*.*",
    "book/_web/*.js*",
)


def sources() -> dict[Path, Path]:
    """Where each file of the course is, by its name in a course's folder."""
    packaged = Path(__file__).parent / "files"
    root = packaged if packaged.is_dir() else Path(__file__).parents[2]  # or a clone's root
    found = sorted(path for pattern in PATTERNS for path in root.glob(pattern))
    return {path.relative_to(root): path for path in found}


def copy_course(folder: Path) -> str:
    """Copy whatever `folder` lacks, and change nothing that it has. Returns what to print."""
    copied, kept = 0, []
    for name, source in sources().items():
        target, content = folder / name, source.read_bytes()
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with target.open("xb") as file:  # a new file, so writable even if ours is not
                file.write(content)
            copied += 1
        except FileExistsError:
            if not target.is_file() or target.read_bytes() != content:
                kept.append(f"  {name}")
    # Started in `chapters`, JupyterLab looks for the reference pages inside that folder.
    with suppress(OSError):  # the link is there already, or this is Windows
        (folder / "chapters/book").symlink_to(Path("..", "book"), target_is_directory=True)
    lines = [f"Copied {copied} file(s) to {folder}."]
    if kept:
        lines += [
            "Kept your own version of these. For a fresh copy, rename yours and rerun:",
            *kept,
        ]
    lines += [
        "Next, in that folder:",
        "  jupyter lab             # study: open chapters/00_first_learner.ipynb",
        "  jupyter-book build .    # build the site, in _build/html",
    ]
    return "\n".join(lines)
