"""From mentions to a window's records. The outcome depends on the mentions, not on their order."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from moodstream.stream.records import DECIMALS
from moodstream.stream.trends.records import Alert, Mention, Trend, TrendWindow, moment
from moodstream.stream.trends.shifts import Scores, has_shifted, pooled, summarise


class Mentions:
    """Those of one window. A repeat or an edit replaces the earlier one."""

    def __init__(self) -> None:
        self.by_id: dict[str, Mention] = {}

    def add(self, mention: Mention) -> None:
        known = self.by_id.get(mention.id)
        if known is None or mention.published_ms >= known.published_ms:
            self.by_id[mention.id] = mention


class Past:
    """What later windows need of one: who was counted, and each term's scores."""

    def __init__(self, mentions: Mentions) -> None:
        self.ids = {hash(post_id) for post_id in mentions.by_id}
        self.scores = {t: _scores(found) for t, found in _by_term(mentions.by_id.values()).items()}


def close_window(start: int, end: int, mentions: Mentions, past: Sequence[Past]) -> Iterator[Trend]:
    """A post that an earlier window counted does not count again."""
    ids = {hash(post_id) for post_id in mentions.by_id}
    counted = set().union(*(ids & window.ids for window in past))
    fresh = (mention for post_id, mention in mentions.by_id.items() if hash(post_id) not in counted)
    for term, found in sorted(_by_term(fresh).items()):
        scores, before = _scores(found), [w.scores[term] for w in past if term in w.scores]
        window = TrendWindow(
            term=term,
            start=moment(start),
            end=moment(end),
            posts=len(found),
            labels=dict(sorted(Counter(mention.label for mention in found).items())),
            mean_score=round(scores.mean, DECIMALS) if scores.posts else None,
        )
        yield window
        if has_shifted(scores, before):
            usual = pooled(before)
            yield Alert(
                term=term,
                start=window.start,
                end=window.end,
                posts=window.posts,
                direction="negative" if scores.mean < usual.mean else "positive",
                mean_score=round(scores.mean, DECIMALS),
                usual_score=round(usual.mean, DECIMALS),
                usual_posts=usual.posts,
            )


def _by_term(mentions: Iterable[Mention]) -> dict[str, list[Mention]]:
    grouped = defaultdict(list)
    for mention in mentions:
        for term in mention.terms:
            grouped[term].append(mention)
    return grouped


def _scores(mentions: list[Mention]) -> Scores:
    return summarise([mention.score for mention in mentions if mention.score is not None])
