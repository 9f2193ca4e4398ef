from hypothesis import given
from hypothesis import strategies as st

from moodstream.stream.service.ledger import OffsetLedger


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
