"""Throughput against a server that takes 100 ms a request, as a share of the most that concurrency allows.

Run it with `python -m benchmarks.served`.
"""

import asyncio
import contextlib
import io
import json
import multiprocessing
import socket
import tempfile
from pathlib import Path
from time import perf_counter

from harness.cli.main import main as harness

LATENCY, CONCURRENCY, REQUESTS = 0.1, 64, 6400
_BODY = json.dumps({"choices": [{"message": {"content": "1"}, "finish_reason": "stop"}]}).encode()
_REPLY = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (
    len(_BODY),
    _BODY,
)


def serve(listener: socket.socket, span: "multiprocessing.sharedctypes.SynchronizedArray[float]") -> None:
    """Answers everything alike, and notes when the first request came and the last reply left."""

    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
                span[0] = span[0] or perf_counter()
                await asyncio.sleep(LATENCY)
                writer.write(_REPLY)
                span[1] = perf_counter()

    async def listen() -> None:
        await (await asyncio.start_server(talk, sock=listener, backlog=256)).serve_forever()

    asyncio.run(listen())


def main() -> None:
    span = multiprocessing.Array("d", 2)
    with (
        socket.create_server(("127.0.0.1", 0), backlog=256) as listener,
        tempfile.TemporaryDirectory() as folder,
    ):
        server = multiprocessing.Process(target=serve, args=(listener, span), daemon=True)
        server.start()
        questions = Path(folder, "sums.csv")
        questions.write_text("question,answer\n" + "".join(f"{n} + 1?,{n + 1}\n" for n in range(REQUESTS)))
        model = [
            "model=served",
            f"model.url=http://127.0.0.1:{listener.getsockname()[1]}/v1",
            "model.id=mock",
        ]
        places = [f"scenario={questions}", f"db={folder}/results.db", "site=null"]
        started = perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            status = harness(["run", *model, f"model.concurrency={CONCURRENCY}", *places])
        whole = perf_counter() - started
        server.kill()
    if status:
        raise SystemExit("The run failed.")
    ideal = CONCURRENCY / LATENCY
    for what, seconds in (("first request to last reply", span[1] - span[0]), ("whole command", whole)):
        print(
            f"{what}: {REQUESTS / seconds:.0f} requests/s, {REQUESTS / seconds / ideal:.0%} of the ideal {ideal:.0f}"
        )


if __name__ == "__main__":
    main()
