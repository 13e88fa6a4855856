"""The course's exercises: checking an answer, gathering one's own code, and reading labkit's.

They live in `labkit_course`. This file and the command line are all that the library knows of it.
"""

from labkit_course.exercises import (
    EXERCISES,
    Exercise,
    Verdict,
    Workbook,
    add,
    check,
    judge,
    source,
)

__all__ = ["EXERCISES", "Exercise", "Verdict", "Workbook", "add", "check", "judge", "source"]
