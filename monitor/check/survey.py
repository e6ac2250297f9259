"""Sampling every input, and drawing the findings together."""

from collections.abc import Callable
from contextlib import closing

from monitor.check.findings import Findings, InputFindings
from monitor.check.outlook import Sampled, outlook
from monitor.check.sample import Sample
from monitor.check.trial import Trial
from monitor.config.root import Config
from monitor.intake.batch import Batch
from monitor.kafka.admin import KafkaAdmin


def survey(config: Config, messages: int, progress: Callable[[float], None]) -> Findings:
    """Read about that many of each topic's newest messages. Inputs are listed by topic."""
    inputs: list[InputFindings] = []
    samples: list[Sampled] = []
    by_topic = config.inputs_by_topic
    with closing(KafkaAdmin(config.kafka)) as cluster:
        existing = cluster.describe(by_topic)
        for done, (topic, sources) in enumerate(by_topic.items()):
            if topic not in existing:
                inputs.append(InputFindings(topic=topic, problem="there is no such topic"))
                continue
            sample = Sample(cluster, existing[topic].partitions, messages)
            trials, read = [Trial(config, source) for source in sources], 0
            for records in sample.read(config.kafka):
                for trial in trials:
                    trial.read(records)
                read += len(records.values)
                progress((done + min(read / (sample.held * sample.share), 1)) / len(by_topic))
            inputs += [trial.conclude(sample.held) for trial in trials]
            samples += [Sampled(Batch.joined(trial.batches), sample.share) for trial in trials if trial.batches]
    models = [outlook(name, model, samples) for name, model in config.models.items()] if samples else []
    return Findings(inputs=inputs, models=models)
