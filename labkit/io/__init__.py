"""Reading and writing recordings, models, tables and rig profiles."""

from labkit.io.files import as_path, read_text, replacing

__all__ = ["as_path", "read_text", "replacing"]
