"""OpenID Connect providers on loopback: a real one, and one whose tokens a test spoils."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import httpx
from joserfc import jwt
from joserfc.jwk import RSAKey

from tests.support.servers import Process, free_port, program


class RealProvider(Process):
    def __init__(self, folder, *users):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [program("oidc-provider-mock"), "--port", port, "--require-nonce", "true"]
        super().__init__(command + [f"--user-claims={json.dumps(user)}" for user in users], folder / "provider.log")

    def ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/jwks", trust_env=False).is_success


class _Scripted(BaseHTTPRequestHandler):
    def do_GET(self):
        url = self.server.url
        endpoints = {"authorization_endpoint": f"{url}/authorize", "token_endpoint": url, "jwks_uri": f"{url}/jwks"}
        self._answer({"keys": [self.server.key.as_dict()]} if self.path == "/jwks" else {"issuer": url} | endpoints)

    def do_POST(self):
        self.server.form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        self._answer({"access_token": "unused", "token_type": "Bearer"} | self.server.tokens)

    def _answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


class ScriptedProvider(ThreadingHTTPServer):
    """It answers any code with `tokens`, and keeps the `form` that it was sent."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Scripted)
        self.url, self.key = f"http://127.0.0.1:{self.server_port}", new_signing_key()

    def id_token(self, key=None, **claims):
        usual = {"iss": self.url, "aud": "coexpo", "iat": int(time.time()), "exp": int(time.time()) + 3600}
        return jwt.encode({"alg": "RS256", "kid": "1"}, usual | claims, key or self.key)

    @contextmanager
    def running(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        with self:
            yield self
            self.shutdown()


def new_signing_key():
    return RSAKey.generate_key(2048, {"kid": "1"})
