"""Pack the final feedback pages under the names that an LMS knows."""

import io
import zipfile
from pathlib import Path

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms import SYSTEMS
from hfrl_lib.course.lms.base import Lms
from hfrl_lib.course.report.results import Result, list_of
from hfrl_lib.course.report.sent import Sent


def _how_to_upload(results: list[Result]) -> list[str]:
    sources = {one.student.lms for one in results}
    return [x.how_to_upload for name, x in SYSTEMS.items() if name in sources and x.how_to_upload]


def require_possible(results: list[Result], out: Path, sent: Sent) -> None:
    if out.suffix.lower() != ".zip" or out.is_dir():
        raise CourseError(f"{out} cannot be the feedback zip: give a file name that ends in .zip")
    sent.require_free(out, "--feedback")
    if not _how_to_upload(results):
        takers = ", ".join(name.title() for name, lms in SYSTEMS.items() if lms.how_to_upload)
        raise CourseError(
            f"only these take a zip of feedback: {takers}. This work came from none of them, so "
            f"return the pages in the course's feedback folder one by one"
        )


def write(
    results: list[Result], pages: dict[str, bytes], assignment: str, out: Path, sent: Sent
) -> bool:
    """Returns whether every page is there."""
    page = f"{assignment}-feedback.html"
    names = [
        SYSTEMS.get(one.student.lms, Lms()).name_in_zip(one.student, one.files, page)
        for one in results
    ]
    packed, left_out = {}, []
    for one, name in zip(results, names, strict=True):
        if not name:
            left_out.append(one.left_out("no zip can reach them: return the page by hand"))
        elif names.count(name) > 1:
            left_out.append(one.left_out(f"another row's page would also be {name}"))
        elif not one.final:
            left_out.append(one.left_out(""))
        else:
            packed[name] = pages[one.folder]
    if packed:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, html in packed.items():
                archive.writestr(name, html)
        sent.write(out, content.getvalue())
        print(f"Wrote {out}, with {len(packed)} page(s).", *_how_to_upload(results))
    else:
        print(f"Did not write {out}: no page is ready for it.")
    list_of("Left out of the zip", left_out)
    return not left_out
