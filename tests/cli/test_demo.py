import re
import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest

from tests.servers.daemon import COMMAND, get

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("through_kafka", [False, True])
def test_recall_falls_an_alert_fires_and_a_new_threshold_brings_it_back(through_kafka, request):
    source = (
        ["--brokers", request.getfixturevalue("broker").address, "--speed", "1.5"]
        if through_kafka
        else ["--speed", "100"]
    )
    output = subprocess.check_output([*COMMAND, "demo", "--listen", "127.0.0.1:0", "--days", "24", *source], text=True)
    days = re.findall(r"^\d{4}-\S+ +(\S+) +(\S+) +(\S+) ", output, re.MULTILINE)
    thresholds, precisions, recalls = ([float(value) for value in column] for column in zip(*days, strict=True))
    assert min(recalls) < 0.75
    assert recalls[-1] > 0.9
    assert precisions[-1] > 0.65
    assert thresholds[-1] < thresholds[0]
    assert re.search("ALERT recall_drop.*new threshold recommended.*resolved recall_drop", output, re.DOTALL)


def test_the_page_is_served_even_if_the_default_port_is_taken():
    with ExitStack() as cleanup:
        with suppress(OSError):  # then it is taken already
            cleanup.enter_context(socket.create_server(("127.0.0.1", 9464)))
        demo = cleanup.enter_context(subprocess.Popen([*COMMAND, "demo"], stdout=subprocess.PIPE, text=True))
        cleanup.callback(demo.kill)
        address = demo.stdout.readline().split()[-1]
        assert not address.endswith(":9464")
        assert "<title>threshold-monitor</title>" in get(address)[1]
