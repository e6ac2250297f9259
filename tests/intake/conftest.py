import json
from types import SimpleNamespace

import pytest

from monitor.config.root import Config
from monitor.config.times import wall_clock
from monitor.intake.batch import NEGATIVE, POSITIVE, RETRACTED
from monitor.intake.messages import MessageReader
from tests.oracle import T0
from tests.streams import MODEL

VERDICTS = {POSITIVE: 1, NEGATIVE: 0, RETRACTED: None}


@pytest.fixture
def reader():
    """`reader(layout, ...)` gives a function that reads messages. Record number n has the time T0 + n ms."""

    def reader(*layouts, **settings):
        inputs = [{"topic": "t", **layout} for layout in layouts or [{}]]
        config = Config(**{"models": {"m": MODEL}, "inputs": inputs, **settings})
        messages_reader = MessageReader(config, *config.inputs)

        def read(*messages, keys=(), headers=()):
            encoded = [json.dumps(own).encode() if isinstance(own, dict | list) else own for own in messages]
            headers = headers or [[]] * len(messages)
            records = SimpleNamespace(key=keys.__getitem__, headers=headers.__getitem__, timestamp=T0.__add__)
            reading = messages_reader.read(encoded, wall_clock(), records)
            scored, labelled = reading.batch.predictions, reading.batch.labels
            return SimpleNamespace(
                predictions=scored,
                labels=labelled,
                newest=reading.newest.tolist(),
                scores=scored.score.tolist(),
                verdicts=[VERDICTS[label] for label in labelled.label.tolist()],
                keys=[*scored.key.tolist(), *labelled.key.tolist()],
                filtered=reading.batch.filtered,
                rejected=sorted((fault.index, fault.reason) for fault in reading.rejections),
                details=" ".join(fault.detail for fault in reading.rejections),
            )

        return read

    return reader


@pytest.fixture
def keys_of(reader):
    """The keys that these ids have in the plain form."""
    return lambda *ids: reader()(*({"id": own, "label": 1} for own in ids)).keys
