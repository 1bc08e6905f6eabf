"""The report, as a file and in Chromium and Firefox, and the workbook of every result."""

import html
import json
import os
import re
import shutil
from xml.etree import ElementTree

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from planted_modules import Planted

import transnet as tn
from transnet import _store
from transnet.ggm import EDGE_TESTS, METHODS
from transnet.io._write import methods
from transnet.io._write.report import content

ODD = "</script><img src=x.png onerror=alert(1)> $$a$$ {{ 1 }} &amp; é"
TARGETS = ["target", "=" + ODD]
OPTIONS = {"gene_sets": {ODD: [f"S{j}" for j in range(10)]}, "traits": "age", "known": [("S35", ODD)]}
# Gives a part of the network's chart by its name.
PART = "Bokeh.documents.find(one => one.get_model_by_name('genes')).get_model_by_name"
FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


@pytest.fixture(scope="module")
def adata():
    """Every kind of result, under names that must stay text."""
    adata = Planted(sizes=(20, 12), genes=50, n_target=100, sources=1, loadings=(0.7, 0.8)).draw(0)
    adata.X[:, 33] += 2 * adata.X[:, 34] * (adata.obs["tissue"] == "target")
    adata.X[:, 35] += 2 * adata.X[:, 36]
    adata.obs["tissue"] = adata.obs["tissue"].cat.rename_categories({"source0": TARGETS[1]})
    adata.obs["age"], adata.obs_names = adata.X[:, 0], [f"patient{i}" for i in range(200)]
    adata.var["gene_symbol"] = [ODD if j == 36 else f"S{j}" for j in range(50)]
    tn.tl.network(adata, "tissue", target=TARGETS)
    tn.tl.modules(adata)
    tn.tl.sharing(adata)
    tn.tl.compare(adata, "tissue", *TARGETS)
    tn.tl.compare(adata, "tissue", TARGETS[1])
    tn.tl.candidates(adata, "tissue", target="target", genes={"mine": [f"S{j}" for j in range(8)]})
    tn.tl.evaluate(adata, "tissue", target="target", methods="scaled_lasso", n_folds=2)
    return adata


@pytest.fixture(scope="module")
def human():
    """One marked edge, one that is not, and a gene that went missing in each way."""
    genes = ["HBA1", "HBA2", "HMGCR", "SQLE", "ATP5A1", "JUN", "ALB", "XIST", "TP53"]
    values = np.random.default_rng(0).normal(size=(80, len(genes)))
    values[:, [1, 3]] += [2, 1] * values[:, [0, 2]]
    values[:, genes.index("XIST")] = 0
    adata = anndata.AnnData(values, var=pd.DataFrame(index=genes))
    tn.pp.select_gene_set(adata, [*genes[:-1], "INS"])
    tn.pp.filter_genes(adata)
    tn.tl.network(adata, None, mask_var=adata.var_names != "ALB", n_hidden=0, fdr=0.001)
    return adata


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


def chromium(webdriver, program, driver, downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = program
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*FLAGS.split(), "disable-sync", *["no-sandbox"] * as_root]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING", "performance": "ALL"})
    page = webdriver.Chrome(options, webdriver.ChromeService(driver))
    page.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})
    return page


