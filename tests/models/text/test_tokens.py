import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from moodstream.feeds.terms import Terms
from moodstream.feeds.unicode import readable
from moodstream.models.spec import TextSpec
from moodstream.models.text.tokens import TextReader

WORDS = ["?", "[", "]", "@", "big", "cat", "fail"]


@pytest.mark.parametrize(
    ("text", "term", "named"),
    [
        ("😡 a BIG  cat!", "big cat", [["big", "cat"]]),
        ("RT @big_cat: so", "cat", [["@"]]),
        ("so Booking.com, so", "booking.com", [["@"]]),
        ("so #CatFail so", "cat", [["cat", "fail"]]),
        ("cat " + "so so. " * 20 + "cat so", "cat", [["cat"], ["cat"]]),
        ("so cat.com/page", "cat", []),
    ],
    ids=["words", "handle", "site", "hashtag", "long", "link"],
)
def test_a_name_is_traced_to_its_tokens(text, term, named):
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("]", 2), ("[", 1))
    reader = TextReader(tokenizer, TextSpec(name="toy", window=16, preparation=2))
    (found,) = reader.read([text], [[Terms(term).spans_in(readable(text))[term]]])
    assert [[WORDS[i] for i in found.windows[at][part]] for at, part in found.targets[0]] == named
