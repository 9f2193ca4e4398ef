import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.report.test_report import MARKUP, week


@contextmanager
def served(*arguments, command="serve", **env):
    """Gives the address."""
    line = [sys.executable, "-m", "moodstream", command, "--http=127.0.0.1:0", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=os.environ | env) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
    assert process.returncode == 0


def hostile_week():
    """With markup and a `javascript:` link in every field."""
    posts = week()
    for at, post in enumerate(posts):
        post |= {name: f"{name}{at % 2}{MARKUP}" for name in ("author", "source", "image_text")}
        post |= {"id": f"{post['id']}\n{MARKUP}", "text": f"{post['text']} {MARKUP}", "reach": at}
        post |= {
            "url": "javascript:document.title='run'//https://a",
            "lang": "en",
            "author": f"a{at}{MARKUP}",
        }
        if post["terms"][1:]:
            post["targets"][1]["term"] = post["terms"][1] = f"rival {MARKUP}"
    return posts


@pytest.fixture(scope="session")
def serving():
    return served


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    (folder / "posts.jsonl").write_text("\n".join(map(json.dumps, hostile_week())))
    with served(folder / "posts.jsonl", "--store", folder / "posts.db") as url:
        yield url
