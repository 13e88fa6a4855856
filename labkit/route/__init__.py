"""Following a route by the familiarity of views."""
