"""Keep the generated samples and real students out of one gradebook."""

import shutil

from hfrl_lib.course.errors import CourseError
from hfrl_lib.course.lms.students import Student
from hfrl_lib.course.store import backups, history, marks
from hfrl_lib.course.store.folder import Course


def is_sample(student: Student) -> bool:
    return student.name.startswith("generated-")


def make_way(course: Course, senders: list[Student]) -> bool:
    """Refuse samples once there is real work. When the first comes, clear them, and say True."""
    held = [x for name in course.assignments() for x in history.of_class(course, name)]
    real = [x.student for x in held if not is_sample(x.student)]
    if any(map(is_sample, senders)):
        if real or not all(map(is_sample, senders)):
            raise CourseError(
                "the generated samples cannot share a gradebook with real work: rehearse in a "
                "course of their own, as in hfrl assign rehearsal"
            )
        return False
    if real or not held:
        return False
    backups.take(course, "grade")
    marks.forget(course, {sample.who for sample in held})
    for sample in held:
        for step in ("submitted", "autograded", "feedback"):
            shutil.rmtree(course.root / step / sample.who, ignore_errors=True)
        table = course.root / "grades" / f"{sample.folder.parent.name}.csv"
        for path in (table, sample.folder):
            if path.exists():
                course.put_aside(path)
    print("Took the rehearsal's samples out of the course, to make way for real work.")
    return True
