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


@pytest.mark.parametrize("inside", ["region=eu", "region=eu/part-0.parquet", "*/*.parquet"])
def test_a_partition_or_a_glob_has_the_topic_of_its_folder(read, tmp_path, inside):
    (partition := tmp_path / "scored" / "region=eu").mkdir(parents=True)
    pyarrow.parquet.write_table(TABLE, partition / "part-0.parquet")
    inputs = [{"topic": "scored"}, {"topic": "other", "weight": 2}]
    assert len(read(tmp_path / "scored" / inside, inputs=inputs).predictions) == 3


@pytest.mark.parametrize("fields", [{}, {"id": "after.id", "label": "after.label"}])
def test_labels_with_no_time_may_have_empty_parts(read, write, tmp_path, fields):
    write("id,ts,score\n1,1,0.5\n", "part-0.csv")
    write("id,label\n1,t\n", "part-1.csv")
    write("id,label\n", "part-2.csv")
    pyarrow.parquet.write_table(pa.table({"id": [1], "label": [1]})[:0], tmp_path / "part-3.parquet")
    assert len(read(tmp_path, inputs=[{"topic": "t", "fields": fields}]).labels) == 1
