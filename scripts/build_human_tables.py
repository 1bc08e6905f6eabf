"""Build the package's human GO table and its table of human genes from Bioconductor's GO.db and org.Hs.eg.db.

python scripts/build_human_tables.py GO_DB ANNOTATIONS GENES

Each argument is the folder of an installed or unpacked R package: GO.db, the org.Hs.eg.db of the same release, and an
org.Hs.eg.db that may be newer, which gives the names and positions. The packaged tables are from 3.16.0, 3.16.0 and
3.23.1. Debian has the packages as r-bioc-go.db and r-bioc-org.hs.eg.db.
"""

from __future__ import annotations

import gzip
import json
import re
import sqlite3
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).parents[1] / "transnet" / "_genes" / "data"
GO_TABLE, GENE_TABLE = DATA / "human_go.json.gz", DATA / "human_genes.json.gz"
# More genes than this with the same protein domains, such as the kinases, are too distant to be one family.
LARGEST_FAMILY = 20
# Genes with one domain in common are a family if their symbols start with this many of the same letters.
STEM = 3
# In bases. A gene that is known only to lie in a wider band is given no position.
WIDEST_BAND = 15_000_000
COLUMNS_OF_MANY = {"ensembl": "ensembl_id", "alias": "alias_symbol", "pfam": "pfam_id"}
NOWHERE = ("", 0, 0)


class Gene(NamedTuple):
    symbol: str
    name: str
    place: tuple[str, int, int]
    ensembl: list[str]
    aliases: list[str]
    domains: list[str]


def open_package(folder: str) -> tuple[sqlite3.Connection, str]:
    """The database of an annotation package, and the package's version."""
    [path] = Path(folder).glob("extdata/*.sqlite")
    [version] = re.findall(r"(?m)^Version: (.*)", Path(folder, "DESCRIPTION").read_text())
    return sqlite3.connect(f"file:{path}?mode=ro", uri=True), version


def grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    values = defaultdict(set)
    for key, value in pairs:
        values[key].add(value)
    return {key: sorted(found) for key, found in values.items()}


def main() -> None:
    (go, go_version), (older, older_version), (human, _) = map(open_package, sys.argv[1:])
    symbols = official_symbols(older) | official_symbols(human)
    annotated = older.execute("SELECT go_id, gene_id FROM go JOIN genes USING (_id)")
    parents = " UNION ".join(f"SELECT * FROM go_{branch}_parents" for branch in ("bp", "mf", "cc"))
    children = f"""
        SELECT parent.go_id, child.go_id FROM ({parents}) AS link
        JOIN go_term AS parent ON parent._id = link._parent_id JOIN go_term AS child ON child._id = link._id
        WHERE relationship_type IN ('isa', 'part of') AND parent.go_id != 'all'"""
    alternatives = "SELECT secondary, go_id FROM go_synonym JOIN go_term USING (_id) WHERE like_go_id = 1"
    table = {
        "source": f"org.Hs.eg.db {older_version}, GO.db {go_version}",
        "release": dict(go.execute("SELECT name, value FROM metadata"))["GOSOURCEDATE"],
        "names": dict(go.execute("SELECT go_id, term FROM go_term WHERE go_id != 'all'")),
        "children": grouped(go.execute(children)),
        "replacements": {old: [new] for old, new in go.execute(alternatives)},
        "obsolete": dict(go.execute("SELECT go_id, term FROM go_obsolete")),
        "annotations": grouped((term, symbols[gene]) for term, gene in annotated),
    }
    write(GO_TABLE, table)
    write(GENE_TABLE, gene_table(described(older), described(human)))


def official_symbols(human: sqlite3.Connection) -> dict[str, str]:
    """By Entrez id. Older releases have NCBI's symbols for mitochondrial genes, but COX2 also names PTGS2."""
    symbols = dict(human.execute("SELECT gene_id, symbol FROM genes JOIN gene_info USING (_id)"))
    for (gene,) in human.execute("SELECT gene_id FROM genes JOIN chromosomes USING (_id) WHERE chromosome = 'MT'"):
        stem = symbols[gene].removeprefix("MT-").replace("TRN", "T").replace("COX", "CO").replace("CYTB", "CYB")
        symbols[gene] = f"MT-{stem}"
    return symbols


