"""Protocols, sweeps and the tables of results."""
