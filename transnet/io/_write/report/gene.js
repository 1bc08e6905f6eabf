// The search, and a gene's own view.

// The tables have the rest.
const MOST_PARTNERS = 20, MOST_OFFERED = 8;

const genesWhere = (test) => indices(names.length).filter(test);
const positionOf = new Map(names.map((name, gene) => [name, gene]));

// The genes that go by each name, in the order in which a name is tried: as it is, in any case, and as an id.
const LOOKUPS = [
  [(name) => name, (gene) => [names[gene], labels[gene]]],
  [simplified, (gene) => [names[gene], labels[gene]]],
  [simplified, (gene) => content.genes.ids[gene]],
].map(([spelled, namesOf]) => {
  const genes = new Map();
  for (const gene of indices(names.length)) {
    for (const name of new Set(namesOf(gene).map(spelled))) genes.set(name, [...(genes.get(name) ?? []), gene]);
  }
  return (name) => genes.get(spelled(name));
});
const findGenes = (name) => LOOKUPS.map((lookUp) => lookUp(name)).find(Boolean) ?? [];

// One gene's name may itself have a comma or a space.
function termsOf(query) {
  const parted = (text, separator) => (findGenes(text).length ? [text] : text.split(separator).filter(Boolean));
  const texts = parted(query, /\s*[,;]\s*/).flatMap((part) => parted(part, /\s+/));
  const terms = texts.map((text) => ({ genes: findGenes(text), title: labels[findGenes(text)[0]] ?? text }));
  return terms.filter(({ title }, at) => terms.findIndex((other) => other.title === title) === at);
}

const genesStarting = (query) => genesWhere((gene) => labels[gene].toLowerCase().startsWith(query.toLowerCase()));
const geneButton = (gene) => element("button", labels[gene], { className: "link", onclick: () => chooseGene(gene) });
const listed = (items) => items.flatMap((item, at) => [at ? ", " : "", item].flat());

// Each fact gives any number of [heading, ...texts and elements] about the genes that the search found.

function partners(genes) {
  return Object.keys(content.kinds).map((kind) => {
    const table = tableOf("edges", kind), every = table.allRowsWith(genes), heading = `${content.kinds[kind].title} partners`;
    const rows = every.filter((row) => table.isChosen(row)), hidden = every.filter((row) => table.isOf(row)).length - rows.length;
    const cut = table.leftOut() ? " This file leaves out the weakest edges, so there may be more." : "";
    const marked = `${counted(hidden, "marked pair")}, which you have hidden.`;
    if (!rows.length) {
      const others = content.targets.filter((target) => every.some((row) => table.isChosen(row, target))).map(({ label }) => label);
      return [heading, hidden ? `Only ${marked}` : "None.", cut, others.length ? ` It has some in ${others.join(", ")}.` : ""];
    }
    const items = rows.slice(0, MOST_PARTNERS).map((row) => {
      const [a, b] = ["gene_a", "gene_b"].map((name) => positionOf.get(table.value(name, row)));
      return [geneButton(genes.includes(a) ? b : a), ` (${edgeText(table, row)})`];
    });
    const more = rows.length > items.length ? ` and ${(rows.length - items.length).toLocaleString("en")} more` : "";
    return [heading, ...listed(items), `${more}.`, hidden ? ` It also has ${marked}` : "", cut];
  });
}

function edgeText(table, row) {
  const value = table.value("partial_corr", row), isBorrowed = table.value("borrowed", row) === "yes";
  const marks = [table.value("relation", row), isBorrowed && "rests on the sources"].filter(Boolean);
  return `${value > 0 ? "+" : ""}${[value.toFixed(2), ...marks].join(", ")}`;
}

function edgesAmong(genes) {
  return Object.keys(content.kinds).map((kind) => {
    const table = tableOf("edges", kind), ends = (row) => ["gene_a", "gene_b"].map((name) => positionOf.get(table.value(name, row)));
    const rows = table.allRowsWith(genes).filter((row) => table.isOf(row) && ends(row).every((gene) => genes.includes(gene)));
    const texts = rows.map((row) => `${ends(row).map((gene) => labels[gene]).join(" with ")} (${edgeText(table, row)})`);
    const none = table.leftOut() ? "None among the rows that this file holds" : "None";
    return [`${content.kinds[kind].title} edges`, `${someOf(texts, MOST_PARTNERS) || none}.`];
  });
}

function testedPairs(genes) {
  if (!content.around.length || genes.some((gene) => content.around.includes(gene))) return [];
  const own = content.around.length === 1 ? labels[content.around[0]] : `the ${content.around.length} chosen genes`;
  return [["Tested", `Only against ${own}, so it may have other partners.`]];
}

function moduleOf(genes) {
  if (!state.target.modules.length) return [];
  const table = tableOf("modules"), [row] = table.rowsWith(genes);
  if (row === undefined) return [["Module", table.leftOut() ? "None among the rows that this file holds." : "None."]];
  const name = state.target.modules.find((text) => text.startsWith(`${table.value("module", row)}: `));
  return [["Module", `${name}. Its correlation with the module is ${table.value("membership", row).toFixed(2)}.`]];
}

