"""Build with: sphinx-build -W docs docs/_build"""

import shutil
from importlib.metadata import version as installed_version
from pathlib import Path

project = "transnet"
release = installed_version("transnet")

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
default_role = "literal"
myst_heading_anchors = 3
nb_execution_mode = "off"  # the stored outputs are from data that the checkout lacks
nb_code_prompt_show = "Show how this page's data are loaded"
nb_code_prompt_hide = "Hide this code"

autodoc_default_options = {"members": True}
autodoc_typehints = "none"
# "Returns" sections are prose, which napoleon would otherwise read as a list of types.
napoleon_custom_sections = [("Returns", "notes_style")]

html_theme = "alabaster"
html_theme_options = {"page_width": "1180px", "sidebar_width": "250px", "font_family": "system-ui, sans-serif"}
# The API page is long, so its sidebar lists its functions.
html_sidebars = {"api": ["about.html", "searchfield.html", "localtoc.html"]}
html_static_path = ["_static"]
html_show_copyright = False


def copy_tutorials(app):
    """Sphinx reads only what is under docs/, and the tutorials' links are written for the checkout."""
    copies = Path(app.srcdir, "tutorials")
    shutil.rmtree(copies, ignore_errors=True)
    copies.mkdir()
    for path in Path(app.srcdir).parent.glob("vignettes/*.ipynb"):
        (copies / path.name).write_text(path.read_text("utf-8").replace("](../docs/", "](../"), "utf-8")


def link_to_copies(app, page, source):
    source[0] = source[0].replace("](../vignettes/", "](tutorials/")


def setup(app):
    app.connect("builder-inited", copy_tutorials)
    app.connect("source-read", link_to_copies)
