"""The course's exercises: checking an answer, gathering one's own code, and reading labkit's.

They live in `labkit_course`. This file and the command line are all that the library knows of it.
"""

from labkit_course.exercises.answers import Workbook, check
from labkit_course.exercises.catalogue import EXERCISES, add
from labkit_course.exercises.exercise import Exercise
from labkit_course.exercises.judging import Verdict, judge
from labkit_course.exercises.sources import source

__all__ = ["EXERCISES", "Exercise", "Verdict", "Workbook", "add", "check", "judge", "source"]
