"""What the site gains when `HFRL_REPOSITORY` holds its repository's address on GitHub.

Each chapter gets Colab and Binder buttons, and every install line gets the address.
"""

import os
import re
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ConfigError

EXPLANATION = " URL stands for the book's repository."


def address() -> str:
    """The repository's address, or nothing."""
    given = os.environ.get("HFRL_REPOSITORY", "").strip().rstrip("/").removesuffix(".git")
    if given and not re.fullmatch(r"https://github\.com/[\w.-]+/[\w.-]+", given, re.ASCII):
        raise ConfigError(
            f"HFRL_REPOSITORY must be like https://github.com/OWNER/NAME, not {given!r}"
        )
    return given


def with_address(text: str) -> str:
    """`text`, with the address in place of its stand-in."""
    return text.replace("git+URL", f"git+{address()}").replace(EXPLANATION, "")


def add_buttons(app: Sphinx, config: Config) -> None:
    """Switch on the theme's own launch buttons."""
    config.html_theme_options |= {
        "repository_url": address(),
        "repository_branch": "main",
        "launch_buttons": {
            "binderhub_url": "https://mybinder.org",
            "colab_url": "https://colab.research.google.com",
            "notebook_interface": "jupyterlab",
        },
    }


def fill_in_page(app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = with_address(source[0])


def fill_in_downloads(app: Sphinx, error: Exception | None) -> None:
    """The download button serves a copy of the source file."""
    for path in Path(app.outdir, "_sources").glob("*/*"):
        path.write_text(with_address(path.read_text(encoding="utf-8")), encoding="utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    if address():
        app.connect("config-inited", add_buttons)
        app.connect("source-read", fill_in_page)
        app.connect("build-finished", fill_in_downloads)
    return {"parallel_read_safe": True}
