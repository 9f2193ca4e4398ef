import csv
import json
import random
import re
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser

import pytest
from typer.testing import CliRunner

from moodstream.cli.app import app_with
from moodstream.importing.scored_files import of_row

START = datetime(2026, 3, 1, tzinfo=UTC)
CAUSES = ("on hold", "lost luggage", "no refund")
MARKUP = "</blockquote></title><script>document.title='run'</script><img src=x> {{ 7 * 7 }} \"><b>"


def result(post_id, text, score, created_at=None, **towards):
    def label(score):
        return "negative" if score < 0 else "positive" if score else "neutral"

    return {
        "id": str(post_id),
        "text": text,
        "label": label(score),
        "score": score,
        "probabilities": {},
        "created_at": created_at,
        "emotions": {"anger": float(score < 0)},
        "terms": list(towards),
        "targets": [{"term": t, "label": label(s), "score": s} for t, s in towards.items()],
    }


def on_day(day, rng):
    return (START + timedelta(days=day + rng.random())).isoformat()


def invoke(*arguments):
    # A model that cannot load: whatever is scored again fails the test.
    return CliRunner().invoke(
        app_with(), ["report", "--post-model=/no/model", *map(str, arguments)]
    )


@pytest.fixture
def report(write_posts, tmp_path):
    def run(posts, *flags):
        file = write_posts(posts) if isinstance(posts, list) else posts
        done = invoke(file, *flags, "--output", tmp_path / "report.json")
        assert done.exit_code == 0, done.output
        return json.loads((tmp_path / "report.json").read_bytes())

    return run


def week():
    rng, posts = random.Random(0), []
    for day in range(7):
        texts = [("Acme has free wifi, Rival not", 0.5, {"acme": 0.8, "rival": -0.4})] * 15
        texts += [("Acme flies there", 0, {"acme": 0})] * 5
        texts += [("Acme lost luggage", -0.9, {"acme": -0.9})] * 30 * (day == 5)
        for text, score, towards in texts:
            posts.append(
                result(len(posts), f"{text}. x{len(posts)}", score, on_day(day, rng), **towards)
            )
    return posts


def test_a_scored_file_gives_each_terms_figures_alerts_and_themes(report):
    data = report(week(), "--terms=acme,rival,nobody")
    acme, rival, nobody = data["terms"]
    assert (data["period"], acme["posts"], rival["posts"], nobody["posts"]) == ("day", 170, 105, 0)
    assert (rival["mean_score"], rival["share_of_voice"]) == (-0.4, round(105 / 275, 4))
    assert acme["periods"][0] == {
        "start": "2026-03-01T00:00:00Z",
        "posts": 20,
        "mean_score": 0.6,
        "labels": {"negative": 0, "neutral": 5, "positive": 15},
    }
    assert acme["emotions"]["anger"] == round(30 / 170, 4)
    (alert,) = acme["alerts"]
    assert (alert["start"][:10], alert["phrases"][0]) == ("2026-03-06", "lost luggage")
    themes = [(t["phrase"], t["posts"]) for found in acme["themes"].values() for t in found]
    assert themes == [("lost luggage", 30), ("free wifi", 105)]
    assert rival["alerts"] == []


def test_a_gap_in_the_file_does_not_make_what_follows_a_surge(report):
    days = [day for day in (1, 2, 3, 28) for _ in range(40)]
    posts = [result(at, "a", -1, f"2026-03-{day:02}") for at, day in enumerate(days)]
    assert report(posts)["terms"][0]["alerts"] == []


def test_without_terms_it_takes_those_of_the_file_or_else_all_posts(report):
    assert [term["term"] for term in report(week())["terms"]] == ["acme", "rival"]
    (everyone,) = report([result(1, "a", 1), result(2, "b", 0), result(2, "b", 0), "{"])["terms"]
    assert (everyone["term"], everyone["posts"], everyone["mean_score"]) == ("All posts", 2, 0.5)


def test_results_without_their_text_take_it_from_the_posts(report, write_posts):
    bare = [{k: v for k, v in post.items() if k != "text"} for post in week()]
    data = report(bare, "--terms=ACME")
    assert (data["terms"][0]["posts"], "--texts" in data["notes"][0]) == (170, True)
    texts = write_posts(
        [{"id": post["id"], "text": post["text"]} for post in week()], "texts.jsonl"
    )
    assert report(bare, "--texts", texts) == report(week())


def test_without_text_a_term_that_no_result_has_is_said_to_be_unknown(report):
    bare = [{k: v for k, v in post.items() if k != "text"} for post in week()]
    (unknown,) = (n for n in report(bare, "--terms=acme,wifi")["notes"] if "unknown" in n)
    assert ("'wifi'" in unknown, "acme" in unknown) == (True, False)
    assert report(week(), "--terms=acme,nobody")["notes"] == []


