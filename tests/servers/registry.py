"""A real Schema Registry on loopback, which is Apicurio from Maven Central, and messages framed for it."""

import json
import tempfile
import uuid
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from threading import Thread

import fastavro
import urllib3

from tests.servers.broker import JARS, free_port, run
from tests.servers.processes import running

VERSION = "2.3.1.Final"
FOLDER = JARS.with_name(f"apicurio-{VERSION}")
JSON_SCHEMA = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def framed(number, content):
    return b"\0" + number.to_bytes(4) + content


def avro(schema, value):
    fastavro.schemaless_writer(content := BytesIO(), schema, value)
    return content.getvalue()


def needed_programs():
    return ["java"] if FOLDER.is_dir() else ["java", "mvn"]


def fetch():
    """Fill the cache once. It appears whole or not at all."""
    if FOLDER.is_dir():
        return
    FOLDER.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER.parent) as name:
        project, artifact = Path(name), f"io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"
        run(["mvn", "-B", "-q", "dependency:copy", f"-Dartifact={artifact}", "-DoutputDirectory=."], project)
        (project / "app").mkdir()
        run(["tar", "-xzf", next(project.glob("*.tar.gz")), "-C", "app"], project)
        try:
            (project / "app").rename(FOLDER)
        except OSError:
            if not FOLDER.is_dir():  # Otherwise another process got there first.
                raise


@contextmanager
def apicurio(folder):
    """Gives the URL of its Confluent API. It keeps schemas in memory, and its log in the folder."""
    fetch()
    port = free_port()
    url = f"http://127.0.0.1:{port}/apis/ccompat/v6"
    java = ["java", "-Xmx300m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    options = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
    log = folder / "apicurio.log"
    command = [*java, *options, "-jar", FOLDER / f"apicurio-registry-app-{VERSION}-runner.jar"]
    with running(command, log, lambda: "Listening on" in log.read_text()):
        assert urllib3.request("GET", f"{url}/subjects", timeout=60).status == 200  # the first answer is slow
        yield url


class Gateway:
    """What stands before a registry: a login, TLS and outages. It passes requests on, and lists them.

    While `fault` is a status, that is the answer to everything, in a page that quotes the request's headers.
    `answers` holds, by path and query, what only other registries say: Apicurio 2 has no contexts or GUIDs.
    """

    def __init__(self, upstream, tls=None):
        self.upstream, self.answers, self.requests, self.fault, self.login = upstream, {}, [], None, None
        gateway = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if gateway.fault == "hang up":
                    return
                status, body = gateway._answer(self.path, self.headers)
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
        body = {"schema": schema if details.get("schemaType") == "PROTOBUF" else json.dumps(schema), **details}
        url = f"{self.upstream}/subjects/{subject or uuid.uuid4()}/versions"
        response = urllib3.request("POST", url, json=body, timeout=60)
        assert response.status == 200, response.data
        return response.json()["id"]

    def avro(self, schema, number=None):
        """A function that frames a value in this schema, which is registered unless it has a number."""
        number, parsed = number or self.register(schema), fastavro.parse_schema(schema)
        return lambda value: framed(number, avro(parsed, value))

    def answer(self, path, schema, **details):
        self.answers[path] = 200, json.dumps({"schema": json.dumps(schema), **details})

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path, headers):
        self.requests.append(path)
        if self.fault:
            return self.fault, f"<pre>{headers}</pre>"
        if self.login and headers["Authorization"] != f"Basic {b64encode(self.login.encode()).decode()}":
            return 401, '{"error_code": 401}'
        if answer := self.answers.get(path) or self.answers.get(path.partition("?")[0]):
            return answer
        response = urllib3.request("GET", self.upstream + path, timeout=60)
        return response.status, response.data.decode()
