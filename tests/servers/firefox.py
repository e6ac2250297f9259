"""The system's Firefox, driven by its own Marionette protocol. Playwright needs a build of its own."""

import json
import socket
from contextlib import contextmanager

from tests.servers.alertmanager import listening
from tests.servers.broker import free_port
from tests.servers.processes import running


@contextmanager
def firefox(executable, folder):
    """Gives a function that sends a WebDriver command, and returns its value."""
    port = free_port()
    preferences = {"marionette.port": port, "network.dns.disabled": True}  # it reaches only addresses that it is given
    (folder / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in preferences.items()))
    command = [executable, "--headless", "--marionette", "--no-remote", "--profile", folder]
    with (
        running(command, folder / "firefox.log", ready=lambda: listening(port)),
        socket.create_connection(("127.0.0.1", port), timeout=60) as connection,
        connection.makefile("rb") as replies,
    ):

        def receive():
            length = b"".join(iter(lambda: replies.read(1) or b":", b":"))
            return json.loads(replies.read(int(length)))

        def send(name, **parameters):
            body = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
            connection.sendall(b"%d:%s" % (len(body), body))
            _, _, error, result = receive()
            assert error is None, error
            return result.get("value")

        receive()  # its greeting
        send("NewSession")
        yield send
