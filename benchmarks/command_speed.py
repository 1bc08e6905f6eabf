"""Time `transnet run` on GTEx's 13 brain regions, and `transnet pair` on its folder, beside another checkout.

python benchmarks/command_speed.py FOLDER [--baseline CHECKOUT] [--repeats N]

FOLDER holds gtex_v10_brain13.h5ad. A time is that of the whole command, with its imports, once the kernels are
compiled. It is the least of the repeats.
"""

import argparse
import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata as ad
from timing import seconds

RUN = ["run", "brain.h5ad", "--donor-key", "donor", "--out", "results"]
COMMANDS = {"run": RUN, "pair": ["pair", "results", "MBP", "PLP1"]}
WARM_UP = [*RUN, "--target", "Brain_Amygdala", "--target", "Brain_Cortex", "--figures", "none"]


def processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def timed(checkout: Path, arguments: list[str], folder: str) -> tuple[float, float]:
    """Seconds on the clock, and those of all cores together."""
    command, before = [sys.executable, "-m", "transnet", *arguments], processor_seconds()
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    time = seconds(lambda: subprocess.run(command, env=environment, cwd=folder, check=True, capture_output=True))
    return time, processor_seconds() - before


def measure(checkout: Path, adata: ad.AnnData, repeats: int) -> dict[str, tuple[float, float]]:
    with TemporaryDirectory() as folder:
        adata.write_h5ad(Path(folder, "brain.h5ad"))
        timed(checkout, WARM_UP, folder)
        rounds = [{name: timed(checkout, one, folder) for name, one in COMMANDS.items()} for _ in range(repeats)]
    return {name: min(times[name] for times in rounds) for name in COMMANDS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    ad.settings.allow_write_nullable_strings = True
    adata = ad.read_h5ad(options.folder / "gtex_v10_brain13.h5ad")
    adata = adata[:, adata.var["min_tissue_median_tpm"] > 1].copy()
    now = measure(Path(__file__).resolve().parents[1], adata, options.repeats)
    then = options.baseline and measure(options.baseline, adata, options.repeats)
    for name, (time, processor) in now.items():
        print(f"{name}: {time:.3g} seconds, {processor:.3g} of the cores")
        if then:
            old_time, old_processor = then[name]
            print(f"  baseline: {old_time:.3g} seconds, {old_processor:.3g} of the cores", end="; ")
            print(f"{old_time / time:.1f} times as long")


if __name__ == "__main__":
    main()
