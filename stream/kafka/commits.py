"""What a commit says beside its offset.

Kafka takes a commit by the topic's name, even one that was meant for its predecessor, so it is
stamped with the topic's id. The first form is `topic-id:<id>`. The second also lists records
that are finished: `v2 <id> <offset>`, then how many are to do and how many done, by turns.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

from aiokafka.structs import OffsetAndMetadata

# Half of what a broker allows by default. What does not fit would merely be repeated.
MOST_CHARS = 2000
_STAMP = re.compile(r"topic-id:(?P<only>.*)|v2 (?P<id>\w+) (?P<runs>[0-9]{1,19}(?: [0-9]{1,19})*)")


def stamped(offset: int, topic_id: str, finished: Sequence[range] = ()) -> OffsetAndMetadata:
    finished = [span for span in finished if span.start > offset]
    if not (topic_id and finished):
        return OffsetAndMetadata(offset, topic_id and f"topic-id:{topic_id}")
    edges = [0, offset, *(edge for span in finished for edge in (span.start, span.stop))]
    text = " ".join(["v2", topic_id, *(str(end - start) for start, end in pairwise(edges))])
    return OffsetAndMetadata(offset, f"{text} "[:MOST_CHARS].rpartition(" ")[0])


def offset_in(topic_id: str, committed: OffsetAndMetadata | None) -> int | None:
    """None if nothing was committed for this very topic. An offset from a tool has no stamp."""
    if committed is None or committed.offset < 0:
        return None
    stamp = _STAMP.fullmatch(committed.metadata or "")
    stale = topic_id and stamp and topic_id not in (stamp["only"], stamp["id"])
    return None if stale else committed.offset


def finished_in(topic_id: str, committed: OffsetAndMetadata) -> list[range]:
    """Nothing if a tool has moved the offset and left the stamp."""
    stamp = _STAMP.fullmatch(committed.metadata or "")
    if not stamp or stamp["id"] != topic_id:
        return []
    offset, *edges = accumulate(map(int, stamp["runs"].split()))
    return list(map(range, edges[::2], edges[1::2])) if offset == committed.offset else []
