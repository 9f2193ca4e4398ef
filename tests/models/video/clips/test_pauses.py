from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from moodstream.models.video.clips.pauses import cut_at_pauses


@given(st.sets(st.integers(0, 2000), max_size=60), st.integers(1, 900))
def test_segments_cover_the_clip_and_none_is_over_30_seconds(tenths, tail):
    edges = [tenth / 10 for tenth in sorted(tenths)]
    seconds = max(edges, default=0) + tail / 10
    segments = cut_at_pauses(list(zip(edges[::2], edges[1::2], strict=False)), seconds)
    assert (segments[0][0], segments[-1][1]) == (0, seconds)
    assert all(first[1] == second[0] for first, second in pairwise(segments))
    assert all(0 < end - start <= 30 + 1e-9 for start, end in segments)


def test_cuts_fall_in_pauses():
    assert cut_at_pauses([(0, 2), (3, 8), (9, 12)], 13) == [(0, 8.5), (8.5, 13)]
    assert cut_at_pauses([(0, 10), (10.125, 20), (20.25, 40)], 40) == [(0, 20.125), (20.125, 40)]
