"""The Gene Ontology with one organism's annotations, and the human table that the package carries."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from transnet._genes.annotation import packaged
from transnet._utils.messages import listing, logger, unknown

GO_ID = re.compile(r"GO[:_ ]\s*(\d+)", re.IGNORECASE)
# Between the name of an obsolete term and the terms that GO suggests instead.
SUGGESTIONS = "; see "


def go_id(text: str) -> str | None:
    """The GO id in `text`, if it has one.

    >>> go_id("neuron differentiation (go_0030182)")
    'GO:0030182'
    """
    found = GO_ID.search(text)
    return f"GO:{found[1]}" if found else None


def wording(name: str) -> str:
    """The name of a set or term without case, or the difference between spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


@dataclass(frozen=True, eq=False)
class Ontology(Mapping[str, list[str]]):
    """Maps each GO id to the genes that are annotated to it or to a descendant."""

    source: str
    release: str
    names: dict[str, str] = field(repr=False)
    children: dict[str, list[str]] = field(repr=False)
    replacements: dict[str, list[str]] = field(repr=False)
    obsolete: dict[str, str] = field(repr=False)
    annotations: dict[str, list[str]] = field(repr=False)
    # A GAF file's other names for each of its symbols. Each belongs to that gene alone.
    ids: dict[str, list[str]] = field(default_factory=dict, repr=False)
    synonyms: dict[str, list[str]] = field(default_factory=dict, repr=False)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, term: str) -> list[str]:
        if term not in self.names:
            raise KeyError(term)
        seen, waiting = {term}, [term]
        while waiting:
            new = set(self.children.get(waiting.pop(), ())) - seen
            seen |= new
            waiting += new
        return sorted({gene for found in seen for gene in self.annotations.get(found, ())})

    def find(self, query: str) -> str:
        """The current id of the term that has this id or name, now or formerly."""
        term = go_id(query) or self._named(query)
        if term in self.names:
            return term
        successors = self.replacements.get(term, [])
        if len(successors) == 1 and successors[0] in self.names:
            logger.warning(f"{term} has been replaced by {successors[0]} ({self.names[successors[0]]}).")
            return successors[0]
        if term in self.obsolete:
            hint = f"Consider {listing(successors)}." if successors else "Choose a current term."
            raise ValueError(f"{term} ({self.obsolete[term]}) is obsolete in GO release {self.release}. {hint}")
        raise ValueError(f"{unknown('GO id', term, self.names)} This is GO release {self.release}.")

    def _named(self, query: str) -> str:
        former = {term: name.partition(SUGGESTIONS)[0] for term, name in self.obsolete.items()}
        terms = {wording(name).removeprefix("obsolete "): term for term, name in (former | self.names).items()}
        if (wanted := wording(query).removeprefix("obsolete ")) not in terms:
            raise unknown("GO term", query, sorted(self.names.values(), key=len))
        return terms[wanted]


@cache
def human_ontology() -> Ontology:
    return Ontology(**packaged("human_go"))
