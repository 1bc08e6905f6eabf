"""Networks to GraphML, as Cytoscape reads it."""

from io import BytesIO
from pathlib import Path

import pandas as pd

from transnet._utils.messages import listing
from transnet.io._write.results import Results
from transnet.io._write.tables import NOT_IN_XML, texts_in


def write_graphml(results: Results, path: Path) -> None:
    import networkx as nx

    edges, nodes, genes = results.table("edges"), results.table("nodes"), results.networks.genes
    if (modules := results.tables(["modules"]).get("modules")) is not None:
        nodes = nodes.merge(modules, how="left")
    if refused := [name for name in texts_in(nodes) if NOT_IN_XML.search(name)]:
        raise ValueError(f".graphml cannot hold the control characters in {listing(refused)}. Rename, or write .csv.")
    targets = list(dict.fromkeys(nodes["target"]))
    # Cytoscape names a network by its "id", and labels a node with its "name".
    graph = nx.MultiGraph(id=", ".join(targets), name=", ".join(targets))
    for gene, symbol in zip(genes.names, genes.labels, strict=True):
        graph.add_node(gene, name=symbol, gene=gene, symbol=symbol)
    for label, rows in nodes.set_index("gene").groupby("target", sort=False):
        measures = rows.loc[:, "degree":].add_suffix(f" in {label}" if len(targets) > 1 else "")
        nx.set_node_attributes(graph, dict(zip(measures.index, _records(measures), strict=True)))

    # In a graph, "target" means an end of the edge.
    attributes = edges.loc[:, "partial_corr":].assign(
        weight=edges["partial_corr"].abs(),
        sign=edges["partial_corr"].gt(0).map({True: "positive", False: "negative"}),
        group=edges["target"],
    )
    ids = (f"e{row}" for row in range(len(edges)))
    graph.add_edges_from(zip(edges["gene_a"], edges["gene_b"], ids, _records(attributes), strict=True))
    nx.write_graphml(graph, xml := BytesIO())
    # A parser reads a bare carriage return as a new line.
    text = xml.getvalue().replace(b"\r", b"&#13;")
    # Cytoscape gives data to the element that it opened last, and networkx writes the graph's own data at the end.
    start, end = text.index(b"<node "), text.rindex(b"</graph>")
    own = text.rindex(b"<data ", start, end)
    path.write_bytes(text[:start] + text[own:end] + text[start:own] + text[end:])


def _records(table: pd.DataFrame) -> list[dict]:
    """Without what is missing, as Java cannot parse Python's "nan"."""
    return [{name: v for name, v in row.items() if not pd.isna(v)} for row in table.to_dict("records")]
