"""The release. The package's metadata, the command, the log and the metrics all take it from here."""

__version__ = "0.2.0"
