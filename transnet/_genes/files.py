"""The files of gene sets: GMT, OBO and GAF, and one list as people type it and as R and spreadsheets save it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from unicodedata import normalize

from transnet._genes.annotation import current_symbols
from transnet._genes.ontology import SUGGESTIONS, Ontology, human_ontology, wording
from transnet._genes.symbols import ENTREZ_COLUMNS, ID_COLUMNS, SYMBOL_COLUMNS, spelling
from transnet._utils.delimited import NUMBER, separator_of, split_lines
from transnet._utils.files import FilePath, lines, suffix
from transnet._utils.messages import listing, logger
from transnet._utils.workbook import WORKBOOK_SUFFIXES, sheet_rows

GAF_COLUMNS = 15
_HUMAN = "taxon:9606"
_OBO_TAGS = {"data-version", "id", "name", "alt_id", "is_a", "relationship", "is_obsolete", "replaced_by", "consider"}
_OBO_ENDING = re.compile(r"(\s\{[^{}]*\})?\s*((?<!\\)!.*)?$")
# The titles of a column of genes, from the best. A column of "gene names" may hold descriptions.
_TITLES = (
    *(title for title in SYMBOL_COLUMNS if "symbol" in title),
    *("gene", "genelist", *SYMBOL_COLUMNS, *ID_COLUMNS, *ENTREZ_COLUMNS),
)
# The titles of a column of terms, as clusterProfiler, msigdbr and decoupler have them.
_SET_TITLES = ("term", "gsname", "geneset", "pathway", "termname", "goid")
# What R and pandas call the one column of a list.
_UNTITLED = ("x", "V1", "0", "value")
# A table of genes has fewer columns than this, and a longer line is a list.
_WIDEST_TABLE = 500
_FIRST_LINES = 60


def read_sets(path: FilePath, ontology: FilePath | None = None) -> Mapping[str, list[str]]:
    path = Path(path)
    if suffix(path) == ".gaf":
        return _read_gaf(path, _read_obo(Path(ontology)) if ontology else replace(human_ontology(), source="GO.db"))
    if ontology is not None or suffix(path) == ".obo":
        raise ValueError(f"An OBO file goes with annotations: give a .gaf file first, not {path.name}, then the OBO.")
    sets = _read_gmt(path) if suffix(path) == ".gmt" else read_list(path)
    if not any(sets.values()):
        raise ValueError(f"{path.name} holds no genes.")
    return sets


def _read_gmt(path: Path) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(lines(path), 1):
        if not line.strip() or line.startswith("#"):
            continue
        fields = [field.strip().strip('"') for field in line.split("\t")]
        if len(fields) < 2:
            raise ValueError(f"{path.name}, line {number}: a GMT line is a name, a description and genes, with tabs.")
        # Some Enrichr libraries put a weight after each gene: "TP53,1.0".
        name, genes = fields[0], distinct(re.sub(r",[-\d.]+$", "", gene) for gene in fields[2:])
        if sets.setdefault(name, genes) != genes:
            raise ValueError(f"{path.name}, line {number}: a second, different set is named {name!r}. Rename one.")
    return sets


def _read_obo(path: Path) -> Ontology:
    header, *stanzas = re.split(r"(?m)^[ \t]*\[(\w+)\]", "\n".join(lines(path)))
    terms = [_tags(text) for kind, text in zip(stanzas[::2], stanzas[1::2], strict=True) if kind == "Term"]
    if not terms or not all(tags["id"] for tags in terms):
        raise ValueError(f"{path.name} is not an OBO file: it has no [Term], or one without an id.")
    names, obsolete, replacements, children = {}, {}, {}, defaultdict(list)
    for tags in terms:
        term, name = tags["id"][0], (tags["name"] or tags["id"])[0]
        replacements.update({old: [term] for old in tags["alt_id"]})
        if "true" not in tags["is_obsolete"]:
            names[term] = name
        elif tags["replaced_by"]:
            obsolete[term], replacements[term] = name, tags["replaced_by"]
        else:
            obsolete[term] = name + SUGGESTIONS + ", ".join(tags["consider"]) if tags["consider"] else name
        wholes = (link[-1] for link in map(str.split, tags["relationship"]) if link[0] in ("part_of", "BFO:0000050"))
        for parent in (*tags["is_a"], *wholes):
            children[parent].append(term)
    release = (_tags(header)["data-version"] or ["unknown"])[0].removeprefix("releases/").partition("/")[0]
    return Ontology(path.name, release, names, dict(children), replacements, obsolete, {})


def _tags(stanza: str) -> dict[str, list[str]]:
    """The values of each tag, without the {modifiers} and the ! comment that may follow them.

    >>> dict(_tags('is_a: GO:1 {source="x"} ! root\\nname: a: b'))
    {'is_a': ['GO:1'], 'name': ['a: b']}
    """
    tags = defaultdict(list)
    for tag, value in re.findall(r"(?m)^[ \t]*([\w-]+):[ \t]*(\S.*)", stanza):
        if tag in _OBO_TAGS:
            tags[tag].append(re.sub(r"\\(.)", r"\1", _OBO_ENDING.sub("", value).strip()))
    return tags


def _read_gaf(path: Path, ontology: Ontology) -> Ontology:
    genes, ids, is_human = defaultdict(set), defaultdict(set), False
    synonyms: dict[str, set[str]] = defaultdict(set)
    for number, line in enumerate(lines(path), 1):
        if not line.strip() or line.startswith("!"):
            continue
        fields = line.split("\t")
        if len(fields) < GAF_COLUMNS:
            raise ValueError(
                f"{path.name}, line {number}: {len(fields)} tab-separated columns, where GAF has {GAF_COLUMNS} to 17."
            )
        symbol, qualifiers, term = (field.strip() for field in fields[2:5])
        ids[symbol].add(fields[1].strip())
        synonyms[symbol].update(map(str.strip, fields[10].split("|")))
        is_human = is_human or fields[12].partition("|")[0] == _HUMAN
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
    annotations = {term: sorted(found) for term, found in genes.items()}
    own_ids, own_synonyms = _unshared(ids, is_human), _unshared(synonyms, is_human)
    return replace(ontology, source=source, names=names, annotations=annotations, ids=own_ids, synonyms=own_synonyms)


def _unshared(other_names: Mapping[str, set[str]], is_human: bool) -> dict[str, list[str]]:
    """Each symbol's other names, without those that also name another gene."""
    uses = Counter(name for names in other_names.values() for name in names)

    def is_own(name: str, symbol: str) -> bool:
        may_be_another = is_human and not set(current_symbols(name)) <= set(current_symbols(symbol))
        return bool(name) and uses[name] == 1 and name not in other_names and not may_be_another

    return {symbol: sorted(name for name in names if is_own(name, symbol)) for symbol, names in other_names.items()}


