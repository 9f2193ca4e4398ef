import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodstream.models.images.passages import Line, message_of

WIDTH = 1000
BODY = ["They lost my bag again and nobody at the", "desk would tell me where it went"]


def line(text, row, left=20, height=30, tilt=0):
    return Line(text, left, left + len(text) * height / 2, 40 * row, height, tilt)


def centred(text, row, height):
    return line(text, row, (WIDTH - len(text) * height / 2) / 2, height)


def body(first_row=3):
    return [line(text, first_row + at) for at, text in enumerate(BODY)]


@pytest.mark.parametrize(
    "others",
    [
        [line("Happy Customer", 2)],
        [line("so happy now", 1, left=90), line("@so_happy", 2, left=90)],
        [line("Best Day Ever @best_day · 2h", 2)],
        [line("Replying to @acme and 3 others", 2)],
        [line("9:41 PM · Mar 3, 2026 · 1.2K Views", 7)],
        [line(text, 6, left) for text, left in [("Like", 20), ("Love", 300), ("Share", 600)]],
        [line("Like  Reply  Share  See all 12 comments", 7)],
        [line("Liked by joy_club and 23 others", 5)],
        [line("12 people found this helpful", 5)],
        [line("© Wonderful Memories Photo Studio", 20, 700, 14)],
        [line("Happy Socks", 20, 100, 90)],
        [line("best deals", 20, 800, 20)],
        [line("FREE SAMPLE", 12, 100, 90, tilt=-35)],
    ],
    ids=lambda lines: lines[0].text,
)
def test_what_surrounds_a_message_is_left_out(others):
    assert message_of(body() + others, WIDTH) == " ".join(BODY)
    assert message_of(others, WIDTH) == ""


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([centred("NEVER AGAIN", 2, 90)], "NEVER AGAIN"),
        ([line("Love it!", 2)], "Love it!"),
        ([line("Awful.", 2), *body()], " ".join(["Awful.", *BODY])),
        ([centred("Me", 1, 40), centred("When The Bag Is Lost Again", 2, 40)], None),
        ([line("The one thing here that I really do not", 1), line("like", 2)], None),
        ([line("it was not", 1), line("good at all", 1, left=180)], None),
        ([line("サービスは本当に最", 1), line("悪でした", 2)], "サービスは本当に最悪でした"),
    ],
    ids=["headline", "short", "short first", "centred", "wrapped", "cut in two", "unspaced"],
)
def test_a_message_is_kept_whole(lines, message):
    assert message_of(lines, WIDTH) == (message or " ".join(found.text for found in lines))


def test_columns_are_read_one_after_the_other():
    left = [line("the food here was", 1), line("not good at all", 2)]
    right = [line("but the staff were", 1.1, left=600), line("kind to the kids", 2.1, left=600)]
    assert message_of(left + right, WIDTH).splitlines() == [
        "the food here was not good at all",
        "but the staff were kind to the kids",
    ]


@given(st.permutations([line("Happy Customer", 2), *body(), *body(9), line("Reply", 14)]))
def test_the_order_in_which_lines_are_found_does_not_matter(lines):
    assert message_of(lines, WIDTH).splitlines() == [" ".join(BODY)] * 2
