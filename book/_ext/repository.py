"""What the site gains when `HFRL_REPOSITORY` holds its repository's address on GitHub.

Each chapter gets Colab and Binder buttons, and the line that installs the library in Colab.
"""

import os
import re

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ConfigError

INSTALL = "[install the course](../book/building.md)."


def address() -> str:
    """The repository's address, or nothing."""
    given = os.environ.get("HFRL_REPOSITORY", "").strip().rstrip("/").removesuffix(".git")
    if given and not re.fullmatch(r"https://github\.com/[\w.-]+/[\w.-]+", given, re.ASCII):
        raise ConfigError(
            f"HFRL_REPOSITORY must be like https://github.com/OWNER/NAME, not {given!r}"
        )
    return given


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


def add_install_line(app: Sphinx, page: str, source: list[str]) -> None:
    """Colab opens the repository's own notebook, which cannot know where it came from."""
    command = (
        f'%pip install \\"hfrl-lib[notebook] @ git+{address()}\\"'  # inside the notebook's JSON
    )
    if page.startswith("chapters/"):
        source[0] = source[0].replace(INSTALL, f"{INSTALL} In Colab, first run `{command}`.")


def setup(app: Sphinx) -> dict[str, bool]:
    if address():
        app.connect("config-inited", add_buttons)
        app.connect("source-read", add_install_line)
    return {"parallel_read_safe": True}
