import pytest
from aiokafka.structs import OffsetAndMetadata
from hypothesis import given
from hypothesis import strategies as st

from moodstream.stream.kafka.commits import MOST_CHARS, finished_in, offset_in, stamped
from moodstream.stream.kafka.ledger import OffsetLedger

TOPIC = "ab" * 16


@given(st.sets(st.integers(0, 200), min_size=1), st.randoms())
def test_the_safe_offset_never_passes_an_unfinished_record(offsets, rng):
    ledger = OffsetLedger()
    for offset in sorted(offsets):
        ledger.begin("p", offset)
    unfinished = rng.sample(sorted(offsets), len(offsets))
    while unfinished:
        assert ledger.safe_offset("p") == min(unfinished)
        ledger.finish("p", unfinished.pop())
    assert ledger.safe_offset("p") == max(offsets) + 1
    assert ledger.safe_offset("other") is None


def test_a_record_read_twice_must_finish_twice():
    ledger = OffsetLedger()
    for offset in (4, 5, 4, 5):
        ledger.begin("p", offset)
    for offset in (4, 5, 5):
        ledger.finish("p", offset)
    assert ledger.safe_offset("p") == 4


def handed_over(ledger):
    mark = stamped(ledger.safe_offset("p"), TOPIC, ledger.finished_beyond("p"))
    successor = OffsetLedger()
    successor.inherit("p", finished_in(TOPIC, mark))
    return successor, offset_in(TOPIC, mark)


def ledger_of(offsets, finished):
    ledger = OffsetLedger()
    for offset in offsets:
        ledger.begin("p", offset)
    for offset in finished:
        ledger.finish("p", offset)
    return ledger


@given(st.dictionaries(st.integers(0, 200), st.booleans(), min_size=1))
def test_a_successor_does_exactly_what_was_unfinished_or_unread(is_finished):
    offsets = sorted(is_finished)
    successor, start = handed_over(ledger_of(offsets, filter(is_finished.get, offsets)))
    redone = [at for at in [*offsets, 201] if at >= start and successor.begin("p", at)]
    assert redone == [*(at for at in offsets if not is_finished[at]), 201]


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=12), min_size=2, max_size=6))
def test_what_is_finished_stays_so_however_little_each_reader_reads(readers):
    ledger, start, finished = OffsetLedger(), 0, set()
    for finishes in readers:
        for at, does_finish in enumerate(finishes, start):
            assert ledger.begin("p", at) == (at not in finished)
            if does_finish and at not in finished:
                ledger.finish("p", at)
                finished.add(at)
        ledger, start = handed_over(ledger)
        assert start == min({*range(100)} - finished)


@pytest.mark.parametrize("first", [0, 10, 2**62])
@pytest.mark.parametrize("step", [2, 13, 101])
def test_a_list_too_long_for_a_commit_costs_only_repeats(first, step):
    offsets = range(first, first + 600 * step)
    ledger = ledger_of(offsets, (at for at in offsets if (at - first) % step))
    assert len(stamped(first, TOPIC, ledger.finished_beyond("p")).metadata) <= MOST_CHARS
    successor, _ = handed_over(ledger)
    assert set(offsets[::step]) < {at for at in offsets if successor.begin("p", at)} < set(offsets)


def test_all_after_an_unfinished_record_of_several_posts_is_repeated():
    ledger = ledger_of(range(6), [1, 3, 4, 5])
    ledger.divide("p", 2)
    assert ledger.finished_beyond("p") == [range(1, 2)]
    ledger.finish("p", 2)
    assert ledger.finished_beyond("p") == [range(1, 6)]


def test_a_list_holds_only_for_its_own_topic_and_offset():
    mark = stamped(5, TOPIC, [range(6, 9)])
    assert mark.metadata == f"v2 {TOPIC} 5 1 3"
    assert (offset_in("other", mark), finished_in("other", mark)) == (None, [])
    moved = mark._replace(offset=0)
    assert (offset_in(TOPIC, moved), finished_in(TOPIC, moved)) == (0, [])


@pytest.mark.parametrize("metadata", [f"topic-id:{TOPIC}", "", None, "v2 of some tool"])
def test_commits_of_the_first_form_and_of_tools_are_followed(metadata):
    mark = OffsetAndMetadata(7, metadata)
    assert (offset_in(TOPIC, mark), finished_in(TOPIC, mark)) == (7, [])
