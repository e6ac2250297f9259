from dataclasses import dataclass

import pytest

from monitor.config.root import Config
from monitor.files.timeline import read_events
from monitor.intake.batch import POSITIVE
from monitor.intake.rejects import RejectLog

MODEL = {"threshold": 0.5, "horizon": "1d", "segments": ["region"]}


@dataclass
class Read:
    predictions: list  # of (key, ts, score, region)
    labels: list  # of (key, ts, is positive)
    rejected: dict


@pytest.fixture
def write(tmp_path):
    def write(content, name="events.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def timeline():
    def timeline(*paths, models=("m",), inputs=(), **options):
        config = Config(models=dict.fromkeys(models, MODEL), inputs=list(inputs))
        defaults = {"fields": {}, "time_format": None, "until": None, "progress": lambda share: None}
        return read_events(paths, config, **defaults | {"rejects": RejectLog()} | options)

    return timeline


@pytest.fixture
def read(timeline):
    def read(*paths, **options):
        rejects = RejectLog()
        result = Read([], [], rejects.counts)
        with timeline(*paths, rejects=rejects, **options) as events:
            for batch in events.take(2**62):
                scored, labelled = batch.predictions, batch.labels
                regions = map(scored.segments["region"].at, range(len(scored)))
                columns = (scored.key.tolist(), scored.ts.tolist(), scored.score.tolist(), regions)
                result.predictions += zip(*columns, strict=True)
                columns = (labelled.key.tolist(), labelled.ts.tolist(), (labelled.label == POSITIVE).tolist())
                result.labels += zip(*columns, strict=True)
        return result

    return read
