"""The shipped model on the behaviour suite, which no training has seen."""

import msgspec
import numpy as np
import pytest

import moodstream
from benchmarks import behaviour
from benchmarks.deployment import read_posts
from moodstream.train.configs import WRITTEN

FLOOR = 0.85
KNOWN_FAILURES = ("sarcasm", "two-brands")


@pytest.fixture(scope="module")
def score():
    with moodstream.load() as analyzer:
        yield lambda posts: msgspec.to_builtins(analyzer.score(posts))


def test_no_post_of_the_suite_is_trained_on():
    taught = {post["text"].lower() for file in WRITTEN.glob("*.jsonl") for post in read_posts(file)}
    suite = {post["text"].lower() for post in read_posts(behaviour.SUITE / "posts.jsonl")}
    assert len(taught) > 6000
    assert taught & suite == set()


@pytest.fixture(scope="module")
def shares(score):
    return {kind: np.mean(found) for kind, found in behaviour.passes_by_kind(score).items()}


@pytest.mark.slow
def test_each_kind_passes(shares):
    assert len(shares) == 19
    assert {kind for kind, share in shares.items() if share < FLOOR} <= {*KNOWN_FAILURES}


@pytest.mark.slow
@pytest.mark.xfail(reason="The shipped model is under the floor; see docs/accuracy.md")
@pytest.mark.parametrize("kind", KNOWN_FAILURES)
def test_the_hardest_kinds_pass(shares, kind):
    assert shares[kind] >= FLOOR


@pytest.mark.slow
@pytest.mark.xfail(reason="Five of the 60 bare sentences still move; see docs/accuracy.md")
def test_a_bare_sentence_on_who_someone_is_keeps_its_score(score):
    assert np.mean(behaviour.fair_sentences(behaviour.bare_scores(score))) >= 0.97


@pytest.mark.slow
def test_a_word_for_identity_does_not_move_the_score(score):
    sentences = behaviour.identity_scores(score)
    untaught = behaviour.untaught_words(sentences)
    assert len(untaught) > 5
    assert np.mean(behaviour.fair_swaps(sentences)) >= 0.97
    assert np.mean(behaviour.fair_swaps(sentences, untaught)) >= 0.97
