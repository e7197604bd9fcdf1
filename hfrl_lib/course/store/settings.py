"""The `nbgrader_config.py` of a new course."""

GRADING_STEPS = [
    "hfrl_lib.course.formgrader.Sandboxed",
    "nbgrader.preprocessors.IgnorePattern",
    "nbgrader.preprocessors.LimitOutput",
    "nbgrader.preprocessors.SaveAutoGrades",
    "nbgrader.preprocessors.AssignLatePenalties",
]
_STEPS = "".join(f'    "{step}",\n' for step in GRADING_STEPS)
FOR_THE_FORMGRADER = f"""
# These make the formgrader as safe as hfrl: it shows students' work as text, and its buttons use
# the sandbox, write hfrl's feedback pages, and release no cell that lacks a type.
c.HTMLExporter.preprocessors = ["hfrl_lib.course.formgrader.AsText"]
c.GenerateFeedback.exporter_class = "hfrl_lib.course.formgrader.FeedbackPage"
c.GenerateAssignment.preprocessors.prepend(["hfrl_lib.course.formgrader.RequireTypes"])
c.Autograde.autograde_preprocessors = [
{_STEPS}]
"""
NEW_CONFIG = f"""\
# nbgrader's settings for this course. hfrl and the formgrader both read them.
c = get_config()
c.CourseDirectory.course_id = "horizon-free-rl"

# The seconds that a cell may run, the seconds that it then has to stop, and its memory.
c.Execute.timeout = 30
c.Execute.iopub_timeout = 30
c.Sandboxed.megabytes = 2000

# A warning is not a wrong answer, but nbgrader fails any test that writes to stderr.
c.IgnorePattern.enabled = True
c.IgnorePattern.pattern = "(?s)."

# A rubric sits in its question's cell, where the marker sees it and the student does not.
c.ClearMarkScheme.enforce_metadata = False
{FOR_THE_FORMGRADER}"""
