"""Sphinx's settings for `make docs`."""

project = "sharedpolicy.aws"
extensions = ["myst_parser", "sphinx_antsibull_ext"]
myst_heading_anchors = 3
highlight_language = "YAML+Jinja"
html_theme_options = {"page_width": "1200px"}
html_show_copyright = False
# The module pages refer to ansible-core's own manual, which is not fetched.
suppress_warnings = ["ref.ref", "ref.envvar"]
