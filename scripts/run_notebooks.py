"""Execute the vignettes and notebooks, and fail at the first cell that raises.

TRANSNET_QUICK=1 makes them small. TRANSNET_DATA names the folder that holds the GTEx and TCGA data.
"""

import argparse
import base64
import io
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]


def execute(path: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    # In a folder of its own, so that the files it writes do not land in the checkout.
    with TemporaryDirectory() as folder:
        NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=folder)
    return notebook


def shrink_images(notebook: nbformat.NotebookNode) -> None:
    """Give each picture a palette of 256 colours, which takes a third of the room and looks the same."""
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if "image/png" in output.get("data", {}):
            picture, small = Image.open(io.BytesIO(base64.b64decode(output.data["image/png"]))), io.BytesIO()
            picture.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(small, "png", optimize=True)
            output.data["image/png"] = base64.b64encode(small.getvalue()).decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="by default, all of vignettes/ and notebooks/")
    parser.add_argument("--save", action="store_true", help="store the new outputs in the notebooks")
    options = parser.parse_args()
    if options.save and os.environ.get("TRANSNET_QUICK") == "1":
        parser.error("the stored outputs are the full-size ones: unset TRANSNET_QUICK to use --save")
    if "TRANSNET_DATA" in os.environ:
        os.environ["TRANSNET_DATA"] = os.path.abspath(os.environ["TRANSNET_DATA"])
    os.environ["TQDM_DISABLE"] = "1"  # progress bars would stay in the outputs
    os.environ["PYTHONWARNINGS"] = "ignore:IProgress not found"

    for path in options.paths or [*sorted(ROOT.glob("vignettes/*.ipynb")), *sorted(ROOT.glob("notebooks/*.ipynb"))]:
        start = time.monotonic()
        notebook = execute(path)
        if options.save:
            shrink_images(notebook)
            nbformat.write(notebook, path)
        print(f"{path.name}: {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
