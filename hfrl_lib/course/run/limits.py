"""What one side of a run may use. The system enforces some, and `Watchdog` the totals."""

import sys
import threading
import time
from contextlib import suppress

MAX_PROCESSES, MAX_THREADS = 16, 256
MAX_FILE_BYTES, MAX_OPEN_FILES = 100 * 10**6, 128
MAX_TEXT, MAX_PICTURES = 100_000, 5 * 10**6  # characters of a cell's output
MAX_MESSAGE, MAX_OUTPUT = 100 * 10**6, 25 * 10**6  # bytes of one answer, and of all the output
STUCK = "ran out of time and could not be interrupted"
PICTURES = ("image/png", "image/jpeg")


def restrict(megabytes: int) -> None:
    """Limit this process and those that it starts, for good."""
    if sys.platform == "linux":
        import resource

        limits = {
            resource.RLIMIT_DATA: megabytes * 10**6,
            resource.RLIMIT_FSIZE: MAX_FILE_BYTES,
            resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
            resource.RLIMIT_CORE: 0,
        }
        for kind, most in limits.items():
            with suppress(ValueError):  # it is lower already
                resource.setrlimit(kind, (most, most))


class Watchdog(threading.Thread):
    """Ends the processes under `pids` once they pass a limit or the `deadline`. `cause` says why.

    The system's own limit on processes does not bind root, and that on memory is for each process.
    """

    def __init__(self, pids: list[int], megabytes: int) -> None:
        import psutil  # which the sandbox's side does without

        super().__init__(daemon=True)
        self._roots, self._gone = [psutil.Process(pid) for pid in pids], psutil.Error
        self._megabytes, self._over = megabytes, threading.Event()
        self.deadline, self.cause = float("inf"), ""

    def run(self) -> None:
        while not self.cause and not self._over.wait(0.1):
            self.cause = self._excess()
        for root in self._roots:
            with suppress(self._gone):
                for process in [root, *root.children(recursive=True)]:
                    with suppress(self._gone):
                        process.kill()

    def end(self) -> None:
        self._over.set()
        self.join()

    def _excess(self) -> str:
        if time.monotonic() > self.deadline:
            return STUCK
        for root in self._roots:
            family, memory, threads = [root], 0, 0
            with suppress(self._gone):
                family += root.children(recursive=True)
            if len(family) > MAX_PROCESSES + 2:  # two are bubblewrap's
                return f"started more than {MAX_PROCESSES} processes"
            for process in family:
                with suppress(self._gone):
                    memory += process.memory_info().rss
                    threads += process.num_threads()
            if memory > self._megabytes * 10**6:
                return f"used more than {self._megabytes:,} MB of memory"
            if threads > MAX_THREADS:
                return f"started more than {MAX_THREADS} threads"
        return ""
