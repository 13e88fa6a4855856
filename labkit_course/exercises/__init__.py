"""The course's exercises: checking an answer, gathering one's own code, and reading labkit's."""

from labkit_course.exercises.catalogue import EXERCISES, add
from labkit_course.exercises.checker import Verdict, check, judge
from labkit_course.exercises.exercise import Exercise
from labkit_course.exercises.sources import source
from labkit_course.exercises.workbook import Workbook

__all__ = ["EXERCISES", "Exercise", "Verdict", "Workbook", "add", "check", "judge", "source"]