def firefox(webdriver, program, driver, downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    for name, value in {"folderList": 2, "dir": str(downloads), "alwaysOpenPanel": False}.items():
        options.set_preference(f"browser.download.{name}", value)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, downloads):
    webdriver = pytest.importorskip("selenium.webdriver")
    start, program, driver = {
        "chromium": (chromium, shutil.which("chromium"), shutil.which("chromedriver")),
        "firefox": (firefox, shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")),
    }[request.param]
    if not (program and driver):
        pytest.skip(f"needs {request.param} and its driver")
    with start(webdriver, program, driver, downloads) as page:
        page.set_window_size(1300, 1000)
        yield page


def until(page, holds):
    from selenium.webdriver.support.wait import WebDriverWait

    WebDriverWait(page, 60, 0.05).until(holds)


def wait(page, condition):
    until(page, lambda _: page.execute_script(f"return {condition}"))


@pytest.fixture
def opened(browser, downloads, tmp_path):
    """Only Chromium gives its logs, which must have no complaint and no request for anything outside the folder."""

    def log(name):
        return browser.get_log(name) if browser.name != "firefox" else []

    def open_report(adata, **options):
        tn.io.write_report(adata, tmp_path / "report.html", **options)
        log("performance")
        browser.get((tmp_path / "report.html").as_uri())
        wait(browser, "document.body.dataset.ready")
        return browser

    yield open_report
    for path in downloads.iterdir():
        path.unlink()
    assert log("browser") == []
    events = (json.loads(entry["message"])["message"] for entry in log("performance"))
    urls = {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"}
    own = {(tmp_path / name).as_uri() for name in ("report.html", "elsewhere.html")}
    assert {url for url in urls if not url.startswith(("data:", "blob:"))} <= own


def column(page, table, number):
    cells = f"document.querySelectorAll('#{table} td:nth-child({number})')"
    return page.execute_script(f"return [...{cells}].map(cell => cell.textContent)")


def drawn(page, source, name):
    return page.execute_script(f"return Array.from({PART}('{source}').data.{name})")


def text(page, element):
    return page.find_element("id", element).get_attribute("textContent")


def headings(page):
    return [one.text for one in page.find_elements("css selector", "#findings h2") if one.is_displayed()]


def key_of(page):
    return page.execute_script("return [...document.querySelectorAll('#key li')].map(entry => entry.textContent)")


def modules_in_key(texts):
    return {said.split(":")[0] for said in texts if re.match(r"M\d+: ", said)}


def choose(page, control, number):
    page.find_elements("css selector", f"#{control} option")[number].click()


def search(page, query):
    page.find_element("id", "reset").click()
    page.find_element("id", "search").send_keys(query)
    return text(page, "gene")


def saved(page, button, path):
    """Press the button, and wait for the file that it should give."""
    page.execute_script(f"document.querySelector('{button}').click()")
    until(page, lambda _: path.exists() and path.stat().st_size)
    return path


def test_switching_searching_and_sorting(adata, opened):
    page = opened(adata, title=ODD, **OPTIONS)
    assert page.title == ODD
    assert column(page, "enrichment", 2) == [ODD]
    for number, kind in [(0, "direct"), (1, "coexpression"), (1, "direct")]:
        choose(page, "target", number)
        choose(page, "kind", int(kind != "direct"))
        edges = tn.get.edges(adata, TARGETS[number], kind=kind)
        assert headings(page)[2:] == [f"What was found in {TARGETS[number]}", "Across the groups"]
        assert [one.is_displayed() for one in page.find_elements("css selector", "section[id^=edges]")].count(True) == 1
        assert column(page, f"edges-{kind}", 4) == edges["symbol_b"].head(15).tolist()
        assert set(drawn(page, "genes", "label")) == {*edges["symbol_a"], *edges["symbol_b"]}
        assert len(drawn(page, "solid", "x0")) == (edges["qval_target"] <= 0.1).sum()
        assert len(drawn(page, "dashed", "x0")) == (edges["qval_target"] > 0.1).sum()

    view, own = search(page, "s35"), tn.get.edges(adata, TARGETS[1], gene="S35")
    assert f"Direct partners{ODD} (+0.{round(100 * own['partial_corr'][0])})" in view
    assert set(drawn(page, "names", "text")) >= {"S35", ODD}
    assert column(page, "edges-direct", 3) == own["symbol_a"].tolist()
    assert "ModuleM1: " in search(page, "S0")

    page.find_element("id", "reset").click()
    for _ in range(2):
        page.execute_script("document.querySelector('#modules th:nth-child(4) button').click()")
    expected = tn.get.modules(adata, TARGETS[1])["membership"].nlargest(15)
    np.testing.assert_allclose(np.array(column(page, "modules", 4), float), expected, atol=1e-3)
    assert not page.find_elements("tag name", "img")


def test_downloads(adata, opened, downloads):
    page = opened(adata, title=ODD, **OPTIONS)
    whole = pd.read_csv(saved(page, "#edges-direct .save-whole", downloads / "edges-direct_all.csv"))
    edges = tn.get.edges(adata)
    assert whole["target"].tolist() == edges["target"].replace(TARGETS[1], "'" + TARGETS[1]).tolist()
    assert whole["symbol_b"].tolist() == edges["symbol_b"].tolist()
    np.testing.assert_allclose(whole[["partial_corr", "qval"]], edges[["partial_corr", "qval"]], rtol=0.006)

    svg = ElementTree.parse(saved(page, "#save-svg", downloads / "network_target_direct.svg"))
    count = (edges["target"] == "target").sum()
    texts = [one.text for one in svg.findall(".//{*}text")]
    key = key_of(page)
    assert (texts[:2], texts[-len(key) :]) == ([ODD, text(page, "status")], key)
    assert key[0] == "positive partial correlation"
    assert len(svg.findall(".//{*}g/{*}line")) == count
    pixels = imread(saved(page, "#save-png", downloads / "network_target_direct.png"))
    assert pixels.shape[1] == 3 * int(svg.getroot().get("width"))
    assert (pixels[..., 0] > 2 * pixels[..., 1]).any(), "nothing is red"

    search(page, "S35")
    some = pd.read_csv(saved(page, "#edges-direct .save-filtered", downloads / "edges-direct_filtered.csv"))
    assert some["gene_b"].tolist() == tn.get.edges(adata, "target", gene="S35")["gene_b"].tolist()


def test_the_wheel_a_click_and_a_phone(adata, opened):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

    page = opened(adata)
    chart, span = page.find_element("id", "graph"), f"({PART}('x').end - {PART}('x').start)"
    at = drawn(page, "genes", "label").index("S35")
    x, y = (drawn(page, "genes", axis)[at] for axis in "xy")
    page.execute_script(f"{PART}('x').setv({{start: {x - 1}, end: {x + 1}}})")
    page.execute_script(f"{PART}('y').setv({{start: {y - 1}, end: {y + 1}}})")
    page.execute_script("document.getElementById('network').scrollIntoView()")
    ActionChains(page).move_to_element_with_offset(chart, -15, 0).pause(0.3).click().perform()
    wait(page, "document.getElementById('search').value === 'S35'")
    top, origin = page.execute_script("return scrollY"), ScrollOrigin.from_element(chart)
    ActionChains(page).scroll_from_origin(origin, 0, 50).perform()
    wait(page, f"scrollY > {top}")
    assert page.execute_script(f"return {span}") == pytest.approx(2)
    ActionChains(page).key_down(Keys.CONTROL).scroll_from_origin(origin, 0, -300).key_up(Keys.CONTROL).perform()
    wait(page, f"{span} < 1.9")

    if page.name == "firefox":  # its window cannot be made so narrow
        return
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        wait(page, "innerWidth === 360 && document.documentElement.scrollWidth <= 360")
    finally:
        page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_marked_pairs_and_genes_that_are_not_there(human, opened):
    page = opened(human, kind="coexpression")
    assert column(page, "edges-coexpression", 1)[:2] == ["HBA1", "HMGCR"]
    assert "marked" in text(page, "key")
    assert "including 1 marked pair" in text(page, "edges-coexpression")
    page.find_element("id", "hide-marked").click()
    assert column(page, "edges-coexpression", 1) == ["HMGCR"]
    assert set(drawn(page, "genes", "label")) == {"HMGCR", "SQLE"}
    assert "Direct partnersOnly 1 marked pair, which you have hidden." in search(page, "HBA1")

    reasons = {
        "xist": "It was filtered out, as a gene constant in at least one group.",
        "ENSG00000229807": "It was filtered out, as a gene constant in at least one group.",
        "INS": "It is in a supplied list, but the data lack it.",
        "ALB": "It is in the data, but was not among the genes chosen for the analysis.",
        "ATP5F1A": "It is another name of ATP5A1.",
        "TP53": "Only genes of a supplied list were analysed.",
    }
    for query, reason in reasons.items():
        assert search(page, query) == f"{query} is not among the 6 genes of these networks. {reason}"
        assert column(page, "edges-coexpression", 1) == []


def test_a_network_without_edges(adata, opened):
    page = opened(adata, target="target", fdr=1e-300)
    assert "no direct edges and no co-expression edges" in text(page, "findings")
    assert "stricter than that of the fit, so try the fit's 0.1" in text(page, "findings")
    assert column(page, "edges-direct", 1) == []


def test_tables_that_are_too_large_keep_each_targets_first_rows_and_say_so(adata, opened, monkeypatch):
    monkeypatch.setattr(content, "_MOST_BYTES", 80_000)
    page = opened(adata, fdr=1)
    count = page.find_element("css selector", "#edges-direct .count").text
    held, left_out = (int(n.replace(",", "")) for n in re.findall(r"([\d,]+) (?:further )?rows", count))
    assert (held + left_out, 15 < held < left_out) == (50 * 49 // 2, True)
    assert "of this table's 2,450 rows" in " ".join(text(page, "edges-direct").split())
    assert f"leaves out {left_out:,} weaker edges" in text(page, "status")
    choose(page, "target", 1)
    assert column(page, "edges-direct", 2) == tn.get.edges(adata, TARGETS[1], fdr=1)["gene_b"].head(15).tolist()


def test_the_page_says_what_is_rewired_and_what_the_factors_are(adata, opened):
    page = opened(adata)
    said, rewired = page.find_element("tag name", "body").get_attribute("textContent"), tn.get.rewiring(adata, *TARGETS)
    assert re.search(rf"of {len(rewired)} genes differs, (most clearly|namely) {rewired['symbol'].iloc[0]}", said)
    first = tn.get.factors(adata, "target").iloc[0]
    assert f"F1 ({first['variance_share']:.0%}): led by {first['genes'].split(',')[0]}" in said
    assert f"It is rewired between target and {TARGETS[1]}" in search(page, "S33")
    assert "None was shown" in search(page, tn.get.rewiring(adata, fdr=1)["symbol"].iloc[-1])


def test_back_and_reload_bring_back_the_page_that_the_controls_describe(adata, opened, downloads, tmp_path):
    page = opened(adata)
    choose(page, "target", 1)
    choose(page, "kind", 1)
    search(page, "S0")
    page.find_element("link text", "Methods").click()
    (tmp_path / "elsewhere.html").write_text('<!DOCTYPE html><link rel="icon" href="data:,">')
    page.get((tmp_path / "elsewhere.html").as_uri())
    for move in (page.back, page.refresh):
        move()
        wait(page, "document.body.dataset.ready")
        controls = [page.find_element("id", name).get_property("value") for name in ("target", "kind", "search")]
        assert controls == ["1", "coexpression", "S0"]
        assert f"What was found in {TARGETS[1]}" in headings(page)
        assert text(page, "gene").startswith(f"S0 in {TARGETS[1]}")
    page.find_element("id", "save-svg").send_keys(" ")
    until(page, lambda _: any(path.stat().st_size for path in downloads.glob("*_coexpression.svg")))
    title = ElementTree.parse(next(downloads.glob("*.svg"))).findall(".//{*}text")[1].text
    assert title.startswith(f"{TARGETS[1]}: {len(tn.get.edges(adata, TARGETS[1], kind='coexpression'))} co-expression")


def test_ids_and_lists_are_found_and_the_answer_is_in_sight(human, opened):
    page = opened(human)
    for query in ("ENSG00000113161", "ensg00000113161.17", "3156", "hmgcr,"):
        assert search(page, query).startswith("HMGCR in ")
    for query in ("HMGCR,SQLE", "hmgcr; ENSG00000104549", "HMGCR SQLE, HMGCR"):
        assert re.match(r"Between HMGCR, SQLE in .*Direct edgesHMGCR with SQLE \(\+", search(page, query))
    assert re.match(r"FOO is not among.*HBA1 in .*HMGCR in ", search(page, "HBA1, FOO, HMGCR"))
    assert column(page, "edges-direct", 1) == ["HBA1", "HMGCR"]

    page.find_element("id", "reset").click()
    page.execute_script("document.getElementById('methods').scrollIntoView()")
    page.find_element("id", "search").send_keys("JUN")
    assert 0 < page.execute_script("return document.getElementById('gene').getBoundingClientRect().top") < 300


def test_the_key_of_a_picture_has_only_the_modules_in_it(opened, downloads):
    cells = Planted(sizes=(20, 12), genes=50, n_target=100, sources=1, loadings=(0.7, 0.8)).draw(0)
    tn.tl.network(cells, "tissue", target="target", n_hidden=0, fdr=1e-6)
    tn.tl.modules(cells)
    page = opened(cells, kind="coexpression")
    assert modules_in_key(key_of(page)) == {"M1", "M2"}
    search(page, tn.get.modules(cells).query("module == 'M2'")["gene"].iloc[0])
    svg = ElementTree.parse(saved(page, "#save-svg", downloads / "network_target_coexpression.svg"))
    assert modules_in_key(one.text for one in svg.findall(".//{*}text")) == {"M2"}
    page.execute_script(f"{PART}('x').setv({{start: 1000, end: 1001}})")
    until(page, lambda _: not text(page, "key"))


def test_sharing_follows_the_kind_and_marks_the_other_sign(adata, opened, downloads):
    page = opened(adata)
    for number, (kind, title) in enumerate({"direct": "partial_corr", "coexpression": "coexpression"}.items()):
        choose(page, "kind", number)
        [section] = (one for one in page.find_elements("css selector", "section[id^=sharing]") if one.is_displayed())
        assert "These values are not those of the edges" in section.text
        assert page.find_element("css selector", f"#edges-{kind} th:nth-child(5)").text == title
        table = pd.read_csv(saved(page, f"#sharing-{kind} .save-whole", downloads / f"sharing-{kind}_all.csv"))
        shared = tn.get.sharing(adata, kind=kind)
        np.testing.assert_allclose(table[f"{title} in target"], shared["partial_corr in target"], rtol=0.006)

    # The strongest stored value is turned round.
    changed = adata.copy()
    values = _store.read_sharing(changed, "transnet_sharing").partial_corr[:, 0]
    values[values.argmax()] *= -1
    page, shared = opened(changed), tn.get.sharing(changed)
    marked = page.find_elements("css selector", "#sharing-direct td.other_sign_in.edge_in")
    assert [cell.get_property("textContent") for cell in marked] == [f"{shared['partial_corr in target'].min():.2f}"]


def test_a_rewired_module_has_its_term_its_genes_and_its_direction(opened):
    sterols = ["HMGCR", "HMGCS1", "SQLE", "FDFT1", "LSS", "MVD", "MVK", "IDI1", "DHCR7", "DHCR24", "MSMO1", "CYP51A1"]
    others = [name for name in tn.datasets.pbmc().var_names[:150] if name not in sterols]
    random = np.random.default_rng(0)
    values = random.normal(size=(200, len(sterols) + len(others)))
    values[:, : len(sterols)] += random.normal(size=(200, 1)) * np.repeat([[0.5], [2]], 100, axis=0)
    cells = anndata.AnnData(
        values, {"tissue": np.repeat(["tumour", "normal"], 100)}, pd.DataFrame(index=sterols + others)
    )
    tn.tl.network(cells, "tissue", target="tumour", n_hidden=0)
    tn.tl.compare(cells, "tissue", "tumour", "normal", n_hidden=0)
    page = opened(cells)
    assert headings(page)[0] == "What differs between tumour and normal"
    said = r"module of [^(]+ \([^)]*(sterol|alcohol)[^)]*\): looser in tumour, coherence 0\.[12]\d against 0\.[78]\d"
    assert re.search(said, text(page, "findings"))
    assert "In what they leave, it is looser in tumour, by 0." in text(page, "findings")
    assert re.search(said, search(page, "MVK"))
    assert len(column(page, "rewired_sets", 1)) == 1
    assert "In a rewired set" not in search(page, others[0])


def test_candidates_among_more_genes_than_the_network_has(opened):
    cells = Planted(sizes=(20,), genes=300, n_target=100, sources=1, loadings=(0.7, 0.8)).draw(0)
    genes = list(cells.var_names)
    tn.tl.network(cells, "tissue", target="target", mask_var=~cells.var_names.isin(genes[15:20]))
    tn.tl.candidates(cells, "tissue", target="target", genes={"mine": [*genes[:8], "FOO"]})
    page, found = opened(cells), tn.get.candidates(cells).set_index("gene")
    assert f"It has {len(found)} candidates, led by {found.index[0]}" in text(page, "findings")
    assert "Left out: FOO." in text(page, "findings")
    assert column(page, "candidates", 2) == found.index[:15].tolist()
    assert "On the listmine.Candidate forNo other list." in search(page, genes[0])
    for gene in (genes[10], genes[17]):
        assert f"Candidate formine, through {found.loc[gene, 'seeds']}." in search(page, gene)
        assert column(page, "candidates", 2) == [gene]


def written(adata, folder, *target, **options):
    tn.io.write_report(adata, folder / "report.html", *target, **options)
    return (folder / "report.html").read_text("utf-8")


def findings(page):
    """Those of the first target, by heading."""
    first = re.search(r"What was found in.*?</dl>", page, re.S)[0]
    found = re.findall(r"<dt>(.*?)</dt>\s*<dd>(.*?)</dd>", first, re.S)
    return {heading: html.unescape(re.sub(r"(<[^>]+>)+", "|", said)) for heading, said in found}


def test_the_findings_are_those_of_the_tables(adata, tmp_path):
    found = findings(written(adata, tmp_path, **OPTIONS | {"known": iter(OPTIONS["known"])}))
    assert f"50 genes were tested in 100 independent samples of target, with help from {TARGETS[1]}" in found["Data"]
    for kind, noun in {"direct": "direct edges", "coexpression": "co-expression edges"}.items():
        edges = tn.get.edges(adata, "target", kind=kind)
        assert f"{len(edges)} {noun} ({(edges['pval'] > 0.05).sum()} rest on the sources)" in found["Edges"]
        a, b, value = edges.loc[0, ["symbol_a", "symbol_b", "partial_corr"]]
        assert re.match(rf"{re.escape(f'{a} with {b}')} \([a-z ]+\+{value:.2f}\)", found[f"Strongest {noun}"])
    genes = tn.get.modules(adata, "target").query("module == 'M1'")["symbol"].tolist()
    assert f"|M1: {ODD} (10 of its {len(genes)} genes), led by {genes[0]}, {genes[1]} and " in found["Modules"]


def test_the_findings_count_the_known_pairs(adata, tmp_path):
    edges = tn.get.edges(adata, "target")
    known = edges[["gene_a", "gene_b"]].head(1)
    expected = len(edges) / (50 * 49 / 2)
    said = findings(written(adata, tmp_path, "target", known=known))["Known pairs"]
    assert f"|1 of {len(edges)} direct edges, where chance gives {expected:.2g} (p = " in said


def test_marked_pairs_that_differ_are_counted_apart(tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 6))
    values[:100, [1, 3]] += 2 * values[:100, [0, 2]]
    var = pd.DataFrame(index=["HBA1", "HBA2", "HMGCR", "SQLE", "JUN", "ALB"])
    cells = anndata.AnnData(values, {"tissue": np.repeat(["tumour", "normal"], 100)}, var)
    tn.tl.network(cells, "tissue", fdr=0.001)
    tn.tl.sharing(cells)
    tn.tl.compare(cells, "tissue", "tumour", "normal", fdr=0.001)
    page = written(cells, tmp_path)
    said = "1 co-expression edge, namely HMGCR with SQLE; and 1 more between neighbouring or related genes"
    assert (f"<li>{said}" in page, f"<li>1 of {said}" in page) == (True, True)


def test_the_findings_count_marked_pairs_apart(human, tmp_path):
    found = findings(written(human, tmp_path))
    assert found["Edges"].endswith(
        "has 1 direct edge and 1 co-expression edge. "
        "It also has 1 direct edge and 1 co-expression edge between neighbouring or related genes."
    )
    assert re.fullmatch(r"HMGCR with SQLE \(partial correlation \+0.\d\d\)\.", found["Strongest direct edges"])


def test_the_findings_of_a_gene_with_partners_and_of_one_without(human, tmp_path):
    tn.tl.network(one := human.copy(), None, around="HMGCR", n_hidden=0, fdr=0.001, key_added="one")
    assert findings(written(one, tmp_path, key="one"))["Strongest co-expressed partners"].startswith("SQLE (corr")
    tn.tl.network(one, None, around="JUN", n_hidden=0, fdr=0.001, key_added="none")
    assert "adding related tissues" in findings(written(one, tmp_path, key="none"))["What to try"]


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_format_gives_its_direct_edges(version, reference_folder, tmp_path):
    stored = anndata.read_h5ad(reference_folder / f"format_{version}.h5ad")
    page, edges = written(stored, tmp_path, "target"), tn.get.edges(stored, "target")
    assert f"has {len(edges)} direct edges" in findings(page)["Edges"]
    assert "edges-coexpression" not in page


def test_the_report_names_no_sample_and_only_the_targets_results(adata, tmp_path):
    page = written(adata, tmp_path, "target", **OPTIONS)
    assert "patient" not in page
    assert {"modules", "sharing", "differences"} & set(re.findall(r'<section id="(\w+)', page)) == {"modules"}


def test_levels_of_a_trait_that_are_donors_are_numbered(adata, tmp_path, caplog):
    cells, person = adata.copy(), np.arange(adata.n_obs) % 4
    private = {
        "SUBJID": ["Abelard", "Brunhild", "Cuthbert", "Dagobert"],
        "code": ["Wolfram", "Xenon", "Yttrium", "Zircon"],  # other names of the same people
        "origin": ["Donor_Q1", "Donor_Q2", "Donor_Q2", "Donor_Q1"],
        "who": ["ZQ-1016", "ZQ-1016", "ZQ-1256", "ZQ-1256"],
        "odd_one": ["Unlisted", "Unlisted", "Unlisted", "biopsy of Dagobert"],
    }
    plain = {"donor_sex": ["Female", "Male", "Female", "Male"], "stage": ["pT1", "pT2", "pT3", "pT3"]}
    for title, labels in (private | plain).items():
        cells.obs[title] = np.array(labels)[person]
    page = written(cells, tmp_path, "target", traits=[*private, *plain])
    assert {label for labels in private.values() for label in labels if label in page} <= {"Unlisted"}
    assert all(f'"{label}"' in page for label in ("Male", "pT1", "pT3", "unnamed level 4"))
    assert "'SUBJID' seem to be donors" in caplog.text


def test_the_donors_of_a_fit_are_not_named_under_any_title(adata, tmp_path):
    who = np.tile(["Abelard", "Brunhild", "Cuthbert", "Dagobert"], 25)
    cells = anndata.AnnData(adata.X[:100, :32], {"tissue": "blood", "who": who})
    tn.tl.network(cells, "tissue", donor_key="who")
    assert "in 100 cells of blood, each compared with those of its" in findings(written(cells, tmp_path))["Data"]
    tn.tl.network(cells, "who", target="Abelard", donor_key="who", key_added="each")
    assert not re.search("|".join(who[:4]), written(cells, tmp_path, key="each"))


def test_groups_that_are_donors_are_named_only_if_asked_for(adata, tmp_path):
    cells = anndata.AnnData(adata.X[:, 28:38], {"donor": np.repeat(["Abelard", "Brunhild", "Cuthbert"], [100, 97, 3])})
    tn.tl.network(cells, "donor", sources=["Abelard", "Brunhild", "Cuthbert"])
    tn.tl.sharing(cells)
    tn.tl.compare(cells, "donor", "Abelard", "Brunhild")
    page = written(cells, tmp_path)
    assert not re.search("Abelard|Brunhild|Cuthbert", page)
    assert "100 independent samples of unnamed group 1" in findings(page)["Data"]
    assert set(re.findall("Abelard|Brunhild|Cuthbert", written(cells, tmp_path, "Brunhild"))) == {"Brunhild"}


def test_the_workbook_has_every_result_and_explains_every_column(adata, tmp_path):
    tn.io.write_network(adata, tmp_path / "all.xlsx", **OPTIONS)
    book = pd.read_excel(tmp_path / "all.xlsx", sheet_name=None)
    tables = [name for name in tn.io._write.results.TABLES if name != "neighbour_enrichment"]
    assert list(book) == [*tables, "parameters", "legend", "methods"]
    assert book["modules"]["module"].tolist() == tn.get.modules(adata)["module"].tolist()
    np.testing.assert_allclose(book["sharing"]["qval_differs"], tn.get.sharing(adata)["qval_differs"])
    assert set(book["differences"]["group_a"]) == set(TARGETS)
    explained = set(map(tuple, book["legend"].dropna()[["table", "column"]].to_numpy()))
    assert explained == {(name, column) for name in list(book)[:-2] for column in book[name]}
    assert book["parameters"].set_index(["result", "parameter"])["value"]["networks", "method"] == "empirical_bayes"


@pytest.mark.parametrize(("method", "change"), [("scaled_lasso", 0), ("empirical_bayes", 1)])
def test_results_of_an_earlier_fit_are_left_out(adata, tmp_path, caplog, method, change):
    refitted = adata.copy()
    refitted.X[0, 0] += change
    tn.tl.network(refitted, "tissue", method=method)
    tn.io.write_network(refitted, tmp_path / "all.xlsx")
    assert not {"modules", "sharing"} & set(pd.read_excel(tmp_path / "all.xlsx", sheet_name=None))
    assert "Left out uns['transnet_sharing'], which is of an earlier fit" in caplog.text
    with pytest.raises(ValueError, match=r"Run tn\.tl\.modules"):
        tn.io.write_network(refitted, tmp_path / "modules.csv", table="modules")


def test_every_method_and_test_has_its_sentence():
    assert (set(methods._ESTIMATORS), set(methods._TESTS)) == (set(METHODS), set(EDGE_TESTS))


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({}, ["Stephens", "less weight", "(FDR) of 0.1", "co-expression"], ["Algorithm 2", "Leiden", "Hochberg"]),
        ({"method": "trans_clime_paper", "fdr": 0.05}, ["Algorithm 2", "No hidden", "of 0.05"], ["less weight"]),
        ({"method": "scaled_lasso", "test": "ant", "n_hidden": 2}, ["Ren et al", "beforehand: 2"], ["sources"]),
    ],
)
def test_the_methods_are_those_that_ran(tissues, tmp_path, options, said, unsaid):
    tn.tl.network(tissues, "tissue", target="target", **options)
    tn.io.write_report(tissues, tmp_path / "report.html")
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    paragraphs = page[page.index("<h2>Methods") : page.index("<h3>Parameters")]
    assert [phrase for phrase in said + unsaid if phrase in paragraphs] == said


def test_another_suffix_is_refused(adata, tmp_path):
    with pytest.raises(ValueError, match="HTML"):
        tn.io.write_report(adata, tmp_path / "report.pdf")
    assert not list(tmp_path.iterdir())
