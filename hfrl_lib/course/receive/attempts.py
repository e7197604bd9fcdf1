"""Which of a student's notebooks to grade. It depends on what came, and not on when it was read."""

import re
from dataclasses import dataclass, field

import nbformat
from nbformat import NotebookNode

from hfrl_lib.course.errors import Ungradable
from hfrl_lib.course.store import format_1
from hfrl_lib.course.store.format_1 import is_inherited
from hfrl_lib.course.store.history import DATE_STEP, Attempt, File, History
from hfrl_lib.course.store.notebooks import Cell, Handout, parse

# The number that a browser or an LMS gives to a second file of one name.
_COPY_NUMBER = re.compile(r"(?: ?\((\d+)\)|-(\d{1,2}))(?=\.(?:ipynb|zip))", re.I)
_CHECKPOINT = re.compile(r".*-checkpoint\.ipynb", re.I)


@dataclass(eq=False)
class Candidate:
    """One notebook of one attempt, written into the handout. Without a `fault` it can be run."""

    attempt: Attempt
    file: File
    notebook: NotebookNode = field(default_factory=NotebookNode)
    work: str = ""  # a digest of what the student wrote
    blank: bool = False
    repairs: list[str] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)  # problems that it has no cell of
    fault: str = ""
    foreign: bool = False  # a sound notebook, but of something else

    def follows(self, other: "Candidate") -> bool:
        """Whether this is named as a later copy of `other`."""
        (name, numbers), (other_name, other_numbers) = _numbered(self.file), _numbered(other.file)
        return name == other_name and numbers > other_numbers


@dataclass(frozen=True)
class Choice:
    """What to grade. The instructor settles `doubts` by choosing, and may accept `cautions`."""

    taken: Candidate | None
    doubts: list[str]
    notes: list[str]
    cautions: list[str] = field(default_factory=list)


def candidates(
    history: History, handout: Handout, others: list[Handout], failures: dict[str, str]
) -> list[Candidate]:
    """Every notebook, earliest first. `failures` says, by digest, which could not be run."""
    found = [
        _read(history, attempt, file, handout, others)
        for attempt in history.in_order()
        for file in attempt.notebooks
    ]
    for one in found:
        one.fault = one.fault or failures.get(one.file.digest, "")
    # An inherited notebook gives way to its original, whose place in the order is known.
    originals = {one.work for one in found if one.work and not is_inherited(one.attempt)}
    return [
        one
        for one in found
        if not is_inherited(one.attempt) or one.work not in originals or is_chosen(one, history)
    ]


def is_chosen(one: Candidate, history: History) -> bool:
    if history.choice is None:
        return False
    index, notebook_digest, _ = history.choice
    return one.attempt is history.attempts[index] and one.file.digest == notebook_digest


def choose(history: History, found: list[Candidate]) -> Choice:
    """The instructor's choice, or the latest attempt. If that is unusable, the one before."""
    with_notebooks = [a for a in history.in_order() if any(one.attempt is a for one in found)]
    chosen = next((one for one in found if is_chosen(one, history)), None)
    if chosen and history.choice:
        latest = with_notebooks[-1]
        is_new = any(latest is attempt for attempt in history.attempts[history.choice[2] :])
        doubts = [f"{latest.notebooks[0].path} came after the instructor's choice"] * is_new
        if chosen.fault:
            return Choice(None, [chosen.fault, *doubts], [])
        how = f"took the instructor's choice, {chosen.file.path}"
        return Choice(chosen, doubts, [*_about(chosen), how], _unseen(chosen))
    if not found:
        return Choice(None, [_no_notebook(history.in_order()[-1])], [])
    doubts = []
    for attempt in reversed(with_notebooks):
        try:
            taken, notes = _within([one for one in found if one.attempt is attempt])
        except Ungradable as error:
            doubts.append(str(error))
            continue
        if taken.blank and any(not (one.blank or one.fault) for one in found[: found.index(taken)]):
            doubts.append(f"{taken.file.path} is the blank handout")
            continue
        earlier = found[: found.index(taken)]
        rivals = [x.attempt for x in earlier if x.attempt is not attempt and x.work != taken.work]
        place, cautions = _place(taken, with_notebooks, history.in_order()[-1]), _unseen(taken)
        if is_inherited(attempt):
            doubts += format_1.unordered(taken.file.path, rivals)
        elif not all(_lms_orders(rival, attempt) for rival in rivals):
            cautions.append("the order of the attempts is a guess")
        notes = _about(taken) + place + notes
        return Choice(taken, list(dict.fromkeys(doubts)), notes, cautions)
    return Choice(None, list(dict.fromkeys(doubts)), [])


