"""The file formats of gene sets."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from io import StringIO
from pathlib import Path

from transnet._data.symbols import ID_COLUMNS, SYMBOL_COLUMNS, spelling
from transnet._gene_sets.ontology import Ontology, human_ontology
from transnet._utils.files import FilePath, lines, suffix
from transnet._utils.messages import listing, logger

GENE_HEADERS = (*SYMBOL_COLUMNS, *ID_COLUMNS, "gene", "genelist")
GAF_COLUMNS = 15


def read_sets(path: FilePath, ontology: FilePath | None = None) -> Mapping[str, list[str]]:
    path = Path(path)
    if suffix(path) == ".gaf":
        return _read_gaf(path, _read_obo(Path(ontology)) if ontology else replace(human_ontology(), source="GO.db"))
    if ontology is not None or suffix(path) == ".obo":
        raise ValueError(f"An OBO file goes with annotations: give a .gaf file first, not {path.name}, then the OBO.")
    sets = _read_gmt(path) if suffix(path) == ".gmt" else _read_list(path)
    if not any(sets.values()):
        raise ValueError(f"{path.name} holds no genes.")
    return sets


def distinct(genes: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for gene in genes if (name := gene.strip().strip("\"'"))))


def _read_gmt(path: Path) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(lines(path), 1):
        if not line.strip() or line.startswith("#"):
            continue
        fields = next(csv.reader([line], delimiter="\t"))
        if len(fields) < 2:
            raise ValueError(f"{path.name}, line {number}: a GMT line is a name, a description and genes, with tabs.")
        # Some Enrichr libraries put a weight after each gene: "TP53,1.0".
        name, genes = fields[0].strip(), distinct(re.sub(r",[-\d.]+$", "", gene) for gene in fields[2:])
        if sets.setdefault(name, genes) != genes:
            raise ValueError(f"{path.name}, line {number}: a second, different set is named {name!r}. Rename one.")
    return sets


def _read_list(path: Path) -> dict[str, list[str]]:
    name = Path(path.name.removesuffix(".gz")).stem
    content = [line for line in lines(path) if line.strip(' \t,;"')]
    # MSigDB's text and GRP files start with the set's name, then a remark on it.
    if len(content) > 1 and re.match(r">|#\s*https?:", content[1]) and not content[0].startswith("#"):
        name, content = content[0].strip(), content[2:]
    content = [line for line in content if not line.lstrip().startswith(("#", ">"))]
    # R's write.csv calls a vector "x".
    if content and content[0] in ('"x"', '"","x"'):
        content[0] = content[0].replace("x", "gene")
    for number, line in enumerate(content):
        delimiter = max("\t,;", key=line.count)
        header = [spelling(cell) for cell in next(csv.reader([line], delimiter=delimiter))]
        if columns := [header.index(known) for known in GENE_HEADERS if known in header]:
            rows = csv.reader(content[number + 1 :], delimiter=delimiter)
            return {name: distinct(row[columns[0]] for row in rows if len(row) > columns[0])}
    return {name: distinct(gene for line in content for gene in re.split(r"[\s,;]+", line.partition(" #")[0]))}


def _read_obo(path: Path) -> Ontology:
    import obonet

    text = "\n".join(lines(path))
    if "[Term]" not in text:
        raise ValueError(f"{path.name} is not an OBO file: it has no [Term].")
    graph = obonet.read_obo(StringIO(text), ignore_obsolete=False)
    names, obsolete, replacements, children = {}, {}, {}, defaultdict(list)
    for term, tags in graph.nodes(data=True):
        replacements.update({old: [term] for old in tags.get("alt_id", ())})
        if tags.get("is_obsolete") == "true":
            obsolete[term] = tags.get("name", term)
            if "replaced_by" in tags:
                replacements[term] = tags["replaced_by"]
            elif "consider" in tags:
                obsolete[term] += f"; see {', '.join(tags['consider'])}"
        else:
            names[term] = tags.get("name", term)
    for child, parent, relation in graph.edges(keys=True):
        if relation in ("is_a", "part_of", "BFO:0000050"):
            children[parent].append(child)
    release = graph.graph.get("data-version", "unknown").removeprefix("releases/").partition("/")[0]
    return Ontology(path.name, release, names, dict(children), replacements, obsolete, {})


def _read_gaf(path: Path, ontology: Ontology) -> Ontology:
    genes = defaultdict(set)
    for number, line in enumerate(lines(path), 1):
        if not line.strip() or line.startswith("!"):
            continue
        fields = line.split("\t")
        if len(fields) < GAF_COLUMNS:
            raise ValueError(
                f"{path.name}, line {number}: {len(fields)} tab-separated columns, where GAF has {GAF_COLUMNS} to 17."
            )
        symbol, qualifiers, term = (field.strip() for field in fields[2:5])
        if symbol and "NOT" not in qualifiers.upper().split("|"):
            successors = ontology.replacements.get(term, [])
            genes[successors[0] if len(successors) == 1 else term].add(symbol)
    if not genes:
        raise ValueError(f"{path.name} holds no annotations.")
    if strangers := [term for term in genes if term not in ontology.names]:
        logger.warning(
            f"{len(strangers)} of the {len(genes)} terms in {path.name} are not in GO release {ontology.release} "
            f"({listing(strangers, 3)}), so their genes count for no broader term. Use the OBO file of the same date."
        )
    source = f"{path.name}, {ontology.source}"
    names = ontology.names | {term: term for term in strangers}
    return replace(ontology, source=source, names=names, annotations={t: sorted(found) for t, found in genes.items()})
