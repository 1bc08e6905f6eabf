"""R's two usual readers of xlsx see what was written."""

import numpy as np
import pytest

import transnet as tn

SYMBOLS = ["TP53", "=SUM(A1)", "<b>&\"x'", "é β", "2-Sep", "007", "http://a.org", "<r>x</r>"]


@pytest.mark.parametrize("reader", ["readxl::read_excel", "openxlsx::read.xlsx"])
def test_r_reads_the_workbook(real_r, tmp_path, reader):
    if not real_r(f"nzchar(system.file(package = '{reader.partition(':')[0]}'))")[0]:
        pytest.skip(f"needs {reader}")
    adata = tn.datasets.simulate("block", n_genes=len(SYMBOLS), n_sources=1)
    adata.var["gene_symbol"] = SYMBOLS
    tn.tl.network(adata, "tissue", target="target")
    tn.io.write_network(adata, path := str(tmp_path / "results.xlsx"), fdr=1)
    found, expected = real_r(reader)(path, sheet="edges"), tn.get.edges(adata, fdr=1)
    assert list(found.names) == list(expected.columns)
    for name in ("symbol_a", "symbol_b"):
        assert list(found.rx2(name)) == list(expected[name])
    np.testing.assert_allclose(list(found.rx2("partial_corr")), expected["partial_corr"], rtol=1e-14)
