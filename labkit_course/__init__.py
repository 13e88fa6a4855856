"""What runs a class: exercises, copies, handouts, marking, the site and the tables of results."""

# What `labkit.cli` hands over: each command's function, and its line in `labkit --help`.
COMMANDS = {
    "lab:lab": "Copy the notebooks where needed, and open JupyterLab.",
    "course:init": "Copy the notebooks into a folder, never over a changed file.",
    "handouts:handouts": "Run the notebooks, and save each as a web page to read or to print.",
    "marking.gradebook:mark": "Mark hand-ins. This RUNS the students' code, with all your rights.",
    "site:site": "Build the manual, the reference and the notebooks into a web site.",
    "demo:demo": "Follow a route and find a place, with no browser.",
    "results:results": "Measure tables of results. It needs the real data, and minutes.",
}