def distinct(genes: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for gene in genes if (name := gene.strip().strip("\"'"))))


def read_list(path: Path) -> dict[str, list[str]]:
    """The list by its name, or the lists of a table of terms and genes."""
    name = Path(path.name.removesuffix(".gz")).stem
    if suffix(path) in WORKBOOK_SUFFIXES:
        return _sets([cells for cells in sheet_rows(path) if any(cells)], name, path)
    # DepMap's "TP53 (7157)" is one name.
    joined = (re.sub(r"(?<=\S) \((\d+)\)", r"(\1)", line) for line in lines(path))
    content = [line for line in joined if line.strip(' \t,;"') and not re.fullmatch("sep=.", line)]
    # MSigDB's text and GRP files start with the set's name, then a remark on it.
    if len(content) > 1 and re.match(r">|#\s*https?:", content[1]) and not content[0].startswith("#"):
        name, content = content[0].strip(), content[2:]
    content = [line.partition(" #")[0] for line in content if not line.lstrip().startswith(("#", ">"))]
    # A vector as R or Python prints it.
    if content and re.match(r"\s*((\w+\s*(<-|=)\s*)?(c\(|\[[\"'])|\[1\] )", content[0]):
        return {name: distinct(found[1] for found in re.findall(r"([\"'])(.+?)\1", "\n".join(content)))}
    separator = separator_of(content[:_FIRST_LINES])
    if len(content) < 2 or any(line.count(separator) > _WIDEST_TABLE for line in content):
        return {name: _words(content)}
    # Under a title such as "Gene symbol" or "My genes", the spaces separate nothing.
    is_one_column = separator == " " and 2 * sum(" " in line.strip() for line in content) <= len(content)
    rows = split_lines(content, "\t" if is_one_column else separator, path.name)
    return _sets(rows, name, path)


