"""Both ends of HTTP/1.1, with nothing between a test and the bytes: no retry and no redirect."""

import asyncio
import base64
import contextlib
import hashlib
import hmac
import json
import time
from dataclasses import dataclass

HOST = "127.0.0.1"
SECRET = "0123456789abcdef0123456789abcdef"
BROKEN = (OSError, EOFError)


@dataclass
class Message:
    line: list
    headers: dict
    body: bytes = b""

    @property
    def status(self):
        return int(self.line[1])

    @property
    def path(self):
        return self.line[1].partition("?")[0]

    def problem(self):
        """What a refusal says, or None if it is no problem document."""
        if not self.headers.get("content-type", "").startswith("application/problem+json"):
            return None
        document = json.loads(self.body)
        return document.get("detail") or document["title"]


async def read_head(reader):
    line, *fields = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
    pairs = (field.partition(":") for field in fields)
    return Message(line.split(" ", 2), {name.lower(): value.strip() for name, _, value in pairs})


async def read_message(reader):
    message = await read_head(reader)
    if "transfer-encoding" not in message.headers:
        message.body = await reader.readexactly(int(message.headers.get("content-length", 0)))
        return message
    while size := int(await reader.readuntil(b"\r\n"), 16):
        message.body += (await reader.readexactly(size + 2))[:-2]
    await reader.readexactly(2)
    return message


def head(line, headers):
    return "".join([line, "\r\n", *(f"{name}: {value}\r\n" for name, value in headers.items()), "\r\n"]).encode()


def request(method, target, headers=None, body=b""):
    length = {} if method == "GET" else {"Content-Length": len(body)}
    return head(f"{method} {target} HTTP/1.1", {"Host": "shop", **length, **(headers or {})}) + body


def response(status=200, body=b"{}"):
    return head(f"HTTP/1.1 {status} X", {"Content-Type": "application/json", "Content-Length": len(body)}) + body


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def signed(path, nonce, body=b"{}"):
    """The RFC 9421 headers for a POST by the app `partner`."""
    digest = f"sha-256=:{base64.b64encode(hashlib.sha256(body).digest()).decode()}:"
    terms = f'("@method" "@authority" "@path" "content-digest");created={int(time.time())};keyid="partner";nonce="{nonce}"'
    base = f'"@method": POST\n"@authority": shop\n"@path": {path}\n"content-digest": {digest}\n"@signature-params": {terms}'
    signature = base64.b64encode(hmac.digest(SECRET.encode(), base.encode(), "sha256")).decode()
    return {"Content-Digest": digest, "Signature-Input": f"s={terms}", "Signature": f"s=:{signature}:"}


@contextlib.asynccontextmanager
async def connection(port):
    reader, writer = await asyncio.open_connection(HOST, port)
    try:
        yield reader, writer
    finally:
        writer.transport.abort()


class Client:
    """Keeps connections to one port. A request is written once, whatever becomes of it."""

    def __init__(self, port):
        self.port = port
        self._idle = []

    async def send(self, data):
        while self._idle and time.monotonic() - self._idle[0][0] > 1:
            self._idle.pop(0)[2].close()
        reader, writer = self._idle.pop()[1:] if self._idle else await asyncio.open_connection(HOST, self.port)
        reply = None
        try:
            writer.write(data)
            reply = await read_message(reader)
            return reply
        finally:
            if reply is None or reply.headers.get("connection") == "close":
                writer.transport.abort()
            else:
                self._idle.append((time.monotonic(), reader, writer))

    def close(self):
        while self._idle:
            self._idle.pop()[2].close()


async def ask(port, data):
    """One request on a connection of its own."""
    async with connection(port) as (reader, writer):
        writer.write(data)
        return await read_message(reader)


class Listener:
    """Runs `self.serve(reader, writer)` for each connection to `self.port`."""

    async def __aenter__(self):
        self._writers = set()
        self._server = await asyncio.start_server(self._accepted, HOST, 0, backlog=1024)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.hang_up()

    def hang_up(self):
        for writer in self._writers:
            writer.transport.abort()

    async def _accepted(self, reader, writer):
        self._writers.add(writer)
        try:
            await self.serve(reader, writer)
        except (*BROKEN, asyncio.CancelledError):
            pass
        finally:
            self._writers.remove(writer)
            writer.close()


class Upstream(Listener):
    """Has the coroutine `answer(request, writer)` reply to each request."""

    def __init__(self, answer):
        self._answer = answer

    async def serve(self, reader, writer):
        while True:
            await self._answer(await read_message(reader), writer)
