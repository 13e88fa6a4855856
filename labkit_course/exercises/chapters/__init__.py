"""The cases and the known mistakes of each exercise, in the order of the course.

A reference calls labkit's or a library's own code, so it shares nothing with a notebook's solution.
"""
