"""A small Schema Registry on loopback, and messages framed for it."""

import json
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from threading import Thread

import fastavro


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def framed(number, content):
    return b"\0" + number.to_bytes(4) + content


class MockRegistry:
    """While `fault` is a status, that is the answer to everything, in a page that quotes the request's headers."""

    def __init__(self, tls=None):
        self.answers, self.requests, self.fault, self.login = {}, [], None, None
        self.no_such_schema = 404, '{"error_code": 40403}'
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if registry.fault == "hang up":
                    return
                status, body = registry._answer(self.path.partition("?")[0], self.headers)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self._server.server_port}"
        Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def register(self, schema, subject=None, **details):
        """Return the schema's id."""
        number = len(self.answers) + 1
        self.answers[f"/schemas/ids/{number}"] = answer = {"schema": json.dumps(schema), **details}
        if subject:
            self.answers[f"/subjects/{subject}/versions/1"] = answer
        return number

    def avro(self, schema, number=None):
        """A function that frames a value in this schema, which is registered unless it has a number."""
        number, parsed = number or self.register(schema), fastavro.parse_schema(schema)

        def encode(value):
            fastavro.schemaless_writer(content := BytesIO(), parsed, value)
            return framed(number, content.getvalue())

        return encode

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path, headers):
        self.requests.append(path)
        if self.fault:
            return self.fault, f"<pre>{headers}</pre>"
        if self.login and headers["Authorization"] != f"Basic {b64encode(self.login.encode()).decode()}":
            return 401, '{"error_code": 401}'
        if path in self.answers:
            return 200, json.dumps(self.answers[path])
        if path == "/subjects":
            return 200, "[]"
        return self.no_such_schema if path.startswith("/schemas/ids/") else (404, '{"error_code": 404}')
