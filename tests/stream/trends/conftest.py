import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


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
