import json
import logging
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings
from redis import Redis

from benchmarks.postgresql import local_postgresql
from moodstream.store.database import Store
from moodstream.stream.local.launcher import local_services
from tests.deployment import Deployment
from tests.pictures import SUNSHINE

# Here, because Triton reads it on import, and torch may import Triton during any test.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

pytest_plugins = ["tests.toy_models"]

DATA = Path(__file__).parents[2] / "shared" / "data"

# Loaded into the model process, to stand for a decoder with a bug.
FAULTS = """
import os, time
from moodstream.models.images import decoding as images
decode = images.decode_image
def faulty(data, *arguments):
    if data == b"hang":
        time.sleep(1000)
    while data == b"spin":
        pass
    if data.endswith(b"starved"):
        for _ in range(40):
            sum(range(1_000_000))
            time.sleep(0.2)
    if data == b"crash":
        os._exit(139)
    if data == b"raise":
        raise MemoryError
    return decode(data, *arguments)
images.decode_image = faulty
"""


def pytest_collection_modifyitems(items):
    for item in items:
        in_the_interpreter = item.path.name in ("test_lmf.py", "test_supcon_triton.py")
        if in_the_interpreter or {"services", "public_data", "postgresql"} & {*item.fixturenames}:
            item.add_marker("slow")


@pytest.fixture(scope="module")
def faulty_decoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    (folder / "sitecustomize.py").write_text(FAULTS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session", autouse=True)
def own_data_folder(tmp_path_factory):
    """Default stores go there, and not among the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def public_data():
    if not DATA.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return DATA


@pytest.fixture(scope="session")
def services(tmp_path_factory):
    with local_services(tmp_path_factory.mktemp("services")) as running:
        yield running


@pytest.fixture(scope="session")
def postgresql():
    with local_postgresql() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def store_location(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "posts.sqlite")
    return request.getfixturevalue("postgresql").new_database()


@pytest.fixture
def store(store_location):
    with Store(store_location) as opened:
        yield opened


@pytest.fixture(autouse=True)
def empty_cache(request):
    """Tests share one Redis, and none may find what another has left."""
    if "services" in request.fixturenames:
        with Redis.from_url(request.getfixturevalue("services").redis_url) as client:
            client.flushdb()


@pytest.fixture(autouse=True)
def own_logging():
    """A command that runs in this process logs to a stream that closes with it."""
    root, own = logging.getLogger(), logging.getLogger("moodstream")
    handlers, level = root.handlers[:], own.level
    yield
    root.handlers = handlers
    own.setLevel(level)


@pytest.fixture
def write_posts(tmp_path):
    def write(posts, name="posts.jsonl"):
        lines = (post if isinstance(post, str) else json.dumps(post) for post in posts)
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return tmp_path / name

    return write


class MediaHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        kind, _, argument = self.path[1:].partition("/")
        try:
            getattr(self, f"serve_{kind}")(argument)
        except ConnectionError:
            self.close_connection = True

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def serve_picture(self, _):
        self.answer(200, self.server.picture)

    def serve_status(self, code):
        self.answer(int(code))

    def serve_hops(self, left):
        self.answer(302, Location=f"/hops/{int(left) - 1}" if int(left) > 1 else "/picture")

    def serve_to(self, location):
        self.answer(302, Location=location)

    def serve_flaky(self, _):
        first = self.server.requests.count(self.path) == 1
        self.answer(
            200,
            self.server.picture[: 100 if first else None],
            Content_Length=str(len(self.server.picture)),
        )

    def serve_held(self, _):
        self.server.release.wait(120)
        self.serve_picture(_)

    def serve_endless(self, pause):
        self.answer(200)
        for _ in range(2000):
            self.wfile.write(b"x" * (1 if float(pause) else 65536))
            time.sleep(float(pause))

    def log_message(self, *_):
        pass


class MediaServer(ThreadingHTTPServer):
    request_queue_size = 512  # with the usual 5, connections of a burst wait for seconds


@pytest.fixture
def start_media_server():
    servers = []

    def start(host="127.0.0.1"):
        server = MediaServer((host, 0), MediaHandler)
        server.url = f"http://{host}:{server.server_port}"
        server.requests, server.release, server.picture = [], threading.Event(), SUNSHINE
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.release.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def media_server(start_media_server):
    return start_media_server()


@pytest.fixture
def deployment(services, tmp_path):
    with Deployment(services, tmp_path) as fresh:
        yield fresh


@pytest.fixture(scope="module")
def running(services, tmp_path_factory):
    """One worker for a whole module, whose tests use ids of their own."""
    with Deployment(services, tmp_path_factory.mktemp("running")) as shared:
        shared.start_worker(allowed_networks="127.0.0.1/32", download_seconds=120)
        yield shared


@pytest.fixture
def webhook():
    """Refuses as many messages as `refusals` says, and any with `unwanted`. Keeps the others."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if refused := server.refusals > 0 or server.unwanted in message["title"]:
                server.refusals -= 1
            else:
                server.messages.append(message)
            time.sleep(server.delay)
            self.send_response(503 if refused else 200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.refusals, server.unwanted, server.delay = [], 0, "\0", 0
        server.url = f"json://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
