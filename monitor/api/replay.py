"""`monitor.replay`"""

from collections.abc import Mapping
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

from monitor.api.data import Readables
from monitor.api.keywords import errors_naming_keywords
from monitor.config.load import config_of, load_config
from monitor.errors import UsageError
from monitor.offline.replay import ReplayResult, replay_files

_SPELLINGS = {
    r"--field (\w+)=([^\s:;]+)": r"fields={'\1': '\2'}",
    r"--field": "fields:",
    r"--input TOPIC=(.*?) or the topic in its name": r"inputs={TOPIC: \1}",
}


def replay(
    config: Mapping[str, Any] | str | PathLike[str],
    *data: Any,
    inputs: Mapping[str, Any] | None = None,
    until: str | date | float | None = None,
    fields: Mapping[str, str] | None = None,
    time_format: str | None = None,
    encoding: str = "UTF-8",
    save_state: str | PathLike[str] | None = None,
) -> ReplayResult:
    """Run history through the daemon's engine in time order, and backtest its recommendations.

        replay({"models": {"fraud": {"threshold": 0.5, "horizon": "30d"}}}, predictions, labels)

    Args:
        config: The daemon's configuration, or the path of its file.
        data: Tables or paths. A row has an `id`, a `ts`, and a `score`, a `label` or both; with both, `label_ts`
            says when the label came. A time with no zone is in UTC.
        inputs: More tables or paths, each under the topic whose input reads it.
        until: The final now. Later events are not read. By default, the newest event.
        fields: The column that holds a field, like {"score": "y_prob"}.
        time_format: How times are written, like "%d-%m-%Y %H:%M".
        encoding: Of text files.
        save_state: A new directory to save the state in, for the daemon to go on from.

    Raises:
        MonitorError: The configuration, an argument or a table is unusable. Single bad rows are only counted.
    """
    if not isinstance(config, Mapping | str | PathLike):
        raise UsageError(f"the first argument is the configuration, as a dict or a path, not {type(config).__name__}")
    loaded = config_of(config) if isinstance(config, Mapping) else load_config(Path(config))
    readables, inputs = Readables(), inputs or {}
    for topic in inputs.keys() - loaded.inputs_by_topic.keys():
        raise UsageError(f"inputs: {topic} is not among the configuration's: {', '.join(loaded.inputs_by_topic)}")
    with errors_naming_keywords(_SPELLINGS):
        return replay_files(
            loaded,
            [file for each in data for file in readables.of(each)],
            [(file, topic) for topic, each in inputs.items() for file in readables.of(each)],
            until=None if until is None else str(until),
            fields=fields or {},
            time_format=time_format,
            encoding=encoding,
            save_state=None if save_state is None else Path(save_state),
        )
