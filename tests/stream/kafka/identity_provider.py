"""An OAuth token endpoint over TLS, which signs the tokens that a real broker checks."""

import base64
import json
import ssl
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

AUDIENCE = "kafka"
CLIENT = {"sasl_username": "urn:scorer", "sasl_password": "hunter2+secret/%é"}
BRIEF_SECONDS = 4


def unpadded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self, identity):
        super().__init__(("127.0.0.1", 0), TokenHandler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(identity)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url, self.issued, self.down = f"https://127.0.0.1:{self.server_port}/token", [], False
        self._key = rsa.generate_private_key(65537, 2048)
        modulus = unpadded(self._key.public_key().public_numbers().n.to_bytes(256))
        self.public_keys = {"keys": [{"kty": "RSA", "kid": "1", "e": "AQAB", "n": modulus}]}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def issue(self, form):
        """The scope `brief` gets a token that soon expires."""
        seconds, now = BRIEF_SECONDS if form.get("scope") == "brief" else 3600, int(time.time())
        claims = {"sub": "scorer", "iss": self.url, "aud": form.get("audience", AUDIENCE)}
        claims |= {"iat": now, "exp": now + seconds + 1, "jti": uuid.uuid4().hex}
        parts = ({"alg": "RS256", "kid": "1"}, claims)
        signed = ".".join(unpadded(json.dumps(part).encode()) for part in parts)
        signature = self._key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        self.issued.append(token := f"{signed}.{unpadded(signature)}")
        return {"access_token": token, "token_type": "Bearer", "expires_in": seconds}


class TokenHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        if self.server.down:
            self.answer(503, {})
        elif self.path != "/token":
            self.answer(307 if self.path.endswith("moved") else 200, "Please sign in")
        elif [*map(unquote_plus, login.split(":"))] != [*CLIENT.values()]:
            self.answer(401, {"error": "invalid_client", "error_description": login})
        elif form["grant_type"] != "client_credentials":
            self.answer(400, {"error": "unsupported_grant_type"})
        else:
            self.answer(200, self.server.issue(form))

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Location", "/token")
        self.send_header("Content-Length", str(len(encoded := json.dumps(body).encode())))
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, *_):
        pass
