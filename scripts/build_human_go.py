"""Build the package's human GO table and its table of human gene names from Bioconductor's GO.db and org.Hs.eg.db.

apt-get install r-bioc-go.db r-bioc-org.hs.eg.db
python scripts/build_human_go.py
"""

from __future__ import annotations

import json
import lzma
import sqlite3
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "transnet"
GO_TABLE, GENE_TABLE = PACKAGE / "_gene_sets" / "human_go.json.xz", PACKAGE / "_data" / "human_genes.json.xz"


def open_package(package: str, prefix: str) -> tuple[sqlite3.Connection, str]:
    """The database of an installed annotation package, and the package's version."""
    code = f"writeLines(c({package}::{prefix}_dbfile(), format(packageVersion('{package}'))))"
    path, version = subprocess.check_output(["Rscript", "-e", code], text=True).splitlines()
    return sqlite3.connect(f"file:{path}?mode=ro", uri=True), version


def grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    values = defaultdict(set)
    for key, value in pairs:
        values[key].add(value)
    return {key: sorted(found) for key, found in values.items()}


def main() -> None:
    go, go_version = open_package("GO.db", "GO")
    human, human_version = open_package("org.Hs.eg.db", "org.Hs.eg")
    parents = " UNION ".join(f"SELECT * FROM go_{branch}_parents" for branch in ("bp", "mf", "cc"))
    children = f"""
        SELECT parent.go_id, child.go_id FROM ({parents}) AS link
        JOIN go_term AS parent ON parent._id = link._parent_id JOIN go_term AS child ON child._id = link._id
        WHERE relationship_type IN ('isa', 'part of') AND parent.go_id != 'all'"""
    alternatives = "SELECT secondary, go_id FROM go_synonym JOIN go_term USING (_id) WHERE like_go_id = 1"
    table = {
        "source": f"org.Hs.eg.db {human_version}, GO.db {go_version}",
        "release": dict(go.execute("SELECT name, value FROM metadata"))["GOSOURCEDATE"],
        "names": dict(go.execute("SELECT go_id, term FROM go_term WHERE go_id != 'all'")),
        "children": grouped(go.execute(children)),
        "replacements": {old: [new] for old, new in go.execute(alternatives)},
        "obsolete": dict(go.execute("SELECT go_id, term FROM go_obsolete")),
        "annotations": grouped(human.execute("SELECT go_id, symbol FROM go JOIN gene_info USING (_id)")),
    }
    write(GO_TABLE, table)
    genes = """
        SELECT CAST(gene_id AS INTEGER) AS entrez, symbol, (SELECT group_concat(ensembl_id, ' ') FROM ensembl
            WHERE ensembl._id = genes._id) AS ids
        FROM genes JOIN gene_info USING (_id) LEFT JOIN genetype USING (_id)
        WHERE ids IS NOT NULL OR gene_type IS NOT 'biological-region' ORDER BY entrez"""
    human.executescript("CREATE TEMP TABLE ensembl AS SELECT * FROM main.ensembl; CREATE INDEX temp.k ON ensembl (_id)")
    entrez, symbols, ids = zip(*human.execute(genes), strict=True)
    ensembl = [" ".join(sorted((found or "").split())) for found in ids]
    write(GENE_TABLE, {"entrez": list(map(str, entrez)), "symbols": symbols, "ensembl": ensembl})


def write(path: Path, table: dict[str, object]) -> None:
    path.write_bytes(lzma.compress(json.dumps(table, separators=(",", ":"), sort_keys=True).encode()))
    print(f"{path.name}: {path.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
