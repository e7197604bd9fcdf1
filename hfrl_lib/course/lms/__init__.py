"""One file for each learning management system: its names, its sheet and its feedback zip.

To add one, subclass `base.Lms` and list it here.
"""

from hfrl_lib.course.lms.base import Lms
from hfrl_lib.course.lms.blackboard import Blackboard
from hfrl_lib.course.lms.brightspace import Brightspace
from hfrl_lib.course.lms.canvas import Canvas
from hfrl_lib.course.lms.gradescope import Gradescope
from hfrl_lib.course.lms.moodle import Moodle

# In the order in which they are tried. Canvas is last, because its pattern is the loosest.
SYSTEMS: dict[str, Lms] = {
    lms.name: lms for lms in (Gradescope(), Moodle(), Brightspace(), Blackboard(), Canvas())
}
