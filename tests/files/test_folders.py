"""Folders as Spark, Hive and warehouses write them."""

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest

from monitor.errors import MonitorError, UsageError

TABLE = pa.table({"id": [1, 2, 3], "ts": [1, 2, 3], "score": [0.1, 0.2, 0.3], "region": ["eu", "São Paulo/1", None]})


@pytest.fixture(params=["parquet", "csv"])
def folder(request, tmp_path):
    folder = tmp_path / "out[1]"
    pyarrow.dataset.write_dataset(
        TABLE, folder, format=request.param, partitioning=["region"], partitioning_flavor="hive"
    )
    pyarrow.parquet.write_table(TABLE[:0], folder / "part-0.parquet")
    (folder / "_temporary").mkdir()
    for name, content in {"_SUCCESS": "{}", "part-1.csv": "", ".part-0.crc": "\0", "_temporary/part-2": "x"}.items():
        (folder / name).write_text(content)
    return folder


def test_a_folder_is_its_table(read, folder, tmp_path):
    pyarrow.parquet.write_table(TABLE, tmp_path / "flat")
    assert read(folder) == read(tmp_path / "out?1?/**") == read(tmp_path / "flat")


def test_files_that_are_wholly_filtered_are_passed_over(read, folder):
    assert len(read(folder, inputs=[{"topic": "t", "where": {"region": "eu"}}]).predictions) == 1
    with pytest.raises(MonitorError, match="all 3 are filtered out"):
        read(folder, inputs=[{"topic": "t", "where": {"region": "us"}}])


def test_a_folder_may_be_named_for_its_topic(read, folder):
    assert len(read(folder, inputs=[{"topic": "out"}, {"topic": "other", "weight": 2}]).predictions) == 3


def test_a_table_with_a_log_is_refused(read, folder):
    (folder / "_delta_log").mkdir()
    with pytest.raises(UsageError, match="Delta Lake"):
        read(folder)
