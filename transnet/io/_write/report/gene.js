// The search, and a gene's own view.

// The tables have the rest.
const MOST_PARTNERS = 20, MOST_OFFERED = 8;

const simplified = (name) => name.toLowerCase().replace(/^(ens\w+)\.\d+$/, "$1");
const genesWhere = (test) => indices(names.length).filter(test);

function findGenes(query) {
  const among = (same) => genesWhere((gene) => same(names[gene]) || same(labels[gene]));
  const exact = among((name) => name === query), simple = simplified(query);
  return exact.length ? exact : among((name) => simplified(name) === simple);
}

const genesStarting = (query) => genesWhere((gene) => labels[gene].toLowerCase().startsWith(query.toLowerCase()));
const geneButton = (gene) => element("button", labels[gene], { className: "link", onclick: () => chooseGene(gene) });
const listed = (items) => items.flatMap((item, at) => [at ? ", " : "", item].flat());

// Each fact gives any number of [heading, ...texts and elements] about the genes that the search found.

function partners(genes) {
  const position = new Map(names.map((name, gene) => [name, gene]));
  return Object.keys(content.kinds).map((kind) => {
    const table = tableOf("edges", kind), rows = table.rowsWith(genes), heading = `${content.kinds[kind].title} partners`;
    const cut = table.leftOut() ? " This file leaves out the weakest edges, so there may be more." : "";
    if (!rows.length) {
      const others = content.targets.filter((target) => table.rowsWith(genes, target).length).map(({ label }) => label);
      return [heading, `None.${cut}`, others.length ? ` It has some in ${others.join(", ")}.` : ""];
    }
    const items = rows.slice(0, MOST_PARTNERS).map((row) => {
      const [a, b] = ["gene_a", "gene_b"].map((name) => position.get(table.value(name, row)));
      const value = table.value("partial_corr", row), isBorrowed = table.value("borrowed", row) === "yes";
      const marks = [table.value("relation", row), isBorrowed && "rests on the sources"].filter(Boolean);
      return [geneButton(genes.includes(a) ? b : a), ` (${value > 0 ? "+" : ""}${[value.toFixed(2), ...marks].join(", ")})`];
    });
    const more = rows.length > items.length ? ` and ${(rows.length - items.length).toLocaleString("en")} more` : "";
    return [heading, ...listed(items), `${more}.${cut}`];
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
  const name = state.target.modules.find((text) => text.startsWith(`${table.value("module", row)}:`));
  return [["Module", `${name}. Its correlation with the module is ${table.value("membership", row).toFixed(2)}.`]];
}

function candidacy(genes) {
  const table = tableOf("candidates");
  if (!table) return [];
  const rows = table.rowsWith(genes).sort((a, b) => table.value("qval", a) - table.value("qval", b));
  const lists = rows.slice(0, MOST_OFFERED).map((row) => `${table.value("set", row)}, through ${table.value("seeds", row)}. `);
  const more = rows.length > lists.length ? `The table has ${rows.length - lists.length} more.` : "";
  return [["Candidate for", ...(rows.length ? [...lists, more] : [table.leftOut() ? "No list in this file." : "No list."])]];
}

function rewiringOf(genes) {
  const table = tableOf("rewiring");
  if (!table) return [];
  const changes = table.rowsWith(genes).map((row) => {
    const [a, b, inA, inB] = ["group_a", "group_b", "coherence_a", "coherence_b"].map((name) => table.value(name, row));
    const sizes = inA === null ? "" : `: its coherence with its partners is ${inA.toFixed(2)} against ${inB.toFixed(2)}`;
    return `It is rewired between ${a} and ${b}${sizes}. `;
  });
  return [["Rewiring", ...(changes.length ? changes : ["None was shown."])]];
}

// In the order of the page.
const GENE_FACTS = [partners, testedPairs, candidacy, moduleOf, rewiringOf];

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

function showGene() {
  const { genes, query, target } = state;
  byId("gene").hidden = !query;
  if (!genes.length) return byId("gene").replaceChildren(query ? absence(query) : "");
  const facts = GENE_FACTS.flatMap((fact) => fact(genes));
  const entries = facts.flatMap(([heading, ...parts]) => [element("dt", heading), element("dd", parts)]);
  byId("gene").replaceChildren(element("h3", `${labels[genes[0]]} in ${target.label}`), element("dl", entries));
}
