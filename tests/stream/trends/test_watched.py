from moodstream.stream.trends.term_list import Listed
from moodstream.stream.trends.watched import changes_at_start

ENTRIES = {
    "flagged": Listed(watched="flagged", flag="flagged"),
    "removed": Listed(watched=None, flag="removed", by_command=True),
    "respelt": Listed(watched="respelt|b", flag="respelt", by_command=True),
    "added": Listed(watched="added", by_command=True),
}


def test_a_restart_with_the_same_flags_or_none_undoes_no_command():
    same = {name: name for name in ("flagged", "removed", "respelt")}
    assert changes_at_start(ENTRIES, same) == changes_at_start(ENTRIES, {}) == {}


def test_other_flags_replace_the_earlier_flags_and_leave_what_was_added():
    assert changes_at_start(ENTRIES, {"respelt": "respelt|c"}) == {
        "respelt": Listed(watched="respelt|c", flag="respelt|c"),
        "flagged": None,
        "removed": None,
    }