function candidacy(genes) {
  const table = tableOf("candidates"), lists = tableOf("candidate_sets");
  if (!table) return [];
  const rows = table.rowsWith(genes).sort((a, b) => table.value("qval", a) - table.value("qval", b));
  const own = lists.rowsWith(genes).map((row) => lists.value("set", row));
  const found = rows.slice(0, MOST_OFFERED).map((row) => `${table.value("set", row)}, through ${table.value("seeds", row)}. `);
  const more = rows.length > found.length ? `The table has ${rows.length - found.length} more.` : "";
  const none = `No ${own.length ? "other " : ""}list${table.leftOut() ? " in this file" : ""}.`;
  return [
    ...(own.length ? [["On the list", `${someOf(own, MOST_OFFERED)}.`]] : []),
    ["Candidate for", ...(rows.length ? [...found, more] : [none])],
  ];
}

function rewiringOf(genes) {
  const table = tableOf("rewiring");
  if (!table) return [];
  const changes = table.rowsWith(genes).map((row) => {
    const [a, b, inA, inB] = ["group_a", "group_b", "coherence_a", "coherence_b"].map((name) => table.value(name, row));
    const sizes = inA === null ? "" : `: its coherence with its partners is ${inA.toFixed(2)} against ${inB.toFixed(2)}`;
    return `It is rewired between ${a} and ${b}${sizes}. `;
  });
  return [["Rewiring", ...(changes.length ? changes : ["None was shown for the gene alone."])]];
}

function rewiredSets(genes) {
  const table = tableOf("rewired_sets"), rows = table?.rowsWith(genes) ?? [];
  const sets = rows.slice(0, MOST_OFFERED).map((row) => {
    const of = (name) => table.value(name, row), term = of("top_gene_set") ? ` (${of("top_gene_set")})` : "";
    const inAll = `${of("in_all") || "no clear change in all"}, coherence ${of("coherence_a").toFixed(2)} against ${of("coherence_b").toFixed(2)}`;
    const left = of("without_factors") ? `it is ${of("without_factors")}, by ${Math.abs(of("beyond_factors")).toFixed(2)}` : "no change is shown";
    return element("div", `${of("gene_set")}${term}: ${inAll} in ${of("group_b")}. In what the hidden factors leave, ${left}.`);
  });
  const more = rows.length > sets.length ? `The table has ${rows.length - sets.length} more.` : "";
  return rows.length ? [["In a rewired set", ...sets, more]] : [];
}

// In the order of the page.
const GENE_FACTS = [partners, testedPairs, candidacy, moduleOf, rewiredSets, rewiringOf];

function absence(query) {
  const { absent, otherwise, other_names: otherNames } = content.genes, simple = simplified(query);
  const isQuery = (name) => simplified(name) === simple;
  const [reason] = absent.find(([, genes]) => genes.some(isQuery)) ?? [];
  const offer = (text, genes) => (genes.length ? [` ${text} `, ...listed(genes.slice(0, MOST_OFFERED).map(geneButton)), "."] : []);
  const aliased = genesWhere((gene) => otherNames[gene]?.split(" ").some(isQuery));
  return element("p", [
    element("strong", `${query} is not among the ${counted(names.length, "gene")} of these networks.`),
    reason || !aliased.length ? ` ${reason ?? otherwise}` : "",
    ...offer("It is another name of", aliased),
    ...(reason ? [] : offer("Names that start so:", genesStarting(query))),
  ]);
}

function panel(title, facts) {
  const entries = facts.flatMap(([heading, ...parts]) => [element("dt", heading), element("dd", parts)]);
  return [element("h3", `${title} in ${state.target.label}`), element("dl", entries)];
}

// What other analyses, which may have had more genes than the networks, found of such a gene.
function elsewhere(text) {
  const has = (...some) => some.some((name) => tableOf(name)?.rowsWith([text]).length);
  const facts = [has("candidates", "candidate_sets") && candidacy, rewiredSets, has("rewiring") && rewiringOf];
  const found = facts.filter(Boolean).flatMap((fact) => fact([text]));
  return found.length ? panel(text, found) : [];
}

function showGene() {
  const { terms } = state, found = terms.filter(({ genes }) => genes.length), absent = terms.filter(({ genes }) => !genes.length);
  const titles = (some) => some.map(({ title }) => title);
  const rest = (some, text) => (some.length > MOST_OFFERED ? [element("p", `${text}: ${titles(some.slice(MOST_OFFERED)).join(", ")}.`)] : []);
  byId("gene").hidden = !terms.length;
  byId("gene").replaceChildren(
    ...titles(absent.slice(0, MOST_OFFERED)).flatMap((text) => [absence(text), ...elsewhere(text)]),
    ...rest(absent, "Nor are these"),
    ...(found.length > 1 ? panel(`Between ${someOf(titles(found))}`, edgesAmong(state.genes)) : []),
    ...found.slice(0, MOST_OFFERED).flatMap(({ title, genes }) => panel(title, GENE_FACTS.flatMap((fact) => fact(genes)))),
    ...rest(found, "The network and the tables also show"),
  );
}
