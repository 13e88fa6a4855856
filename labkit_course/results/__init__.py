"""The tables that `labkit results` measures."""
