"""Build with: sphinx-build -W docs docs/_build"""

from importlib.metadata import version as installed_version

project = "transnet"
release = installed_version("transnet")

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
default_role = "literal"
myst_heading_anchors = 3

autodoc_default_options = {"members": True}
autodoc_typehints = "none"
# "Returns" sections are prose, which napoleon would otherwise read as a list of types.
napoleon_custom_sections = [("Returns", "notes_style")]

html_theme = "alabaster"
html_theme_options = {"page_width": "1100px"}
html_show_copyright = False
