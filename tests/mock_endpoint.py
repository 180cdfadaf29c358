"""A loopback server that answers JSON posts with a test's function."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Post:
    path: str
    headers: object
    body: dict
    port: int


HANG_UP = Reply(None)


def refusal(status, message="no", headers=None):
    return Reply({"error": {"message": message}}, status, headers or {})


@contextmanager
def endpoint(answer, *, keep_alive=False):
    """`answer(body)` gives JSON or a `Reply`. The server has `url`, `posts` and `answer`."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1" if keep_alive else "HTTP/1.0"

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.posts.append(Post(self.path, self.headers, body, self.client_address[1]))
            reply = server.answer(body)
            if reply is HANG_UP:
                return
            reply = reply if isinstance(reply, Reply) else Reply(reply)
            data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            with suppress(ConnectionError):
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(data), **reply.headers}.items():
                    self.send_header(name, str(value))
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.posts = []
        server.answer = answer
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def in_turn(*replies, then):
    """An answer that gives these replies first."""
    waiting = list(replies)
    return lambda body: waiting.pop(0) if waiting else then(body)
