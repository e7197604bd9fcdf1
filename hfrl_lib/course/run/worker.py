"""What runs inside a sandbox: an IPython shell, for a student's cells or for the tests.

It reads one order from each line of its input, and writes one line in reply. See `execute.py`.
"""

import _thread
import base64
import io
import json
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from hfrl_lib.course.run import remote
from hfrl_lib.course.run.limits import MAX_PICTURES, MAX_TEXT, PICTURES, restrict

outputs: list[list[str]] = []  # since the last reply: each is its kind, and then its content
room = {"text": MAX_TEXT, "pictures": MAX_PICTURES}


def show(kind: str, text: str) -> None:
    """Keep a cell's first text, and no more, so that a loop that prints costs no points."""
    if room["text"] > 0:
        text, room["text"] = text[: room["text"]], room["text"] - len(text)
        text += "\n[The rest is left out.]" * (room["text"] <= 0)
        if kind == "printed" and outputs and outputs[-1][0] == kind:
            outputs[-1][1] += text
        else:
            outputs.append([kind, text])


def show_bundle(kind: str, bundle: dict[str, Any]) -> None:
    picture = next((name for name in PICTURES if name in bundle), None)
    if picture is None:
        show(kind, str(bundle.get("text/plain", "")))
        return
    data = bundle[picture]
    data = base64.b64encode(data).decode() if isinstance(data, bytes) else data
    room["pictures"] -= len(data)
    outputs.extend([[picture, data]] * (room["pictures"] >= 0))


class Printed(io.TextIOBase):
    encoding = "utf-8"

    def write(self, text: str) -> int:
        show("printed", text)
        return len(text)


class Displayed(DisplayPublisher):
    def publish(self, data: dict[str, Any], *others: Any, **named: Any) -> None:
        show_bundle("displayed", data)


class LastValue(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: dict[str, Any], md_dict: Any = None) -> None:
        show_bundle("result", format_dict)

    def finish_displayhook(self) -> None:
        pass


class Shell(InteractiveShell):
    def enable_gui(self, gui: Any = None) -> None:
        """For `%matplotlib inline`."""

    def showtraceback(self, *given: Any, **named: Any) -> None:
        """A cell's error is sent apart from its other output."""

    showsyntaxerror = showindentationerror = showtraceback


class Alarm:
    """Raises CellTimeoutError in the main thread, when its time is up."""

    def __init__(self) -> None:
        self.timer: threading.Timer | None = None

    def set(self, seconds: float | None) -> None:
        timer, self.timer = self.timer, None
        if timer:
            timer.cancel()
        if seconds is not None:
            signal.signal(signal.SIGINT, self._rung)
            self.timer = threading.Timer(seconds, self._ring)
            self.timer.start()

    @contextmanager
    def after(self, seconds: float | None) -> Iterator[None]:
        self.set(seconds)
        try:
            yield
        finally:
            self.set(None)

    def _ring(self) -> None:
        if sys.platform == "win32":
            _thread.interrupt_main()
        else:  # which also ends a sleep
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    def _rung(self, *_: Any) -> None:
        if self.timer:
            raise remote.CellTimeoutError


class Worker:
    def __init__(self) -> None:
        self.orders, self.replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        self.shell: Any = Shell.instance(
            config=Config({"HistoryManager": {"enabled": False}}),
            display_pub_class=Displayed,
            displayhook_class=LastValue,
        )
        for descriptor in range(3):  # nothing that the notebook writes may pass for a reply
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        sys.stdout = sys.stderr = Printed()
        sys.path.insert(0, "")
        self.names, self.alarm = self.shell.user_ns, Alarm()
        self.objects, self.student = remote.Objects(self.names), remote.Student(self.ask)
        self.handed_out = dict(self.names)

    def exchange(self, reply: dict[str, Any]) -> Any:
        self.replies.write(json.dumps({"outputs": outputs, **reply}).encode() + b"\n")
        self.replies.flush()
        outputs.clear()
        return json.loads(self.orders.readline() or os._exit(0))

    def serve(self) -> None:
        reply: dict[str, Any] = {}
        while True:
            order = self.exchange(reply)
            room.update(text=MAX_TEXT, pictures=MAX_PICTURES)
            try:
                with self.alarm.after(order["seconds"]):
                    reply = getattr(self, order["do"])(*order["with"]) or {}
            except BaseException as error:
                lines = traceback.format_exception(error)
                where = [line for line in lines if "hfrl_lib" not in line and "IPython" not in line]
                reply = {"error": remote.described(error), "where": "".join(where)[-MAX_TEXT:]}

    # Orders for either side

    def run(self, source: str) -> None:
        result = self.shell.run_cell(source, store_history=True)
        if error := result.error_before_exec or result.error_in_exec:
            raise error

    # For the student's side

    def provide(self, source: str) -> None:
        """Run a cell of the handout's, but leave each name of the student's own as it was."""
        own = {k: v for k, v in self.names.items() if self.handed_out.get(k, self) is not v}
        try:
            self.run(source)
        finally:
            self.names.update(own)
            self.handed_out = {k: v for k, v in self.names.items() if k not in own}

    def answer(self, question: str) -> dict[str, Any]:
        return self.objects.answer(question)

    # For the tests' side

    def test(self, source: str, answers: list[str]) -> None:
        """Run a cell, which sees the student's `answers` and none of their other names."""
        for name in answers:
            self.names.pop(name, None)
            with suppress(KeyError):
                self.names[name] = self.student.names[name]
        self.run(source)

    def ask(self, question: str) -> Any:
        """While the student's side works, it watches the time."""
        self.alarm.set(None)
        reply = self.exchange({"ask": question})
        if reply["seconds"] == 0:
            raise remote.CellTimeoutError
        self.alarm.set(reply["seconds"])
        return reply["reply"]


if __name__ == "__main__":
    restrict(int(sys.argv[1]))
    Worker().serve()
