"""Raw clips through `moodstream score`, with the shipped models. One run serves every test."""

import json

import numpy as np
import pytest

from tests.commands import moodstream, records
from tests.pictures import RAIN, SUNSHINE, inline
from tests.recordings import RATE, REVIEW, record, silence, speech, still, subtitled

pytestmark = pytest.mark.slow

PLAIN = "The parcel came on Tuesday"
MILD = "It was a pretty good day"
COMPLAINT = "Acme lost my bag and nobody called"
SAID = "I waited an hour for cold soup,\nand it tasted terrible."


def melody():
    time = np.arange(RATE // 2) / RATE
    chords = [(262, 330, 392), (220, 262, 330), (175, 220, 262), (196, 247, 294)] * 2
    tones = (
        sum(np.sin(2 * np.pi * pitch * k * time) / k for pitch in chord for k in (1, 2, 3))
        for chord in chords
    )
    return 0.1 * np.concatenate([tone * np.exp(-3 * time) for tone in tones])


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, voice = tmp_path_factory.mktemp("clips"), speech()
    record(folder / "voice.mp3", voice)
    record(folder / "silence.wav", silence(3))
    record(folder / "noise.wav", np.random.default_rng(0).normal(0, 0.1, 4 * RATE))
    record(folder / "music.wav", melody())
    record(folder / "sun.mp4", frames=still(SUNSHINE, 2))
    record(folder / "rain.webm", frames=still(RAIN, 2))
    record(folder / "late.ogg", np.concatenate([silence(50), voice, silence(4)]))
    record(folder / "screen.mp4", melody(), still(subtitled(COMPLAINT), 4))
    captions = ["So this happened today", COMPLAINT, "Rival was wonderful about it"]
    quick = [
        (at * 4 / 3 + t, image)
        for at, text in enumerate(captions)
        for t, image in still(subtitled(text), 1.2)
    ]
    record(folder / "quick.mp4", frames=quick)
    record(folder / "subtitles.mp4", voice, still(subtitled(SAID), 3.8))
    record(folder / "no subtitles.mp4", voice, still(subtitled(""), 3.8))
    sunny = [(12 + time, image.resize((720, 400))) for time, image in still(SUNSHINE, 60)]
    record(folder / "then sun.mp4", frames=still(subtitled(COMPLAINT), 12)[::5] + sunny[::5])
    (folder / "broken.mp4").write_bytes(REVIEW.read_bytes()[:9000])
    posts = {
        "review": {"video": inline(REVIEW.read_bytes())},
        "voice": {"video": {"path": "voice.mp3"}},
        "first words": {"video": {"path": "voice.mp3", "end": 2.2}},
        "last words": {"video": {"path": "voice.mp3", "start": 2.2}},
        "late": {"video": {"path": "late.ogg"}},
        **{name: {"video": {"path": f"{name}.wav"}} for name in ("silence", "noise", "music")},
        "given": {"video": {"path": "voice.mp3", "transcript": "I loved it, it's wonderful!"}},
        "capitals": {"video": {"path": "voice.mp3", "transcript": "I LOVED IT ITS WONDERFUL"}},
        "sun": {"video": {"path": "sun.mp4"}},
        "rain": {"video": {"path": "rain.webm"}},
        "words in sun": {"video": {"path": "sun.mp4", "transcript": MILD}},
        "words in rain": {"video": {"path": "rain.webm", "transcript": MILD}},
        "caption": {
            "text": "#WorstMovieEver 😡",
            "video": {"path": "silence.wav", "transcript": PLAIN},
        },
        "still": {"images": [inline(RAIN), inline(b"junk")], "video": {"path": "silence.wav"}},
        "broken": {"video": {"path": "broken.mp4"}},
        "broken with text": {"text": "I love it", "video": {"path": "broken.mp4"}},
        "broken with transcript": {"video": {"path": "broken.mp4", "transcript": "I love it"}},
        **{
            name: {"video": {"path": f"{name}.mp4"}, "targets": ["Acme", "Rival"]}
            for name in ("screen", "quick", "subtitles", "no subtitles", "then sun")
        },
        "hyphen": {
            "video": {"path": "silence.wav", "transcript": "I love sky-lark, well-made"},
            "targets": ["Skylark"],
        },
        "unsaid": {"video": {"path": "voice.mp3"}, "targets": ["Goldsoop", "Tastify", "Zorvia"]},
        "backwards": {"video": {"path": "voice.mp3", "start": 2, "end": 1}},
    }
    lines = "".join(json.dumps(post | {"id": name}) + "\n" for name, post in posts.items())
    done = moodstream("score", "-", input=lines, cwd=folder)
    assert done.stderr.startswith("2 of the posts were rejected. The first, row ")
    return {result["id"]: result for result in records(done)}


def test_a_raw_clip_is_transcribed_and_scored_by_all_three_branches(results):
    review = results["review"]
    assert "cold soup" in review["transcript"]
    assert (review["label"], review["modalities"]) == ("negative", ["text", "audio", "vision"])
    assert -3 <= review["intensity"] < -0.5
    assert review["model"].startswith("abgru@")
    (segment,) = review["segments"]
    same = {key: review[key] for key in ("label", "score", "transcript")}
    assert segment == same | {"start": 0, "end": pytest.approx(3.9, abs=0.1)}


def test_a_missing_modality_is_left_out(results):
    used = [results[name]["modalities"] for name in ("voice", "sun", "words in sun")]
    assert used == [["text", "audio"], ["vision"], ["text", "vision"]]


def test_start_and_end_are_honoured(results):
    first, last = results["first words"], results["last words"]
    assert ("soup" in first["transcript"], "terrible" in first["transcript"]) == (True, False)
    assert ("soup" in last["transcript"], "terrible" in last["transcript"]) == (False, True)
    assert first["segments"][-1]["end"] == last["segments"][0]["start"] == 2.2


def test_the_timeline_places_an_opinion_and_silence_does_not_drown_it(results):
    late = results["late"]
    (spoken,) = (segment for segment in late["segments"] if segment["transcript"])
    assert spoken["start"] <= 50 < 53.5 <= spoken["end"]
    assert all(segment["end"] - segment["start"] <= 30 for segment in late["segments"])
    assert late["label"] == spoken["label"] == "negative"


@pytest.mark.parametrize("name", ["silence", "noise", "music"])
def test_no_words_are_invented(results, name):
    result = results[name]
    assert (result["transcript"], result["label"], result["modalities"]) == ("", "neutral", [])
    assert [warning["code"] for warning in result["warnings"]] == ["nothing_to_read"]


def test_a_given_transcript_is_used_whatever_its_capitals_and_punctuation(results):
    assert results["given"]["transcript"] == "I loved it, it's wonderful!"
    assert results["given"]["label"] == "positive"
    assert results["capitals"]["intensity"] == pytest.approx(
        results["given"]["intensity"], abs=0.03
    )


def test_the_picture_changes_the_result(results):
    assert results["sun"]["intensity"] > results["rain"]["intensity"] + 0.3
    assert results["words in sun"]["intensity"] > results["words in rain"]["intensity"] + 0.15


def test_the_posts_own_text_and_images_count(results):
    assert (results["caption"]["label"], results["caption"]["transcript"]) == ("negative", PLAIN)
    assert results["still"]["modalities"] == ["vision"]
    assert "`images[1]`" in results["still"]["warnings"][0]["message"]


def test_a_broken_file_costs_only_the_video(results):
    assert results["broken"]["error"]["code"] == "media_failed"
    assert "cut short" in results["broken"]["error"]["message"]
    for name in ("broken with text", "broken with transcript"):
        assert (results[name]["label"], results[name]["modalities"]) == ("positive", ["text"])
        assert [warning["code"] for warning in results[name]["warnings"]] == ["media_failed"]
    assert "`start` < `end`" in results["backwards"]["error"]["message"]


def verdicts(result):
    return {target["term"]: target["label"] for target in result["targets"]}


def test_a_hyphen_in_a_transcript_does_not_hide_a_name(results):
    assert verdicts(results["hyphen"]) == {"Skylark": "positive"}
    assert results["hyphen"]["transcript"] == "I love sky-lark, well-made"


def test_names_that_were_not_said_are_not_heard(results):
    assert results["unsaid"]["transcript"] == results["voice"]["transcript"]
    assert results["unsaid"]["targets"] == []


def test_unusual_names_are_heard_when_asked_about(public_data):
    file = public_data.parent / "cases" / "media" / "clips.jsonl"
    expected = [json.loads(line)["expect_targets"] for line in file.read_text().splitlines()]
    assert list(map(verdicts, records(moodstream("score", str(file))))) == expected


def test_a_complaint_on_the_screen_is_negative_with_no_speech(results):
    screen = results["screen"]
    assert (screen["label"], screen["image_text"], screen["transcript"]) == (
        "negative",
        COMPLAINT,
        "",
    )
    assert [segment["label"] for segment in screen["segments"]] == ["negative"]
    assert verdicts(screen) == {"Acme": "negative"}


def test_quick_captions_are_all_read_and_each_name_gets_its_verdict(results):
    assert len(results["quick"]["image_text"].splitlines()) == 3
    assert verdicts(results["quick"]) == {"Acme": "negative", "Rival": "positive"}


def test_subtitles_come_back_and_count_once(results):
    shown, plain = results["subtitles"], results["no subtitles"]
    assert (shown["image_text"].split(), "image_text" in plain) == (SAID.split(), False)
    assert shown["intensity"] == pytest.approx(plain["intensity"], abs=0.15)
    assert shown["emotions"] == plain["emotions"]


def test_a_minute_of_sunshine_does_not_overturn_a_complaint(results):
    assert results["then sun"]["label"] == "negative"


def test_emotions_and_sarcasm_come_from_a_clips_words(results):
    given = results["given"]
    assert max(given["emotions"], key=given["emotions"].get) == "joy"
    assert given["sarcasm"] < 0.5
    assert not {"emotions", "sarcasm"} & results["sun"].keys()


def test_a_users_own_post_model_leaves_the_video_models_verdict_alone(results, new_model):
    post = json.dumps({"video": {"path": str(REVIEW)}})
    flags = ("--post-model", str(new_model("text")), "--image-text", "false")
    (result,) = records(moodstream("score", "-", *flags, input=post))
    assert result["model"] == results["review"]["model"]
    assert result["intensity"] == pytest.approx(results["review"]["intensity"], abs=0.001)
