"""Reading the newest records of every input, as no member of any group, and gathering the findings."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing

from monitor.check.findings import Findings, InputFindings
from monitor.check.inputs import InputCheck
from monitor.check.models import SampledEvents, check_model
from monitor.config.root import Config
from monitor.intake.batch import Batch
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.connect import open_reader
from monitor.kafka.reader import Partition


def check_topics(config: Config, messages: int, progress: Callable[[float], None]) -> Findings:
    """Read about that many of each topic's newest messages. Inputs are listed by topic."""
    inputs: list[InputFindings] = []
    samples: list[SampledEvents] = []
    by_topic = config.inputs_by_topic
    with closing(KafkaAdmin(config.kafka)) as admin:
        existing = admin.describe(by_topic)
        for done, (topic, sources) in enumerate(by_topic.items()):
            if topic not in existing:
                inputs.append(InputFindings(topic=topic, problem="there is no such topic"))
                continue
            sample = TopicSample(admin, existing[topic].partitions, messages)
            checks, read = [InputCheck(config, source) for source in sources], 0
            for records in admin.read(sample.offsets, open_reader):
                for check in checks:
                    check.read(records)
                read += len(records.values)
                progress((done + min(read / (sample.held * sample.share), 1)) / len(by_topic))
            inputs += [check.conclude(sample.held) for check in checks]
            samples += [
                SampledEvents(Batch.joined(own.batches), sample.share, own.ids) for own in checks if own.batches
            ]
    models = [check_model(name, model, samples) for name, model in config.models.items()] if samples else []
    return Findings(inputs=inputs, models=models)


class TopicSample:
    """About `size` records, taken from each partition in proportion so that all reach about as far back."""

    def __init__(self, admin: KafkaAdmin, partitions: Sequence[Partition], size: int) -> None:
        starts, ends = admin.starts(partitions), admin.ends(partitions)
        held = {partition: max(ends[partition] - starts[partition], 0) for partition in partitions}
        self.held = sum(held.values())
        self.share = min(size / self.held, 1) if self.held else 1
        self.offsets = {at: ends[at] - math.ceil(count * self.share) for at, count in held.items() if count}
