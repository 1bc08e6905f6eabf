// What is drawn in the two charts: the network, and the calibration.

// In pixels: a letter's width, and a name's height with its margin.
const LETTER = 7, LINE = 16;
// In lengths of an edge of the layout: longer edges fade, and the view of one gene is at least this wide.
const LONG_EDGE = 3, NARROWEST_VIEW = 8;
// A network with fewer genes has room for larger dots, and for all its edges at full strength.
const SMALL_NETWORK = 150;
// The opacity of an edge between neighbouring or related genes.
const FAINT = 0.3;
const PLAIN_GENE = "#666666";

// The chosen edges, whose ends are positions in `nodes`.
function chosenNetwork() {
  const { nodes } = state.target.networks[state.kind], table = tableOf("edges", state.kind);
  const position = new Map(nodes.gene.map((gene, node) => [names[gene], node]));
  const edges = indices(table.data.n_rows).filter((row) => table.isChosen(row)).map((row) => ({
    ends: ["gene_a", "gene_b"].map((name) => position.get(table.value(name, row))),
    value: table.value("partial_corr", row),
    borrowed: table.value("borrowed", row) === "yes",
    marked: Boolean(table.value("relation", row)),
  }));
  const degree = nodes.gene.map(() => 0);
  for (const node of edges.flatMap(({ ends }) => ends)) degree[node] += 1;
  return { nodes, edges, degree, drawn: indices(degree.length).filter((node) => degree[node]) };
}

// By module. One beyond the palette takes a colour that none of these genes has, the most frequent first.
function moduleColours(ofGenes) {
  const counts = new Map(), palette = content.colours.modules;
  for (const module of ofGenes.filter((number) => number >= 0)) counts.set(module, (counts.get(module) ?? 0) + 1);
  const coloured = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, palette.length);
  const spare = palette.filter((_, module) => !coloured.includes(module));
  return new Map(coloured.sort((a, b) => a - b).map((module) => [module, palette[module] ?? spare.shift()]));
}

class Graph {
  constructor(part, onClick) {
    this.part = part;
    for (const axis of ["x", "y"]) part(axis).change.connect(() => this.nameSoon());
    const { selected } = part("genes");
    selected.properties.indices.change.connect(() => {
      if (!selected.indices.length) return;
      const { nodes, drawn } = this.network, gene = nodes.gene[drawn[selected.indices[0]]];
      selected.indices = [];
      onClick(gene);
    });
    // A finger must scroll the page, until the reader picks the tool that moves the network.
    if (matchMedia("(pointer: coarse)").matches) part("pan").active = false;
  }

  draw(keepView) {
    const { nodes, edges, degree, drawn } = (this.network = chosenNetwork()), { modules } = state.target;
    const focus = new Set(drawn.filter((node) => state.genes.includes(nodes.gene[node])));
    const isOwn = ({ ends }) => ends.some((node) => focus.has(node));
    // Beside the edges of the genes that were asked for, the rest are a grey background.
    const isLit = (edge) => !focus.size || isOwn(edge), near = new Set((this.lit = edges.filter(isLit)).flatMap(({ ends }) => ends));
    this.colours = moduleColours([...near].map((node) => nodes.module[node]));
    // Faded genes have no colour, so that the key need not list their modules.
    this.colour = (node) => (!modules.length ? PLAIN_GENE : (near.has(node) && this.colours.get(nodes.module[node])) || content.colours.none);
    const small = drawn.length < SMALL_NETWORK;
    for (const [name, borrowed] of [["solid", false], ["dashed", true]]) {
      const some = edges.filter((edge) => edge.borrowed === borrowed).sort((a, b) => isLit(a) - isLit(b));
      const [x0, y0, x1, y1] = [0, 1].flatMap((end) => [nodes.x, nodes.y].map((axis) => some.map(({ ends }) => axis[ends[end]])));
      const fading = (at) => (small ? 0.85 : Math.min(0.85, (LONG_EDGE / Math.hypot(x1[at] - x0[at], y1[at] - y0[at])) ** 1.3));
      this.part(name).data = {
        x0, y0, x1, y1,
        colour: some.map((edge) => (isLit(edge) ? colourOf(edge.value) : content.colours.none)),
        width: some.map((edge) => 0.6 + isOwn(edge) + 4 * Math.abs(edge.value)),
        alpha: some.map((edge, at) => (edge.marked ? FAINT : 1) * (isOwn(edge) ? 1 : fading(at) * (focus.size ? 0.5 : 1))),
      };
    }
    this.size = (node) => (focus.has(node) ? 18 : Math.min(15, (small ? 7 : 4) + 1.6 * Math.sqrt(degree[node])));
    this.part("genes").data = {
      x: drawn.map((node) => nodes.x[node]),
      y: drawn.map((node) => nodes.y[node]),
      size: drawn.map(this.size),
      colour: drawn.map(this.colour),
      alpha: drawn.map((node) => (near.has(node) ? 1 : 0.2)),
      rim: drawn.map((node) => (focus.has(node) ? "black" : "white")),
      label: drawn.map((node) => labels[nodes.gene[node]]),
      degree: drawn.map((node) => degree[node]),
      module: drawn.map((node) => modules[nodes.module[node]] ?? "none"),
    };
    this.toName = [...near].sort((a, b) => focus.has(b) - focus.has(a) || degree[b] - degree[a]);
    byId("drawing").classList.toggle("empty", !edges.length);
    if (!keepView) this.frame([...near], focus.size ? NARROWEST_VIEW : 2);
    this.name();
  }

