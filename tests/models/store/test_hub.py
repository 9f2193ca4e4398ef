"""Against a stand-in for the hub on loopback, which notes every request."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HUB_CACHE
from platformdirs import user_cache_path

from tests.commands import moodstream, records
from tests.pictures import SAMPLES

pytestmark = pytest.mark.slow

COMMIT = "c" * 40
LOAD = f"""
from moodstream.models.backbones.pretrained import TextBackbone, TextSpec
backbone = TextBackbone(TextSpec(name="toy/text", revision="{COMMIT}"))
print(sum(p.sum().item() for p in backbone.parameters()), backbone.reader.windows(["good"]))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        file = self.server.folder / self.path.rpartition("/")[2]
        content = file.read_bytes() if file.is_file() else b""
        as_git = hashlib.sha1(b"blob %d\0%s" % (len(content), content))
        hashed = hashlib.sha256(content) if file.suffix == ".safetensors" else as_git
        self.send_response(200 if content else 404)
        self.send_header("ETag", f'"{hashed.hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", len(content))
        if not content:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(backbones):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.requests = Path(backbones["text"]["name"]), []
        server.env = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_damaged_files_in_the_cache_are_fetched_again(hub, tmp_path):
    def load():
        env = hub.env | {"HF_HUB_CACHE": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", LOAD], env=env)

    first = load()
    whole = {blob: blob.read_bytes() for blob in tmp_path.glob("*/blobs/*")}
    assert len(whole) == 3
    for blob, content in whole.items():
        blob.write_bytes(content[:-200] + bytes(200))  # the weights would still load
    assert load() == first
    assert {blob: blob.read_bytes() for blob in whole} == whole


def test_with_its_models_cached_it_contacts_no_one_and_keeps_no_device_id(hub, tmp_path):
    expected = records(moodstream("score", SAMPLES / "posts.jsonl"))
    # A new home with the same caches. The switches that this process has set are left out.
    (cache := tmp_path / ".cache").mkdir()
    (cache / "moodstream").symlink_to(user_cache_path("moodstream"))
    env = {name: value for name, value in hub.env.items() if "DISABLE_TELEMETRY" not in name}
    env |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(cache), "HF_HUB_CACHE": HF_HUB_CACHE}
    assert records(moodstream("score", SAMPLES / "posts.jsonl", env=env)) == expected
    assert (len(expected), hub.requests) == (11, [])
    assert sorted(tmp_path.glob("**/Microsoft")) == []
