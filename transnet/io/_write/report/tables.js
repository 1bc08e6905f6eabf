// The tables: filtered by the reader's choices, sorted, shown a page at a time, and saved as CSV.

const ROWS_IN_PAGE = 15;
// In characters: a longer text may wrap, and one that is longer still is folded until it is clicked.
const LONGEST_LINE = 36, LONGEST_TEXT = 80;
const GENE_COLUMNS = ["gene", "gene_a", "gene_b"];
const NAMING_COLUMNS = [...GENE_COLUMNS, "symbol", "symbol_a", "symbol_b", "genes"];
const IN_TARGET = "partial_corr in ";
// The sharing table shows these by the style of its cells, or only in its CSV, so that many targets fit the page.
const CELL_STYLES = ["edge_in", "stands_out", "other_sign_in"];
const NOT_IN_SHARING = [...CELL_STYLES, "pval_differs", "mean_partial_corr"];
// What a spreadsheet takes for the start of a formula, unless it is a number. The other exports have the same rule.
const FORMULA = /^(?![+-]\d*\.?\d+$)[=+\-@\t\r]/;
// Without this mark, Excel does not read a CSV file as UTF-8.
const BYTE_ORDER_MARK = "\ufeff";

function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${(FORMULA.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;
}

function textCell(text) {
  if (text.length <= LONGEST_TEXT) return element("td", text, { className: text.length > LONGEST_LINE ? "long" : "" });
  const end = text.lastIndexOf(" ", LONGEST_TEXT) + 1 || LONGEST_TEXT, [start, rest] = [text.slice(0, end), text.slice(end)];
  const more = element("button", "… show all", { className: "link", onclick: () => more.replaceWith(rest) });
  return element("td", [start, more], { className: "long" });
}

function numberCell(value, shaded) {
  if (value === null) return element("td");
  const text = shaded ? value.toFixed(2) : value && Math.abs(value) < 0.001 ? value.toExponential(1) : String(value);
  const result = element("td", text, { className: "number" });
  // At most 160 of 255, on which the digits can still be read.
  if (shaded) result.style.background = colourOf(value) + Math.round(160 * Math.abs(value)).toString(16).padStart(2, "0");
  return result;
}

class Table {
  constructor(data) {
    this.data = data;
    this.section = byId([data.name, data.kind].filter(Boolean).join("-"));
    this.byName = new Map(data.columns.map((column) => [column.name, column]));
    this.columns = data.columns.filter(({ name }) => name !== "target");
    if (data.name === "sharing") this.makeHeatmap();
    this.order = indices(data.n_rows);
    this.section.querySelector("thead").append(element("tr", this.columns.map((column) => this.heading(column))));
    this.steps = this.section.querySelectorAll("[data-step]");
    for (const button of this.steps) button.onclick = () => this.show(this.page + Number(button.dataset.step));
    this.section.querySelector(".save-filtered").onclick = () => this.save(this.rows, "filtered");
    this.section.querySelector(".save-whole").onclick = () => this.save(this.order, data.left_out ? "first_rows" : "all");
  }

  makeHeatmap() {
    const dropped = [...NOT_IN_SHARING, ...(this.byName.has("symbol_a") ? GENE_COLUMNS : [])];
    const place = ({ name }) => (/^(gene|symbol)_[ab]$/.test(name) ? 0 : name.startsWith(IN_TARGET) ? 1 : 2);
    this.columns = this.columns.filter(({ name }) => !dropped.includes(name)).sort((a, b) => place(a) - place(b));
  }

  // Undefined if the table has no such column.
  value(name, row) {
    const column = this.byName.get(name);
    return column?.levels[column.codes[row]];
  }

  isOf(row, target = state.target) {
    return (this.value("target", row) ?? target.label) === target.label;
  }

  isHidden(row) {
    return state.hideMarked && Boolean(this.value("relation", row));
  }

  isChosen(row, target = state.target) {
    return this.isOf(row, target) && !this.isHidden(row);
  }

  // The rows of any target that have one of these genes, hidden or not, in the order of the file. Candidates and
  // comparisons may have genes that the networks lack, which are given by their text, in any case.
  allRowsWith(genes) {
    const spellings = new Set(genes.flatMap((gene) => [names[gene], labels[gene]]));
    const texts = new Set(genes.filter((gene) => typeof gene === "string").map(simplified));
    const isWanted = (text) => spellings.has(text) || texts.has(simplified(text));
    const columns = NAMING_COLUMNS.filter((name) => this.byName.has(name)).map((name) => {
      const { levels, codes } = this.byName.get(name);
      // The genes of a factor may have a minus.
      const isListed = (text) => text.split(", ").some((label) => isWanted(label.replace(/^-/, "")));
      return { codes, matches: levels.map(name === "genes" ? isListed : isWanted) };
    });
    return indices(this.data.n_rows).filter((row) => columns.some(({ codes, matches }) => matches[codes[row]]));
  }

  rowsWith(genes) {
    return this.allRowsWith(genes).filter((row) => this.isChosen(row));
  }

  // How many of the chosen target's rows the file does not hold.
  leftOut() {
    if (!this.data.left_out || !this.byName.has("target")) return this.data.left_out;
    const { label } = state.target, held = this.order.filter((row) => this.value("target", row) === label).length;
    return (new Map(this.data.totals).get(label) ?? 0) - held;
  }

  heading(column) {
    const upright = column.name.startsWith(IN_TARGET);
    const words = column.name.slice(IN_TARGET.length).split(/(?<=_)/).flatMap((word) => [word, element("wbr")]);
    const button = element("button", upright ? words : column.title);
    const heading = element("th", button, { title: column.meaning, className: upright ? "upright" : "" });
    if (column.is_number) heading.classList.add("number");
    heading.onclick = () => this.sort(column, heading);
    return heading;
  }

  cell({ name, is_number: isNumber, shaded }, row) {
    const result = isNumber ? numberCell(this.value(name, row), shaded) : textCell(this.value(name, row));
    if (name.startsWith(IN_TARGET)) {
      const lists = (column) => `; ${this.value(column, row)}; `.includes(`; ${name.slice(IN_TARGET.length)}; `);
      for (const column of CELL_STYLES) result.classList.toggle(column, lists(column));
    }
    return result;
  }

  sort(column, heading) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const { compare } = new Intl.Collator("en", { numeric: true }), { levels, codes } = column;
    const ascending = column.is_number ? (a, b) => a - b : compare;
    const missingLast = (a, b) => (a === null) - (b === null) || sign * ascending(a, b);
    this.order.sort((a, b) => missingLast(levels[codes[a]], levels[codes[b]]));
    this.filter();
  }

  filter() {
    this.byGene = state.terms.length > 0 && NAMING_COLUMNS.some((name) => this.byName.has(name));
    const withGene = this.byGene && new Set(this.rowsWith(state.terms.flatMap(({ genes, title }) => (genes.length ? genes : title))));
    this.rows = this.order.filter((row) => (withGene ? withGene.has(row) : this.isChosen(row)));
    this.section.querySelector(".save-filtered").hidden = [0, this.order.length].includes(this.rows.length);
    this.show(0);
  }

  show(page) {
    this.page = page;
    const start = page * ROWS_IN_PAGE, shown = this.rows.slice(start, start + ROWS_IN_PAGE);
    const lines = shown.map((row) => element("tr", this.columns.map((column) => this.cell(column, row))));
    this.section.querySelector("tbody").replaceChildren(...lines);
    this.section.querySelector(".scroll").hidden = !lines.length;
    this.steps[0].disabled = page === 0;
    this.steps[1].disabled = start + ROWS_IN_PAGE >= this.rows.length;
    for (const button of this.steps) button.hidden = this.rows.length <= ROWS_IN_PAGE;
    const leftOut = this.leftOut(), marked = this.rows.filter((row) => this.value("relation", row)).length;
    this.section.querySelector(".count").textContent = [
      this.rows.length > ROWS_IN_PAGE ? `${start + 1} to ${start + shown.length} of ` : "",
      counted(this.rows.length, "row"),
      this.byGene ? ` with ${someOf(state.terms.map(({ title }) => title))}` : "",
      this.byName.has("target") ? ` in ${state.target.label}` : "",
      state.hideMarked && this.byName.has("relation") ? ", without marked pairs" : "",
      marked ? `, including ${counted(marked, "marked pair")}` : "",
      leftOut ? `. This file leaves out ${counted(leftOut, "further row")}.` : ".",
    ].join("");
  }

  save(rows, which) {
    const { columns } = this.data;
    const lines = [columns.map(({ title }) => title), ...rows.map((row) => columns.map(({ name }) => this.value(name, row)))];
    const text = lines.map((line) => `${line.map(csvField).join(",")}\r\n`).join("");
    download(new Blob([BYTE_ORDER_MARK, text], { type: "text/csv" }), this.section.id, which, ".csv");
  }
}

const tables = content.tables.map((data) => new Table(data));
const tableOf = (name, kind = "") => tables.find(({ data }) => data.name === name && data.kind === kind);
