"""Execute the vignettes and notebooks, and fail at the first cell that raises.

They download GTEx, unless TRANSNET_GTEX_DIR names a folder that has its files. TRANSNET_QUICK=1 checks only that their
code runs: it puts small made-up files in GTEx's place, and makes the simulations small.
"""

import argparse
import base64
import gzip
import io
import os
import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import numpy as np
import pandas as pd
from nbclient import NotebookClient
from PIL import Image

from transnet.datasets._gtex import TISSUES, file_name

ROOT = Path(__file__).resolve().parents[1]
# The stand-in has genes that the notebooks ask for, and each of these sets moves together, so that there is something
# to draw.
PATHWAYS = (
    ("HMGCR", "HMGCS1", "SQLE", "IDI1", "LDLR"),
    ("NPHS1", "NPHS2", "PLCE1", "WT1", "PTPRO", "PODXL"),
    ("NPY", "SST", "CORT", "NOS1"),
    ("SOX4", "EPHB1", "NTRK2", "CDH11"),
    ("MAP2", "DCX", "TBR1", "ISL1", "MBP", "PLP1", "MAG", "CNP", "FOS", "JUN"),
)
N_GENES, N_DONORS = 220, 40


def write_stand_in(folder: Path) -> None:
    """A file for each of GTEx's tissues, so that no notebook reaches for the network."""
    rng = np.random.default_rng(0)
    named = [gene for pathway in PATHWAYS for gene in pathway]
    genes = [*named, *(f"GENE{j}" for j in range(len(named), N_GENES))]
    rows = pd.MultiIndex.from_arrays([[f"ENSG9{j:010}" for j in range(N_GENES)], genes], names=["Name", "Description"])
    members = np.array([np.isin(genes, pathway) for pathway in PATHWAYS])
    for number, tissue in enumerate(TISSUES):
        activity = rng.normal(0, 0.5, (N_DONORS, len(PATHWAYS)))
        if tissue == "Brain - Cortex":
            activity[:, 2] = 0  # so that NPY is rewired
        counts = rng.poisson(np.exp(6 + activity @ members + rng.normal(0, 0.3, (N_DONORS, N_GENES))))
        samples = [f"GTEX-{donor:05}-{number:04}-SM-00000" for donor in range(N_DONORS)]
        table = pd.DataFrame(counts.T, rows, samples)
        text = f"#1.2\n{N_GENES}\t{N_DONORS}\n" + table.to_csv(sep="\t")
        (folder / file_name(tissue)).write_bytes(gzip.compress(text.encode()))


def execute(notebook: nbformat.NotebookNode) -> None:
    # In a folder of its own, so that the files it writes do not land in the checkout.
    with TemporaryDirectory() as folder:
        NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=folder)


def tidy(notebook: nbformat.NotebookNode) -> None:
    """Drop progress bars and local paths, and give each picture a palette, which makes it far smaller."""
    for cell in notebook.cells:
        for output in list(cell.get("outputs", [])):
            if output.output_type == "stream":
                output.text = re.sub(r"(?m)^Downloading .*\n|^.*\r(?:.*\d%\|.*\n)?", "", output.text)
                output.text = re.sub(r"(?m)^\S+ipykernel\S+ (\w+Warning: .*\n).*\n", r"\1", output.text)
                hidden = output.name == "stderr" and "remove-stderr" in cell.metadata.get("tags", [])
                if hidden or not output.text:
                    cell.outputs.remove(output)
            elif "image/png" in output.get("data", {}):
                output.data["image/png"] = with_palette(output.data["image/png"])


def with_palette(png: str) -> str:
    picture, small = Image.open(io.BytesIO(base64.b64decode(png))), io.BytesIO()
    picture.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(small, "png", optimize=True)
    return base64.b64encode(small.getvalue()).decode()


def run(path: Path, save: bool) -> None:
    start = time.monotonic()
    execute(notebook := nbformat.read(path, as_version=4))
    if save:
        tidy(notebook)
        nbformat.write(notebook, path)
    print(f"{path.name}: {time.monotonic() - start:.0f} s", flush=True)


def check(paths: list[Path]) -> None:
    """All in one kernel, which forgets its names between them, as the imports would take half of the time."""
    notebook = nbformat.v4.new_notebook()
    for path in paths:
        cells = [cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
        notebook.cells += [nbformat.v4.new_code_cell(f"# {path.name}\n{source}") for source in ("%reset -f", *cells)]
    with TemporaryDirectory() as stand_in:
        write_stand_in(Path(stand_in))
        os.environ["TRANSNET_GTEX_DIR"] = stand_in
        execute(notebook)
    print("The code of these ran:", *(path.name for path in paths))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="by default, all of vignettes/ and notebooks/")
    parser.add_argument("--save", action="store_true", help="store the new outputs in the notebooks")
    options = parser.parse_args()
    quick = os.environ.get("TRANSNET_QUICK") == "1"
    if options.save and quick:
        parser.error("the stored outputs are from real data, at full size: unset TRANSNET_QUICK to use --save")
    paths = options.paths or [*sorted(ROOT.glob("vignettes/*.ipynb")), *sorted(ROOT.glob("notebooks/*.ipynb"))]
    os.environ["PYTHONWARNINGS"] = "ignore:IProgress not found"

    if quick:
        check(paths)
        return
    if folder := os.environ.get("TRANSNET_GTEX_DIR"):
        os.environ["TRANSNET_GTEX_DIR"] = str(Path(folder).expanduser().resolve())
    for path in paths:
        run(path, options.save)


if __name__ == "__main__":
    main()