  title() {
    const { nodes, edges, drawn } = this.network, leftOut = tableOf("edges", state.kind).leftOut();
    const marked = edges.filter((edge) => edge.marked).length;
    const highlighted = drawn.map((node) => nodes.gene[node]).filter((gene) => state.genes.includes(gene));
    return [
      `${state.target.label}: ${counted(edges.length - marked, edgeNoun(state.kind))} at an FDR of ${state.target.fdr}`,
      marked ? `, and ${counted(marked, "marked pair")}` : "",
      edges.length ? `, among ${counted(drawn.length, "gene")}.` : ".",
      state.hideMarked ? " Marked pairs are hidden." : "",
      highlighted.length ? ` The edges of ${someOf(highlighted.map((gene) => labels[gene]))} are highlighted.` : "",
      leftOut ? ` This file leaves out ${counted(leftOut, "weaker edge")}.` : "",
    ].join("");
  }

  // An entry for each kind of line and dot that is in view.
  key() {
    const { nodes } = this.network, { modules } = state.target, measure = content.kinds[state.kind].measure.toLowerCase();
    const inView = this.inView(), edges = this.lit.filter(({ ends }) => ends.some(inView));
    const seen = this.toName.filter(inView), used = new Set(seen.map((node) => nodes.module[node]));
    const dots = [...this.colours].map(([module, dot]) => ({ text: modules[module], dot, drawn: used.has(module) }));
    const rest = modules.length ? [...used].filter((module) => !this.colours.has(module)) : [];
    return [
      { text: `positive ${measure}`, line: content.colours.positive, drawn: edges.some(({ value }) => value > 0) },
      { text: `negative ${measure}`, line: content.colours.negative, drawn: edges.some(({ value }) => value <= 0) },
      { text: "rests on the sources", line: PLAIN_GENE, dashed: true, drawn: edges.some(({ borrowed }) => borrowed) },
      { text: "marked: neighbouring or related genes", line: content.colours.positive, alpha: FAINT, drawn: edges.some(({ marked }) => marked) },
      { text: "edges of other genes", line: content.colours.none, drawn: this.network.edges.filter(({ ends }) => ends.some(inView)).length > edges.length },
      ...dots,
      { text: rest.some((module) => module >= 0) ? "other modules, or none" : "no module", dot: content.colours.none, drawn: rest.length },
    ].filter((entry) => entry.drawn);
  }

  frame(shown, narrowest) {
    for (const axis of ["x", "y"]) {
      const values = shown.length ? shown.map((node) => this.network.nodes[axis][node]) : [0];
      const [low, high] = [Math.min, Math.max].map((end) => values.reduce((a, b) => end(a, b)));
      const half = 0.56 * Math.max(high - low, narrowest) + 0.3;
      this.part(axis).setv({ start: (low + high) / 2 - half, end: (low + high) / 2 + half });
    }
  }

  // The size of the view in pixels, and the functions that give a point's place in it, from the top left.
  view() {
    const { width, height } = byId("graph").getBoundingClientRect(), [x, y] = [this.part("x"), this.part("y")];
    const left = (value) => (width * (value - x.start)) / (x.end - x.start);
    return { width, height, left, top: (value) => (height * (y.end - value)) / (y.end - y.start) };
  }

  // Gives the test of whether a node is in view.
  inView() {
    const ranges = ["x", "y"].map((axis) => [this.network.nodes[axis], this.part(axis)]);
    return (node) => ranges.every(([values, { start, end }]) => start <= values[node] && values[node] <= end);
  }

  nameSoon() {
    clearTimeout(this.waiting);
    this.waiting = setTimeout(() => this.name(), 80);
  }

  // Name as many of the genes in view as there is room for, the most connected first, and renew the key.
  name() {
    const { nodes } = this.network, view = this.view(), boxes = [], named = { x: [], y: [], text: [], lift: [] };
    for (const node of this.toName.filter(this.inView())) {
      const text = labels[nodes.gene[node]], half = (LETTER * text.length) / 2 + LETTER;
      const [left, top] = [view.left(nodes.x[node]), view.top(nodes.y[node])];
      if (boxes.some((box) => Math.abs(box.left - left) < box.half + half && Math.abs(box.top - top) < LINE)) continue;
      boxes.push({ left, top, half });
      named.x.push(nodes.x[node]);
      named.y.push(nodes.y[node]);
      named.text.push(text);
      named.lift.push(-1 - this.size(node) / 2);
    }
    this.part("names").data = named;
    byId("key").replaceChildren(...this.key().map((entry) => element("li", [keySymbol(entry), entry.text])));
  }
}

function drawCalibration(part) {
  const { bins, every, edges, expected, spread } = state.target.networks[state.kind].calibration;
  const [left, right] = [bins.slice(0, -1), bins.slice(1)], floor = (counts) => counts.map((n) => Math.max(n, 0.5));
  const middle = left.map((start, at) => (start + right[at]) / 2);
  part("bars").data = { left, right, middle, every: floor(every), edges: floor(edges), expected: floor(expected) };
  part("x").setv({ start: bins[0], end: bins.at(-1) });
  part("y").setv({ start: 0.5, end: 3 * Math.max(...every, ...expected) });
  byId("spread").textContent = `${state.target.label}, ${edgeNoun(state.kind)}s: spread ${spread.toFixed(2)}`;
}
