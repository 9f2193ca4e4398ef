"""The larger shipped model."""

import pytest

import moodstream
from moodstream.models.post.spec import PostSpec
from moodstream.models.store.folder import find_model, read_spec


def test_it_has_every_head_and_reads_pictures_as_the_default_does():
    large, default = (read_spec(find_model(n, "post"), PostSpec) for n in ("large", "shipped"))
    differing = {"text": {"name", "revision", "layers", "feed_forward"}}
    assert large.labels == default.labels
    assert large.architecture.model_dump(exclude=differing) == default.architecture.model_dump(
        exclude=differing
    )


@pytest.mark.slow
def test_it_judges_each_name_in_several_languages():
    texts = [
        "Acme lost my bag again. Rival was wonderful about it",
        "Acme es un desastre, pero Rival me encanta",
        "Acme опять всё сломали, а Rival молодцы",
    ]
    with moodstream.load(post_model="large", terms="acme,rival", precision="fp32") as analyzer:
        *results, plain = analyzer.score([*texts, "Acme opens at nine"])
    for result in results:
        assert [target.label for target in result.targets] == ["negative", "positive"]
    assert (plain.label, plain.targets[0].label) == ("neutral", "neutral")
