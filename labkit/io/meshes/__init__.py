"""Worlds from the files of 3-D scanners and modelling programs."""