def test_a_bare_name_means_what_it_did_in_scoring_and_a_new_term_goes_by_tone(report):
    posts = [result(1, "@help no", 1, united=-1), result(2, "Manchester United, or Delta", 1)]
    data = report(posts, "--terms=united,delta")
    assert [(term["posts"], term["mean_score"]) for term in data["terms"]] == [(1, -1), (1, 1)]
    assert "overall tone: 1." in data["notes"][0]


def test_nothing_is_scored_in_vain(report, write_posts):
    assert report([{"text": "Hello", "date": "2026-03-01"}], "--terms=acme")["posts"] == 0
    done = invoke(write_posts([{"text": "Acme", "date": "01/02/2026"}]))
    assert "--date-order" in done.stderr


def test_an_edit_counts_once_and_a_display_name_changes_nothing(report):
    posts = [result("p", "United no", -0.2, united=-0.9), result("p", "United ok", 0.1, united=0.7)]
    for terms in ("united", "United Airlines|united"):
        (term,) = report(posts, f"--terms={terms}")["terms"]
        assert (term["posts"], term["mean_score"]) == (1, 0.7)


def test_a_label_that_is_changed_in_a_scored_table_moves_the_mood(report, tmp_path):
    (file := tmp_path / "scored.csv").write_text(
        "text,label,score,modalities,terms,targets,target_scores,warnings,error\n"
        "Acme,negative,-0.8,text,acme,acme: Positive,-0.9,,\n"
    )
    (term,) = report(file)["terms"]
    assert (term["labels"]["positive"], term["mean_score"]) == (1, 1)


def test_since_compares_with_the_period_before_and_keeps_the_past_for_alerts(report):
    data = report(week(), "--since=2026-03-06", "--until=2026-03-08")
    acme, _ = data["terms"]
    assert acme["previous"] == {"posts": 40, "mean_score": 0.6, "share_of_voice": round(4 / 7, 4)}
    assert [(t["phrase"], t["previous_posts"]) for t in acme["themes"]["negative"]] == [
        ("lost luggage", 0)
    ]
    assert acme["alerts"] == report(week(), "--period=hour")["terms"][0]["alerts"] != []
    assert data["summary"][0] == (
        "acme had 70 posts, 75% more than in the period before (40). Its mood fell from +0.60 to "
        "−0.04. Its share of voice rose from 57% to 70%. A new complaint is “lost luggage”: "
        "30 posts, against 0. It had 1 negative alert."
    )
    assert "no clear change" in data["summary"][1]
    assert "begin only on 1 March 2026" in report(week(), "--since=2026-01-01")["notes"][0]


def test_several_files_count_together_and_rows_carry_their_theme_and_categories(
    write_posts, tmp_path
):
    # Both are numbered from 0, as `score` numbers posts that have no id.
    later = [post | {"created_at": f"2026-04{post['created_at'][7:]}"} for post in week()]
    (tmp_path / "own.yaml").write_text("Baggage: [lost luggage, my suitcase is missing]\nNo: wifi")
    files, rows = (write_posts(week()), write_posts(later, "later.jsonl")), tmp_path / "rows.csv"
    done = invoke(*files, "--terms=acme", "--categories", tmp_path / "own.yaml", "--output", rows)
    assert done.exit_code == 0, done.output
    with rows.open(encoding="utf-8-sig") as file:
        found = Counter((row["theme"], row["categories"]) for row in csv.DictReader(file))
    assert found == {("lost luggage", "Baggage"): 60, ("free wifi", "No"): 210, ("", ""): 70}


def test_the_summary_is_sent_as_a_digest(write_posts, webhook, tmp_path):
    flags = [write_posts(week()), "--notify", webhook.url, "--output", tmp_path / "r.html"]
    assert invoke(*flags).exit_code == 0
    (message,) = webhook.messages
    assert message["title"] == "How people feel about acme and rival"
    assert "The main complaint is “lost luggage”" in message["message"]
    webhook.refusals = 1
    assert invoke(*flags).exit_code == 1


def dated(*dates):
    return [result(at, "a", 1, date) for at, date in enumerate(dates)]


def days(data):
    return [(p["start"][:13], p["posts"]) for p in data["terms"][0]["periods"] if p["posts"]]


def test_the_file_as_a_whole_says_whether_the_day_comes_first(report, write_posts):
    february = [("2026-02-01T00", 1), ("2026-02-13T00", 1)]
    assert days(report(dated("01/02/2026", "13/02/2026"))) == february
    assert days(report(dated("02/01/2026", "02/13/2026"))) == february
    assert days(report(dated("01/02/2026", "2026-02-13"), "--date-order=dmy")) == february
    for others in (["03/02/2026"], ["13/02/2026", "02/13/2026"]):
        done = invoke(write_posts(dated("01/02/2026", *others)))
        assert done.exit_code == 2
        assert re.search("'01/02/2026' on line 1 .* --date-order", done.stderr)


