"""Several downloads of one assignment, in every order. Nothing here starts a kernel."""

from itertools import count, permutations

import pytest

from tests.course.classroom import as_folder, dated, gradescope, read

BB = "_attempt_2026-03-0"
MOODLE = "{}_42_assignsubmission_file/ps1.ipynb".format
BRIGHTSPACE = "123456-78901 - {}/ps1.ipynb".format


@pytest.fixture
def download(tmp_path):
    """Each new download's files are a day later than those of the one before, unless told."""
    numbers = count(1)

    def make(files, day=None):
        number = next(numbers)
        return dated(as_folder(tmp_path / f"download {number}", files), day or number)

    return make


# The names of an earlier and a later attempt, the student's name at the end, and whether the
# names alone give the order.
RESUBMITTED = {
    "canvas": ("leeann_1234_99_ps1-1.ipynb", "royann_LATE_1234_100_ps1.ipynb", "royann (1234)", 1),
    "blackboard": (
        f"PS_1_alee{BB}1-23-00-00_z.ipynb",
        f"PS_1_alee{BB}2-01-00-00_a.ipynb",
        "alee",
        1,
    ),
    "brightspace": (
        BRIGHTSPACE("Ann Lee - Sep 30, 2026 1159 PM"),
        BRIGHTSPACE("Ann Roy - Oct 1, 2026 1201 AM"),
        "Ann Roy (123456)",
        1,
    ),
    "moodle": (MOODLE("Ann Lee"), MOODLE("Ann Roy"), "Ann Roy (42)", 0),
    "moodle revealed": (MOODLE("Participant"), MOODLE("Ann Roy"), "Ann Roy (42)", 0),
    "folders": ("ann/ps1.ipynb", "ann/ps1.ipynb", "ann", 0),
    "files": ("ann_ps1.ipynb", "ann.ipynb", "ann", 0),
}


@pytest.mark.parametrize(("old", "new", "student", "timed"), RESUBMITTED.values(), ids=RESUBMITTED)
def test_the_latest_attempt_counts_in_any_order(old, new, student, timed, download, nb, taken):
    days = (9, 1) if timed else (1, 9)  # the LMS's word outranks the files' dates
    first, late = download({old: nb("old")}, days[0]), download({new: nb("new")}, days[1])
    outcomes = [taken(*order) for order in set(permutations([first, late, first]))]
    assert outcomes[0] == outcomes[1] == outcomes[2]
    assert list(outcomes[0]) == [student]
    assert outcomes[0][student].startswith("new; ")
    assert ("doubt: the order of the attempts is a guess" in outcomes[0][student]) != timed
    why = "" if timed else " by the files' dates"
    assert outcomes[0][student].endswith(f"took the latest of 2 attempts{why}, {new}")


def test_a_gradescope_resubmission_is_one_row(download, nb, taken):
    late = download(gradescope({559: (["Ann"], nb("new"))}))
    first = download(gradescope({501: (["Ann"], nb("old"))}))
    for order in permutations([first, late]):
        [outcome] = taken(*order).values()
        assert outcome.startswith("new; took the latest of 2")


def test_without_any_time_the_order_is_that_of_arrival_and_says_so(download, nb, taken):
    first, late = (download({"ann.ipynb": nb(tag)}, day=1) for tag in ("old", "new"))
    assert taken(first, late, first) == {
        "ann": "new; doubt: the order of the attempts is a guess; took the latest of 2 attempts by "
        "their arrival here, ann.ipynb"
    }


def test_a_fresh_copy_of_an_old_download_sets_nothing_back(download, nb, taken):
    copies = [download({"ann.ipynb": nb(tag)}) for tag in ("old", "new", "old")]
    outcome = taken(*copies)["ann"]
    assert outcome.startswith("new; ") and "has come again, with a later date" in outcome


@pytest.mark.parametrize("fault", ["is cut short", "is ps2, not ps1", "is the blank handout"])
def test_an_unusable_late_file_is_named_beside_the_earlier_work(fault, course, download, nb, taken):
    content = {"cut": b"{", "ps2,": read(course, "release", "ps2"), "the": read(course, "release")}
    first = download({"ann_1_10_ps1.ipynb": nb("old")})
    late = download({"ann_1_11_ps1.ipynb": content[fault.split()[1]]})
    for order in permutations([first, late]):
        outcome = taken(*order)["ann (1)"]
        assert outcome.startswith("old; doubt: ") and f"ann_1_11_ps1.ipynb {fault}" in outcome


def test_canvas_work_keeps_its_row_when_the_names_are_revealed(download, nb, taken):
    hidden = download({"anon_aB3xZ_5678_ps1.ipynb": nb("a"), "anon_Qr7Tk_5679_ps1.ipynb": nb("a")})
    shown = download({"leeann_12_5678_ps1.ipynb": nb("a"), "kimbo_13_5679_ps1.ipynb": nb("a")})
    for order in permutations([hidden, shown]):
        assert taken(*order) == {"leeann (12)": "a", "kimbo (13)": "a"}


def test_a_name_shared_by_two_students_does_not_join_them(download, nb, taken):
    one, other = (download({f"leeann_{i}_{i}0_ps1.ipynb": nb(str(i))}) for i in (1, 2))
    assert taken(one, other) == {"leeann (1)": "1", "leeann (2)": "2"}


def test_a_blackboard_title_is_learnt_from_the_class(download, nb, taken):
    whole = download({f"Set_A_{who}{BB}1-09-00-00_a.ipynb": nb("old") for who in ("alee", "bkim")})
    late = download({f"Set_A_alee{BB}2-09-00-00_a.ipynb": nb("new")})
    assert list(taken(whole, late)) == ["alee", "bkim"]
    for order in permutations([whole, late]):  # alone, the late name could split in either place
        assert [outcome[:3] for outcome in taken(*order).values()] == ["new", "old"]


def test_work_sent_by_mail_joins_the_row_that_it_is_named_for(download, nb, taken):
    first = download({"leeann_12_100_ps1.ipynb": nb("old")})
    mailed = download({"leeann (12)/ps1.ipynb": nb("new")})
    for order in permutations([first, mailed]):
        [(student, outcome)] = taken(*order).items()
        assert student == "leeann (12)" and outcome.startswith("new; ")


def test_work_is_late_if_any_download_of_it_says_so(download, nb, taken):
    punctual = download({"leeann_1234_99_ps1.ipynb": nb("work")})
    late = download({"leeann_LATE_1234_99_ps1.ipynb": nb("work")})
    assert taken(punctual) == {"leeann (1234)": "work"}
    for order in ([late], [punctual, late], [late, punctual]):
        assert taken(*order) == {"leeann (1234)": "work; late"}
