"""The Java follower in the docs, compiled as it stands there."""

import re
import subprocess
from contextlib import closing
from pathlib import Path

from monitor.cluster.transactions import Transactor, Write
from monitor.config.kafka import KafkaConfig
from tests.servers.broker import JARS, JAVA
from tests.servers.topics import encoded, eventually
from tests.test_client import update

SERVICE = """
public class Service {
    public static void main(String[] given) throws Exception {
        var follower = new ThresholdFollower(given[0], given[1], given[2], 0.5);
        new Thread(follower).start();
        for (double used = 0.5; ; Thread.sleep(1)) {
            if (follower.threshold != used) System.out.println(used = follower.threshold);
        }
    }
}"""


def test_it_uses_only_the_newest_value_of_its_own_threshold(topics, broker, require, tmp_path):
    (source,) = re.findall(r"```java\n(.*?)```", Path("docs/following.md").read_text(), re.DOTALL)
    (tmp_path / "Service.java").write_text(source + SERVICE)
    subprocess.run([require("javac"), "-proc:none", "-cp", f"{JARS}/*", "Service.java"], cwd=tmp_path, check=True)
    topic, key, said = topics.create(), b'["fraud","v3","default"]', tmp_path / "said"
    replaced = [update(sequence, 0.9) for sequence in range(1, 2000)]
    topics.produce(topic, [*replaced, update(2001, 0.3), b"junk", None, update(2000, 0.2)], key=key)
    topics.produce(topic, [update(3000, 0.8, model="spam")], key=b'["spam","v3","default"]')
    command = [*JAVA[:-1], f"{JARS}/*:{tmp_path}", "Service", broker.address, topic, key]
    with said.open("w") as output, subprocess.Popen(command, stdout=output) as service:
        try:
            eventually(said.read_text)
            with closing(Transactor(KafkaConfig(brokers=[broker.address]), topic)) as as_a_cluster:
                as_a_cluster.write([Write(topic, 0, key, encoded(update(2002, 0.4)))])
            eventually(lambda: said.read_text().split() == ["0.3", "0.4"])
        finally:
            service.kill()
