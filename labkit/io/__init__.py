"""Reading and writing recordings, models, tables and rig profiles."""
