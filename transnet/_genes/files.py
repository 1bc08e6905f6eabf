"""The file formats of gene sets."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from transnet._genes.annotation import current_symbols
from transnet._genes.lists import distinct, read_list
from transnet._genes.ontology import SUGGESTIONS, Ontology, human_ontology
from transnet._utils.files import FilePath, lines, suffix
from transnet._utils.messages import listing, logger

GAF_COLUMNS = 15
_HUMAN = "taxon:9606"
_OBO_TAGS = {"data-version", "id", "name", "alt_id", "is_a", "relationship", "is_obsolete", "replaced_by", "consider"}
_OBO_ENDING = re.compile(r"(\s\{[^{}]*\})?\s*((?<!\\)!.*)?$")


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