def test_days_are_the_readers_own_also_when_the_clocks_change(report):
    posts = dated("2026-03-28T23:30:00Z", "2026-03-29 23:30", "2026-03-29T22:30:00Z")
    data = report(posts, "--timezone=Europe/Paris", "--period=day")
    assert days(data) == [("2026-03-28T23", 2), ("2026-03-29T22", 1)]


def test_stray_and_unreadable_dates_count_in_the_totals_and_are_named(report):
    data = report(dated(*["2026-03-01", "2026-03-02"] * 100, "1999-01-01", "soon"))
    assert (data["posts"], days(data)) == (202, [("2026-03-01T00", 100), ("2026-03-02T00", 100)])
    assert "line 202: 'soon'" in data["notes"][0]
    assert report(week(), "--since=2026-03-02", "--until=4 March 2026")["posts"] == 40


@pytest.mark.parametrize(
    ("flag", "named"),
    [("--output=a.pdf", ".html"), ("--timezone=Mars", "Europe/Paris"), ("--since=1/2/26", "clear")],
)
def test_wrong_usage_names_the_cause(write_posts, flag, named):
    done = invoke(write_posts(week()), flag)
    assert (done.exit_code, named in done.stderr) == (2, True)


@pytest.mark.xfail(
    reason="A few words put into tweets on other subjects do not change their meaning"
)
def test_planted_causes_lead_the_themes_of_real_tweets(report, public_data):
    rng, posts = random.Random(0), []
    scores = {"negative": -1, "neutral": 0, "positive": 1}
    for name in ("tweets/dev", "complaints/dev"):
        for post in map(json.loads, (public_data / f"{name}.jsonl").read_bytes().splitlines()):
            words, score = post["text"].split(), scores[post["label"]]
            if score < 0 and rng.random() < 0.15:
                words.insert(rng.randrange(len(words)), rng.choice(CAUSES))
            posts.append(result(len(posts), " ".join(["@acme", *words]), score, acme=score))
    themes = report(posts)["terms"][0]["themes"]["negative"]
    assert {theme["phrase"] for theme in themes[:5]} >= set(CAUSES)


@pytest.mark.slow
def test_a_table_gives_the_same_report_before_and_after_score(report, tmp_path):
    texts = ["@acme I hate it, my parcel is late", "I love Acme, great staff", "Hello"] * 3
    with (tmp_path / "posts.csv").open("w", newline="") as file:
        rows = ([f"{13 + at}/03/2026", text, "mine"] for at, text in enumerate(texts))
        csv.writer(file, delimiter=";").writerows([["Date", "Tweet", "label"], *rows])
    posts, scored = tmp_path / "posts.csv", tmp_path / "scored.csv"
    CliRunner().invoke(app_with(), ["score", str(posts), "--terms=acme", f"--output={scored}"])
    (before,) = report(posts, "--terms=acme", "--post-model=shipped")["terms"]
    (after,) = report(scored)["terms"]
    assert before["labels"] == after["labels"] == {"negative": 3, "neutral": 0, "positive": 3}
    assert before["emotions"] == after["emotions"]
    assert [p["labels"] for p in before["periods"]] == [p["labels"] for p in after["periods"]]
    assert after["themes"]["negative"][0]["examples"][0]["text"] == texts[0]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, value in attributes if not value.startswith("#"))

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.mark.slow
def test_in_a_browser_markup_in_a_post_stays_text(write_posts, tmp_path):
    posts = week()
    for post in posts:
        post |= {"id": post["id"] + MARKUP, "text": f"{post['text'].split('.')[0]}. {MARKUP}"}
        post["targets"][0]["term"] = post["terms"][0] = f"acme {MARKUP}"
    page = tmp_path / "report.html"
    assert invoke(write_posts(posts), "--output", page).exit_code == 0
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"]
    browser = [
        "chromium",
        *flags,
        f"--user-data-dir={tmp_path}/profile",
        "--dump-dom",
        page.as_uri(),
    ]
    shown = Page(subprocess.run(browser, capture_output=True, text=True, check=True).stdout)
    assert f"Acme lost luggage. {MARKUP}" in shown.texts
    assert f"How people feel about acme {MARKUP} and rival" in shown.texts
    assert shown.tags.isdisjoint({"script", "img", "link"})
    assert shown.attributes.isdisjoint({"src", "href"})


def test_a_scored_table_survives_a_spreadsheets_locale_and_tidied_headers():
    cells = dict.fromkeys(("modalities", "warnings", "error"), "") | {"label": "negative"}
    judged = of_row(
        cells | {"score": "−0,9", "targets": "a: negative", "Target Scores": "－０．５"}
    )
    assert (judged.score, judged.targets[0].score) == (-0.9, -0.5)
