"""The table of docs/calibration.md: FDR, power, error and coverage at a nominal FDR of 0.1, with standard errors.

python benchmarks/calibration.py [--runs 20] [--first-seed 1000] [--jobs 1] [STUDY ...]
"""

from __future__ import annotations

import argparse
import logging
import warnings

import joblib
import pandas as pd
from studies import STUDIES, judge, simulate

COMPARED = (
    "banded",
    "banded, 2 of 5 sources far",
    "random",
    "block, t5 tails",
    "signed, shared donors",
)
COMPARATORS = ("trans_clime", "trans_clime_paper", "trans_clime_authors", "clime")


def run(name: str, seed: int) -> dict[str, dict[str, float]]:
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    study = STUDIES[name]
    variants = {"default": {}}
    if study.donor_share:
        variants["default, no `donor_key`"] = {"donor_key": None}
    if name in COMPARED:
        variants |= {f"`{method}`": {"method": method} for method in COMPARATORS}
    (adata, truth), figures = simulate(study, seed), {}
    for label, options in variants.items():
        try:
            figures[label] = judge(study, adata, truth, n_jobs=1, **options)
        except ValueError as error:
            # The authors' programmes have no ridge, so with more genes than samples they can have no solution.
            if "authors" not in label or "infeasible" not in str(error):
                raise
            figures[label] = {}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    print("| study | method | FDR | power | error | coverage |\n|---|---|---|---|---|---|")
    for name in options.studies:
        # Without true edges each run's FDR is 0 or 1, so the mean needs more runs.
        count = options.runs * (10 if STUDIES[name].absent == 1 else 1)
        seeds = range(options.first_seed, options.first_seed + count)
        results = joblib.Parallel(options.jobs)(joblib.delayed(run)(name, seed) for seed in seeds)
        for method in results[0]:
            runs = pd.DataFrame([result[method] for result in results if result[method]])
            note = f" (infeasible in {count - len(runs)})" if len(runs) < count else ""
            cells = [f"{v.mean():.3f} ± {v.sem():.3f}" if v.notna().any() else "" for _, v in runs.items()]
            print("|", " | ".join([name if method == "default" else "", method + note, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
