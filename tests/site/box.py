"""A code box, as a reader uses it."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

NUMBER = r"\d[\d,]*\.?\d*"


class Box:
    def __init__(self, page, label):
        self.page = page
        self.root = page.get_by_role("group", name=f"{label}, and its controls")
        self.editor = self.root.get_by_role("textbox", name=label)
        self.status, self.output = self.root.get_by_role("status"), self.root.get_by_label("Output")

    @property
    def code(self):
        """The editor draws only the lines in view, so we copy its text as a reader would."""
        self.editor.press("Control+a")
        return self.editor.evaluate("""editor => {
          const clipboardData = new DataTransfer();
          editor.dispatchEvent(new ClipboardEvent("copy", {clipboardData, bubbles: true}));
          return clipboardData.getData("text/plain");
        }""")

    def fill(self, code):
        self.editor.press("Control+a")
        self.editor.evaluate(
            """(editor, code) => {
              const clipboardData = new DataTransfer();
              clipboardData.setData("text/plain", code);
              editor.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
            }""",
            code,
        )

    def press(self, name):
        self.root.get_by_role("button", name=name, exact=True).click()

    def wait(self):
        expect(self.root.get_by_role("button", name="Run")).to_be_enabled(timeout=300_000)

    def run(self, code=None, button="Run"):
        if code is not None:
            self.fill(code)
        self.press(button)
        self.wait()
        return self.output.text_content()

    def check(self, code=None):
        self.run(code, "Check")
        return self.status.text_content()


def natively(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True)


def assert_alike(printed, expected):
    def numbers(lines):
        return [float(number.replace(",", "")) for number in re.findall(NUMBER, lines)]

    assert re.sub(NUMBER, "", printed) == re.sub(NUMBER, "", expected)
    assert numbers(printed) == pytest.approx(numbers(expected), rel=1e-9) and numbers(printed)
