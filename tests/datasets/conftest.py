"""A stand-in for GTEx's storage, on this machine."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

import transnet as tn

FILES = {
    "Kidney - Cortex": "gene_reads_v10_kidney_cortex.gct.gz",
    "Kidney - Medulla": "gene_reads_v10_kidney_medulla.gct.gz",
}
# Library sizes need many genes. The first few have a network.
N_DONORS, N_GENES, N_LINKED = 40, 300, 20


@pytest.fixture(scope="session")
def counts():
    """Genes by samples, for a cohort and for two tissues of the same donors."""
    study = tn.datasets.simulate("block", n_genes=N_LINKED, n_target=N_DONORS, n_source=N_DONORS, n_sources=len(FILES))
    rng = np.random.default_rng(0)
    levels = np.hstack([study.X, rng.normal(size=(study.n_obs, N_GENES - N_LINKED))])
    parts = np.split(rng.poisson(2 ** (9 + levels / 2)), 1 + len(FILES))
    genes = [f"ENSG{90000000000 + k}.1" for k in range(N_GENES)]
    tables = {"cohort": pd.DataFrame(parts[0].T, genes, [f"s{k}" for k in range(N_DONORS)])}
    for at, tissue in enumerate(FILES, 1):
        tables[tissue] = pd.DataFrame(parts[at].T, genes, [f"GTEX-D{k}-0{at}26-SM-5GZZ7" for k in range(N_DONORS)])
    return tables


def gct(table):
    rows = table.rename_axis("Name")
    rows.insert(0, "Description", [f"GENE{k}" for k in range(len(table))])
    return gzip.compress((f"#1.2\n{len(table)}\t{table.shape[1]}\n" + rows.to_csv(sep="\t")).encode())


class Storage(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/counts/")
        self.server.requested.append(name)
        if name not in self.server.files:
            return self.send_error(404)
        fault = self.server.faults.pop() if self.server.faults else None
        if isinstance(fault, int):
            return self.send_error(fault)
        self.send_response(200)
        if fault == "encoded":
            self.send_header("Content-Encoding", "gzip")
        if name in self.server.lengths:
            self.send_header("Content-Length", str(self.server.lengths[name]))
        self.end_headers()
        self.wfile.write(self.server.files[name][: 100 if fault == "cut off" else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def storage(counts, tmp_path, monkeypatch):
    """The server, whose `files`, `lengths` and next `faults` a test may change. Downloads go to its `cache`."""
    with HTTPServer(("127.0.0.1", 0), Storage) as server:
        server.files = {name: gct(counts[tissue]) for tissue, name in FILES.items()}
        server.lengths = {name: len(content) for name, content in server.files.items()}
        server.requested, server.faults, server.cache = [], [], tmp_path / "cache"
        monkeypatch.setenv("TRANSNET_GTEX_URL", f"http://127.0.0.1:{server.server_port}/counts/")
        monkeypatch.setenv("TRANSNET_GTEX_DIR", str(server.cache))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