def _within(found: list[Candidate]) -> tuple[Candidate, list[str]]:
    """The one notebook of an attempt that is meant, and notes on the rest."""
    # Neither Jupyter's own backup nor a copy of the blank handout is a rival to the work.
    found = [one for one in found if not _CHECKPOINT.fullmatch(one.file.path)] or found
    ours = [one for one in found if one.work]
    ours = [one for one in ours if not one.blank] or ours
    faults = [one for one in found if not one.work]
    if not ours:
        raise Ungradable("; ".join(one.fault for one in faults))
    last = [one for one in ours if not any(other.follows(one) for other in ours)]
    if any(one.work != last[0].work for one in last):
        names = " and ".join(one.file.path for one in last[:5])
        raise Ungradable(f"cannot tell which to grade of {names}")
    taken = last[0]
    # A damaged file may be the real work, unless it is named as an earlier copy.
    for one in (taken, *faults):
        if one.fault and not one.foreign and not taken.follows(one):
            raise Ungradable(one.fault)
    notes = [f"took {taken.file.path}, of {len(ours)} copies"] if len(ours) > 1 else []
    return taken, notes + [f"ignored a file: {one.fault}" for one in faults]


def _about(taken: Candidate) -> list[str]:
    checkpoint = _CHECKPOINT.fullmatch(taken.file.path)
    notes = format_1.notes(taken.attempt, ["late"] * taken.attempt.late + taken.repairs)
    return notes + (["it is a checkpoint, which may lack the last edits"] if checkpoint else [])


def _unseen(taken: Candidate) -> list[str]:
    names = ", ".join(taken.lacking)
    return [f"the notebook lacks {names}, so it may be from an earlier handout"] if names else []


def _lms_orders(one: Attempt, other: Attempt) -> bool:
    return bool(one.stamp and other.stamp and one.stamp != other.stamp)


def _place(taken: Candidate, attempts: list[Attempt], very_last: Attempt) -> list[str]:
    """Which attempt this is, and what says so."""
    ours, path = taken.attempt, taken.file.path
    notes = [] if very_last.notebooks else [f"in a later attempt, {_no_notebook(very_last)}"]
    if ours is not attempts[-1]:
        return [f"the score is that of {path}, an earlier attempt", *notes]
    if len(attempts) == 1 or is_inherited(ours):
        return notes
    before = attempts[-2]
    if _lms_orders(before, ours):
        why = ""
    elif ours.date // DATE_STEP > before.date // DATE_STEP:
        why = " by the files' dates"
    else:
        why = " by their arrival here"
    if not before.stamp and before.last_date // DATE_STEP > ours.last_date // DATE_STEP:
        notes.append("the attempt before it has come again, with a later date")
    return [f"took the latest of {len(attempts)} attempts{why}, {path}", *notes]


def _no_notebook(attempt: Attempt) -> str:
    names = ", ".join(file.path.rpartition("/")[2] for file in attempt.files[:5])
    return f"no notebook (.ipynb) was handed in, only {names or 'an empty folder'}"


def _read(
    history: History, attempt: Attempt, file: File, handout: Handout, others: list[Handout]
) -> Candidate:
    if file.fault:
        return Candidate(attempt, file, fault=file.fault)
    try:
        cells = parse(history.path_of(file.digest).read_bytes(), file.path)
    except Ungradable as error:
        return Candidate(attempt, file, fault=str(error))
    named, matched = cells, []
    if not any(one.recognises(cells) for one in (handout, *others)):
        named, matched = handout.named_by_text(cells), ["its cells were matched by their text"]
    if not handout.recognises(named):
        return Candidate(attempt, file, fault=_foreign(file, cells, handout, others), foreign=True)
    notebook, repairs = handout.filled_in(named)
    try:
        nbformat.validate(notebook)
        nbformat.writes(notebook).encode()
    except (ValueError, nbformat.ValidationError):
        return Candidate(attempt, file, fault=f"{file.path} holds a damaged picture or text")
    work, blank = handout.work_in(notebook.cells), handout.is_blank(named)
    return Candidate(
        attempt, file, notebook, work, blank, matched + repairs, handout.lacking(named)
    )


def _foreign(file: File, cells: tuple[Cell, ...], handout: Handout, others: list[Handout]) -> str:
    for other in others:
        if other.recognises(cells) or other.recognises(other.named_by_text(cells)):
            return f"wrong assignment: {file.path} is {other.name}, not {handout.name}"
    return (
        f"{file.path} has no cell of {handout.name}: it is another notebook, or it has lost its "
        f"cell metadata and too little of its text is the handout's"
    )


def _numbered(file: File) -> tuple[str, list[int]]:
    """A file's path without its copy numbers, and those numbers."""
    parts = file.path.split("/")
    found = [_COPY_NUMBER.search(part) for part in parts]
    numbers = [int(match[1] or match[2]) if match else 0 for match in found]
    return "/".join(_COPY_NUMBER.sub("", part).lower() for part in parts), numbers