def described(human: sqlite3.Connection) -> dict[str, Gene]:
    """The genes of one release, by Entrez id."""
    ensembl, aliases, domains = (
        grouped(human.execute(f"SELECT _id, {column} FROM {table} WHERE {column} IS NOT NULL"))
        for table, column in COLUMNS_OF_MANY.items()
    )
    symbols, places = official_symbols(human), positions(human)
    places = band_positions(human, places) | places
    query = (
        "SELECT _id, gene_id, gene_name, gene_type FROM genes JOIN gene_info USING (_id) LEFT JOIN genetype USING (_id)"
    )
    genes = {}
    for key, entrez, name, kind in human.execute(query):
        if key in ensembl or kind != "biological-region":
            # The database has no positions on the mitochondrion.
            place = ("MT", 0, 0) if symbols[entrez].startswith("MT-") else places.get(key, NOWHERE)
            genes[entrez] = Gene(symbols[entrez], name, place, ensembl.get(key, []), aliases[key], domains.get(key, []))
    return genes


def gene_table(older: dict[str, Gene], newer: dict[str, Gene]) -> dict[str, list]:
    """Columns, in the order of the Entrez ids. Data that are named as in the older release keep their meaning."""
    names = {name for gene in newer.values() for name in (gene.symbol, *gene.aliases, *gene.ensembl)}
    withdrawn = {entrez: gene for entrez, gene in older.items() if names.isdisjoint([gene.symbol, *gene.ensembl])}
    # A symbol of either release is no alias of another gene.
    owners = {gene.symbol: entrez for release in (older, newer) for entrez, gene in release.items() if entrez in newer}
    rows = []
    for entrez, gene in sorted((withdrawn | newer).items(), key=lambda item: int(item[0])):
        before = older.get(entrez, gene)
        aliases = {alias for alias in (*before.aliases, *gene.aliases) if owners.get(alias, entrez) == entrez}
        rows.append(
            gene._replace(
                place=before.place if gene.place == NOWHERE else gene.place,
                ensembl=sorted({*gene.ensembl, *({*before.ensembl} - names)}),
                aliases=sorted(alias for alias in aliases - {gene.symbol} if " " not in alias),
                domains=gene.domains or before.domains,
            )
        )
    symbols, titles, places, ensembl, aliases, domains = zip(*rows, strict=True)
    chromosome, start, end = zip(*places, strict=True)
    return {
        "entrez": sorted(withdrawn | newer, key=int),
        **{"symbols": symbols, "chromosome": chromosome, "start": start, "end": end},
        "ensembl": list(map(" ".join, ensembl)),
        "aliases": list(map(" ".join, aliases)),
        "families": families(symbols, titles, list(map(tuple, domains))),
    }


def positions(human: sqlite3.Connection) -> dict[int, tuple[str, int, int]]:
    """Each gene's longest transcript on a whole chromosome, in GRCh38. The sign in the database is the strand."""
    query = """
        SELECT _id, seqname, abs(start_location) AS start, abs(end_location) AS end FROM chromosome_locations
        WHERE length(seqname) <= 2 ORDER BY seqname != 'Y', end - start, start"""
    return {key: tuple(place) for key, *place in human.execute(query)}


def band_positions(
    human: sqlite3.Connection, places: dict[int, tuple[str, int, int]]
) -> dict[int, tuple[str, int, int]]:
    """For the genes of each narrow cytogenetic band, the stretch that its placed genes cover, with its end first."""
    query = "SELECT cytogenetic_location, _id FROM cytogenetic_locations"
    found = {}
    for band, keys in grouped(human.execute(query)).items():
        placed = [places[key] for key in keys if key in places and re.match(f"{places[key][0]}[pq]", band)]
        starts = sorted(start for _, start, _ in placed)
        # A few genes are filed under the wrong band.
        starts = starts[len(starts) // 20 : len(starts) - len(starts) // 20]
        if len(starts) > 2 and starts[-1] - starts[0] <= WIDEST_BAND:
            found |= dict.fromkeys(keys, (placed[0][0], starts[-1], starts[0]))
    return found


def families(symbols: list[str], names: list[str], domains: list[tuple[str, ...]]) -> list[str]:
    """The numbers of each gene's families. Two genes with one in common are likely paralogs."""
    alike, labels = Counter(domains), []
    for symbol, name, own in zip(symbols, names, domains, strict=True):
        labels.append([(symbol[:STEM], domain) for domain in own])
        labels[-1] += [own] if own and alike[own] <= LARGEST_FAMILY else []
        # HGNC names a pseudogene after its parent, and a member after its family.
        if not symbol.startswith("LOC") and not name.startswith("uncharacterized"):
            labels[-1].append(re.sub(r",? pseudogene( \d+)?$|(?<=\w),? member \w+( \(pseudogene\))?$", "", name))
    sizes = Counter(label for own in labels for label in own)
    number = {label: at for at, label in enumerate(label for label, size in sizes.items() if size > 1)}
    return [" ".join(str(number[label]) for label in own if label in number) for own in labels]


def write(path: Path, table: dict[str, object]) -> None:
    path.write_bytes(gzip.compress(json.dumps(table, separators=(",", ":"), sort_keys=True).encode(), mtime=0))
    print(f"{path.name}: {path.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
