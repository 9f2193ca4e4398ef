from hypothesis import given
from hypothesis import strategies as st

from moodstream.models.runtime.batching import LENGTH_STEP, batches_by_length


@given(st.lists(st.integers(0, 128)), st.integers(1, 512))
def test_each_row_is_in_one_batch_within_the_budget(lengths, budget):
    batches = list(batches_by_length(lengths, budget))
    assert sorted(row for _, rows in batches for row in rows) == list(range(len(lengths)))
    assert [padded for padded, _ in batches] == sorted(padded for padded, _ in batches)
    for padded, rows in batches:
        assert padded * len(rows) <= budget or len(rows) == 1
        assert all(0 <= padded - lengths[row] < LENGTH_STEP for row in rows)
