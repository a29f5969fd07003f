"""An OpenAI-compatible server on 127.0.0.1, for the faults that a real one cannot be made to show."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    cut_off: bool = False


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return self.body["messages"][-1]["content"] if "messages" in self.body else self.body["prompt"]

    @property
    def number(self):
        """The N of a question that `write_sums` wrote."""
        return int(re.findall(r"(\d+) \+ 1", self.text)[-1])


def completion(content, finish="stop", logprobs=None, **message):
    choice = {"message": {"content": content, **message}, "text": content, "finish_reason": finish}
    usage = {"prompt_tokens": 10, "completion_tokens": 2}
    return Reply({"choices": [choice | {"logprobs": logprobs}], "usage": usage})


def write_sums(path, count):
    path.write_text(
        "id,question,answer\n" + "".join(f"q{n},What is {n} + 1?,{n + 1}\n" for n in range(count))
    )
    return path


def mostly_right(call):
    """Wrong on every fourth question."""
    return completion(str(call.number + (1 if call.number % 4 else 0)))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        call = Call(
            self.path, {name.lower(): value for name, value in self.headers.items()}, json.loads(body)
        )
        with self.server.lock:
            self.server.calls.append(call)
            self.server.open_calls += 1
            self.server.most_at_once = max(self.server.most_at_once, self.server.open_calls)
            reply = self.server.behave(call)
        self.server.closing.wait(reply.delay)
        with self.server.lock:
            self.server.open_calls -= 1
        payload = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(payload),
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload[: len(payload) // 2] if reply.cut_off else payload)
        self.close_connection = reply.cut_off

    def handle(self):
        with suppress(OSError, ValueError):  # the client gave up, or was killed
            super().handle()

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, behave):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.behave, self.calls, self.open_calls, self.most_at_once = behave, [], 0, 0
        self.lock, self.closing = threading.Lock(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.overrides = ["model=served", f"model.url={self.url}", "model.id=mock", "site=null"]


@contextmanager
def serving(behave=mostly_right):
    with MockServer(behave) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
