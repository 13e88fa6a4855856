"""What runs a class: exercises, copies, handouts, marking, the site and the tables of results."""