def _sets(rows: list[list[str]], name: str, path: Path) -> dict[str, list[str]]:
    """One set, or one for each term if a column is titled so."""
    for start, header in enumerate(rows[:_FIRST_LINES]):
        titles = [spelling(title) for title in header]
        if _is_header(header) and (k := next((titles.index(t) for t in _SET_TITLES if t in titles), None)) is not None:
            by_term = defaultdict(list)
            for cells in (cells for cells in rows[start + 1 :] if len(cells) > max(k, 1) and cells[k]):
                by_term[wording(normalize("NFKC", cells[k])).rstrip(".")].append(cells)
            return {own[0][k]: _from_table([header, *own], path) for own in by_term.values()}
    return {name: _from_table(rows, path)}


def _words(texts: Iterable[str]) -> list[str]:
    return distinct(word for text in texts for word in re.split(r"[\s,;]+", text))


def _from_table(rows: list[list[str]], path: Path) -> list[str]:
    # R's write.table leaves out the title of the row names.
    if len(rows) > 1 and all(len(cells) == len(rows[0]) + 1 for cells in rows[1:]) and _is_header(rows[0]):
        rows = [["", *rows[0]], *rows[1:]]
    for start, header in enumerate(rows[:_FIRST_LINES]):
        titles = [spelling(title) for title in header]
        titled = [titles.index(title) for title in _TITLES if title in titles]
        for k in [*titled, *(k for k, title in enumerate(titles) if title.endswith("symbol"))]:
            cells = [cells[k] for cells in rows[start + 1 :] if len(cells) > k and cells[k] not in ("", "NA")]
            if len(header) == 1:
                return _words(cell for cells in rows[start + 1 :] for cell in cells)
            if not _is_prose(cells):
                return distinct(cells)
    titles_numbers = len(rows) > 1 and any(
        NUMBER.fullmatch(below) and title and not NUMBER.fullmatch(title)
        for title, below in zip(*rows[:2], strict=False)
    )
    if rows and (_is_header(rows[0]) or (titles_numbers and len(rows[0]) > 1)):
        rows = rows[1:]
    columns = [[cell for cell in cells if cell not in ("", "NA")] for cells in zip_longest(*rows, fillvalue="")]
    columns = [cells for cells in columns if cells]
    if len(columns) == 1:
        return _words(columns[0])
    # Numbers beside names are scores or row numbers, and would be mistaken for Entrez ids.
    names = [cells for cells in columns if not all(map(NUMBER.fullmatch, cells[1:] or cells))]
    if not names:
        ids = (
            cells for cells in columns if all(map(str.isdecimal, cells)) and cells[:2] not in (["0", "1"], ["1", "2"])
        )
        return distinct(cell for cells in ids for cell in cells)
    has_capitals = any(all(map(str.isupper, cells)) for cells in names)
    if len(names) > 1 and any(_is_prose(cells) or _is_labels(cells, has_capitals) for cells in names):
        raise ValueError(
            f"Cannot tell which column of {path.name} holds the genes: its first row is {listing(rows[0], 4)}. Give "
            "that column the title 'gene', or save it alone."
        )
    return _words(cell for cells in zip_longest(*names, fillvalue="") for cell in cells)


def _is_header(cells: list[str]) -> bool:
    return (any(cell in _UNTITLED for cell in cells[-1:]) and not any(cells[:-1])) or any(
        spelling(cell) in _TITLES for cell in cells
    )


def _is_prose(cells: list[str]) -> bool:
    return 2 * sum(" " in cell for cell in cells) > len(cells)


def _is_labels(cells: list[str], beside_capitals: bool) -> bool:
    """Whether a column has words or repeats, as descriptions and classes have and lists of genes have not."""
    words = sum(bool(re.fullmatch("[a-z]+" if beside_capitals else "[a-z]{6,}", cell)) for cell in cells)
    return 2 * words >= len(cells) or 2 * len(set(cells)) < len(cells)
