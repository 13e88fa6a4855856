"""Marking students' notebooks: what to ask, running one hand-in, and the table of marks."""
