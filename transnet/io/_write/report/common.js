// The page's data, what the reader has chosen, and small helpers.
// Text from the data goes only into textContent, attributes and Bokeh's canvas, never into markup.
"use strict";

const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);
const { names, labels } = content.genes;
// `terms` are the names in `query`, each with the positions of its genes. `genes` are those of them all.
const state = { target: content.targets[0], kind: content.kind, hideMarked: false, query: "", terms: [], genes: [] };

const indices = (count) => Array.from({ length: count }, (_, at) => at);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const someOf = (texts, most = 3) => texts.slice(0, most).join(", ") + (texts.length > most ? ` and ${texts.length - most} more` : "");
const simplified = (name) => name.toLowerCase().replace(/^(ens\w+)\.\d+$/, "$1");
const edgeNoun = (kind) => `${content.kinds[kind].title.toLowerCase()} edge`;
const colourOf = (value) => content.colours[value > 0 ? "positive" : "negative"];

function element(tag, children = [], properties = {}) {
  const result = Object.assign(document.createElement(tag), properties);
  result.append(...[children].flat());
  return result;
}

function download(blob, ...nameParts) {
  const href = URL.createObjectURL(blob), name = nameParts.join("_").replace(/[^\p{L}\p{N}_.-]+/gu, "_");
  element("a", [], { href, download: name.replace("_.", ".") }).click();
}
