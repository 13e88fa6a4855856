"""The cases and the known mistakes of each exercise, in the order of the course.

A reference calls labkit's or a library's own code, so it shares nothing with a notebook's solution.

Each exercise is set out in the same order: its reference, how its cases are drawn, the hint for any
wrong answer, the known mistakes under their own hints, and any small examples. `Chapter.add` then
puts these together.
"""
