"""Sphinx's settings. `labkit site` gathers the pages, runs the notebooks, and then calls Sphinx."""

from importlib.metadata import version as installed_version

project = "labkit"
release = installed_version("labkit")
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]

html_theme = "furo"
html_title = "labkit"
html_show_copyright = False
html_copy_source = False

nb_execution_mode = "off"
nb_output_stderr = "remove"
myst_enable_extensions = ["amsmath", "dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 4

# autosummary writes a page for each name in api.md, from the templates.
templates_path = exclude_patterns = ["docs/templates"]
# On Windows and macOS, the pages of lk.scan and lk.Scan would be one file.
autosummary_filename_map = {"labkit.Scan": "labkit.Scan-class"}
# A class with two public names, such as lk.Pose and lk.geometry.Pose, may be linked by either.
suppress_warnings = ["ref.python"]
toc_object_entries_show_parents = "hide"

default_role = "code"  # docstrings write `name`, as Markdown does
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # the docstrings give each type in words
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
