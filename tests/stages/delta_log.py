"""Delta's log clean-up, without its default retention period of thirty days."""

from pathlib import Path

from deltalake import DeltaTable


def clean_up_log(table_directory):
    """Leave only a checkpoint and one commit that zamler did not make."""
    retention = {"delta.logRetentionDuration": "interval 0 seconds"}
    DeltaTable(table_directory).alter.set_table_properties(retention)
    table = DeltaTable(table_directory)
    table.create_checkpoint()
    table.cleanup_metadata()
    assert len(list(Path(table_directory).glob("_delta_log/*.json"))) == 1


def clean_up_logs(lake_directory):
    for log_directory in Path(lake_directory).glob("*/_delta_log"):
        clean_up_log(log_directory.parent)
