"""How nbval runs the chapters: with their solutions, and with room for a long sweep's messages.

If HFRL_EXECUTED names a folder, they run as they do for the book, and are saved there with their
outputs. The book is then built from that folder, and no notebook runs twice.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import nbformat
import pytest
from nbval.plugin import IPyNbCell

os.environ["HFRL_RUN_SOLUTIONS"] = "1"  # the kernels inherit it: see hfrl_lib.study
EXECUTED = os.environ.get("HFRL_EXECUTED", "")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:  # a notebook's kernel starts here
        if EXECUTED and isinstance(item, IPyNbCell):
            patch.setenv("HFRL_BUILDING_BOOK", "1")
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Iterator[None]:
    if not isinstance(item, IPyNbCell) or not item.parent.kernel.is_alive():
        return (yield)
    # nbval reads no output until the cell ends. Past ZeroMQ's 1,000 queued messages, the rest
    # back up in TCP, which can take half a minute to resume, and later ones are dropped. Either
    # way nbval misses the closing "idle". With no limit, each is received as it is sent.
    item.parent.kernel.kc.iopub_channel.socket.rcvhwm = 0
    # A busy machine can also hold up the kernel's sending thread for more than nbval's 5 s.
    item.output_timeout = 60
    result = yield
    item.cell.outputs, item.cell.execution_count = item.test_outputs, item.cell_num + 1
    code = [cell for cell in item.parent.nb.cells if cell.cell_type == "code"]
    if EXECUTED and all(cell.execution_count for cell in code):  # every cell has passed
        Path(EXECUTED).mkdir(parents=True, exist_ok=True)
        nbformat.write(item.parent.nb, Path(EXECUTED, item.path.name))
    return result
