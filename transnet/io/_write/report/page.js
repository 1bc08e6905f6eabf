// The reader's choices, and what follows from them.

const MOST_SUGGESTIONS = 30;

let graph, histogram;

function update({ keepView = false } = {}) {
  const chosen = { target: String(content.targets.indexOf(state.target)), kind: state.kind };
  for (const [choice, value] of Object.entries(chosen)) {
    for (const part of document.querySelectorAll(`[data-${choice}]`)) part.hidden = part.dataset[choice] !== value;
  }
  showGene();
  for (const table of tables) table.filter();
  graph.draw(keepView);
  byId("status").textContent = graph.title();
  drawCalibration(histogram);
  remember();
}

// The page keeps the choices for Back and Reload. A browser would put back the controls alone, and tell no one.
function remember() {
  const { target, kind, hideMarked, query } = state;
  history.replaceState({ target: target.label, kind, hideMarked, query }, "");
}

function recall() {
  const { target, kind, hideMarked = false, query = "" } = history.state ?? {};
  byId("target").value = Math.max(content.targets.findIndex(({ label }) => label === target), 0);
  byId("kind").value = kind in content.kinds ? kind : content.kind;
  byId("hide-marked").checked = hideMarked;
  byId("search").value = query;
}

function showAnswer() {
  const { top } = byId("gene").getBoundingClientRect();
  const isInSight = byId("controls").getBoundingClientRect().bottom <= top && top <= innerHeight / 2;
  if (state.query && !isInSight) byId("network").scrollIntoView();
}

function chooseGene(gene, options) {
  byId("search").value = labels[gene];
  Object.assign(state, { genes: [gene], terms: [{ genes: [gene], title: labels[gene] }], query: labels[gene] });
  update(options);
}

function readControls(options) {
  const query = byId("search").value.trim(), starting = query ? genesStarting(query).slice(0, MOST_SUGGESTIONS) : [];
  byId("suggestions").replaceChildren(...starting.map((gene) => element("option", [], { value: labels[gene] })));
  state.target = content.targets[byId("target").value];
  state.kind = byId("kind").value;
  state.hideMarked = byId("hide-marked").checked;
  if (query !== state.query) Object.assign(state, { query, terms: termsOf(query) });
  state.genes = state.terms.flatMap(({ genes }) => genes);
  update(options);
}

async function start() {
  histogram = await histogramChart();
  graph = new Graph(await graphChart(), (gene) => chooseGene(gene, { keepView: true }));
  byId("target").onchange = byId("kind").onchange = () => readControls();
  byId("hide-marked").onchange = () => readControls({ keepView: true });
  byId("search").oninput = () => {
    readControls();
    showAnswer();
  };
  byId("reset").onclick = () => {
    byId("search").value = "";
    readControls();
  };
  for (const format of ["svg", "png"]) byId(`save-${format}`).onclick = () => savePicture(graph, format);
  // A link within the page starts an entry of its own in the history.
  onhashchange = remember;
  recall();
  readControls();
  document.body.dataset.ready = "true";
}

start();
