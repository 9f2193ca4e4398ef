"""Each page, and each way to change something, in Chromium."""

import gzip
import re
import shutil
from itertools import islice
from urllib.parse import urlencode, urljoin

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.deployment import wait_for
from tests.pictures import SUNSHINE
from tests.report.test_report import MARKUP, result

pytestmark = pytest.mark.slow
expect.set_options(timeout=180_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = [
            "--no-sandbox",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser):
    """It fails a test in which a script errs, or anything is asked of another host."""
    page, problems = browser.new_page(), []
    page.set_default_timeout(180_000)
    page.on("pageerror", problems.append)
    page.on(
        "console",
        lambda message: "Content Security" in message.text and problems.append(message.text),
    )
    page.on(
        "request", lambda request: "//127.0.0.1:" in request.url or problems.append(request.url)
    )
    yield page
    page.close()
    assert problems == []


def settled(page):
    expect(page.locator("[data-part]")).to_have_count(0)
    return page


def assert_figures_lead_to_their_posts(page, most=1000):
    links = (
        settled(page)
        .locator("a[data-posts]")
        .evaluate_all("links => links.map(a => [a.getAttribute('href'), +a.dataset.posts])")
    )
    assert links
    for href, posts in links[:: len(links) // most + 1] + [
        link for link in links if "theme=" in link[0]
    ]:
        counted = page.request.get(urljoin(page.url, href.replace("/posts", "/posts/count")))
        assert f'data-total="{posts}"' in counted.text(), href


def test_markup_and_links_in_posts_stay_inert_on_every_page_wide_and_narrow(page, hostile):
    rival = urlencode({"term": f"rival {MARKUP}"})
    page.goto(f"{hostile}/alerts")
    alert = page.locator(".alert h3 a").first.get_attribute("href")
    paths = [
        "/",
        "/term?term=acme",
        f"/term?{rival}",
        "/posts",
        alert,
        "/alerts",
        f"/irrelevant?{rival}",
    ]
    typed = urlencode(dict.fromkeys(("q", "definition", "category", "phrases", "since"), MARKUP))
    for path in (*paths, f"/terms?{typed}", f"/posts?{typed}", "/try", "/nowhere"):
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(hostile + path)
        assert settled(page).locator("body script, img, [href^='javascript' i]").count() == 0
        assert page.title().endswith("moodstream")
        assert path not in paths or "<script>document.title='run'</script>" in page.inner_text(
            "main"
        )
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_a_bar_leads_to_its_posts_which_can_be_searched_sorted_and_exported(page, hostile):
    for path in (
        "/?since=2026-03-04T12:00&until=2026-03-08",
        "/term?term=acme&since=2026-03-03T05:00",
    ):
        page.goto(hostile + path)
        assert_figures_lead_to_their_posts(page)
    page.locator("a[data-posts='30'] rect.negative").click()
    expect(page.locator("#total")).to_have_text("30 posts")
    page.get_by_label("Words").fill("x101 OR x130 OR x131")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Most reach").click()
    expect(page.locator(".post .text")).to_contain_text(["x131", "x130"])
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON Lines").click()
    assert len(download.value.path().read_bytes().splitlines()) == 2
    page.goto(f"{hostile}/alerts")
    settled(page).locator(".alert h3 a").click()
    assert_figures_lead_to_their_posts(page)


def test_a_verdict_is_corrected_and_undone_by_keyboard_and_counts_follow(page, hostile):
    def complaints():
        return page.request.get(f"{hostile}/v1/report?term=acme").json()["terms"][0]["labels"][
            "negative"
        ]

    page.goto(f"{hostile}/posts?term=acme&label=negative")
    post = page.locator(".post").first
    for choice in ("positive", "irrelevant"):
        post.get_by_role("button", name=choice).press("Enter")
        expect(post.get_by_role("button", name="Undo")).to_be_focused()
        assert complaints() == 29
        page.keyboard.press("Enter")
        expect(post.get_by_role("button", name="Undo")).to_have_count(0)
    assert complaints() == 30


def test_from_no_data_to_samples_terms_categories_and_live_posts(page, serving, tmp_path):
    with serving("--store", tmp_path / "posts.db", MOODSTREAM_TOKEN="s3cret") as url:
        page.goto(url)
        page.get_by_label("token").fill("s3cret")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Load the samples").click()
        expect(page.locator(".alert")).to_contain_text("Skylark")
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.request.post(
            f"{url}/v1/posts", data={"text": "Norvia served tea &amp; a wonderful mango sorbet"}
        )
        expect(page.locator(".post").first).to_contain_text("tea & a wonderful mango sorbet")

        page.get_by_role("link", name="Terms").click()
        page.get_by_label("A name").fill("sorbet")
        page.locator("#terms").get_by_role("button", name="Preview").click()
        expect(page.locator(".preview")).to_contain_text("it matches 1.")
        page.locator("#terms").get_by_role("button", name="Save").click()
        page.get_by_label("Name", exact=True).fill("Baggage")
        page.get_by_label("A few phrases").fill("lost luggage\nmy suitcase is missing")
        page.locator("#categories").get_by_role("button", name="Preview").click()
        expect(page.locator(".preview")).to_contain_text("lost my luggage")
        page.locator("#categories").get_by_role("button", name="Save").click()
        for asked in ("term=sorbet", "category=baggage"):
            wait_for(
                lambda asked=asked: page.request.get(f"{url}/v1/mentions?{asked}").json()["rows"]
            )
        for name in ("Remove Baggage", "Stop watching sorbet", "Remove the samples"):
            page.get_by_role("button", name=name).click()
        assert {
            row["text"][:6] for row in page.request.get(f"{url}/v1/mentions").json()["rows"]
        } == {"Norvia"}

        page.get_by_role("link", name="Try").click()
        page.get_by_label("Text").fill("Acme is awful")
        page.get_by_label("Names").fill("Acme")
        page.get_by_label("A picture").set_input_files(
            {"name": "a.png", "mimeType": "image/png", "buffer": SUNSHINE}
        )
        page.get_by_role("button", name="Score").click()
        expect(page.locator("#result")).to_contain_text(
            re.compile("negative.*text and image.*Acme", re.DOTALL)
        )


def test_irrelevant_posts_suggest_an_exclusion_and_others_like_them(page, serving, write_posts):
    football = [
        "Manchester United won the match",
        "What a goal for Manchester United",
        "United signed a new striker for the league",
    ]
    flights = [
        "United lost my bag",
        "My United flight is late",
        "Boarding with United",
        "United cancelled my ticket",
    ]
    posts = [result(at, text, 0, united=0) for at, text in enumerate(football + flights)]
    with serving(write_posts(posts), "--terms=united") as url:
        page.goto(f"{url}/posts?q=manchester")
        for at in range(2):
            page.locator(".post").nth(at).get_by_role("button", name="irrelevant").click()
            expect(page.get_by_role("button", name="Undo")).to_have_count(at + 1)
        page.goto(f"{url}/irrelevant?term=united")
        expect(page.locator("#alike .post").first).to_contain_text("striker")
        page.locator("#exclusions").get_by_role("link").first.click()
        expect(page.get_by_label("A name")).to_have_value("united|-manchester united")
        expect(page.locator(".preview")).to_contain_text("2 would be taken away")


def test_on_a_real_feed_every_figure_and_theme_agrees_with_its_posts(
    page, serving, public_data, tmp_path
):
    with gzip.open(public_data / "feeds" / "megabus.jsonl.gz") as feed:
        (file := tmp_path / "feed.jsonl").write_bytes(b"".join(islice(feed, 500)))
    with serving(file) as url:
        page.goto(url)
        page.locator("tbody th a").click()
        assert_figures_lead_to_their_posts(page, most=30)
        assert page.locator("a[href*='theme=']").count() >= 10
