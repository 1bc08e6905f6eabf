// The network as the reader sees it, with its title and key, saved as SVG or PNG. Bokeh's own picture has neither.

// In pixels.
const MARGIN = 16, SYMBOL_WIDTH = 22, TEXT_SIZE = 12, TITLE_SIZE = 17, LINE_SPACING = 1.5;
// A PNG has this many pixels for each of the page's, which is enough for print.
const PNG_SCALE = 3;
const FONT = "Helvetica, Arial, sans-serif", DASHES = "4 3";
const NOT_IN_XML = /[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g;

function shape(tag, attributes, children = []) {
  const result = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    result.setAttribute(name, typeof value === "number" ? Number(value.toFixed(2)) : value);
  }
  for (const child of [children].flat()) result.append(typeof child === "string" ? child.replace(NOT_IN_XML, " ") : child);
  return result;
}

// The line or the dot of an entry of the key, which the page shows too.
function keySymbol({ line, dot, dashed, alpha = 1 }, x = 0, y = 0) {
  const [width, height] = [SYMBOL_WIDTH, TEXT_SIZE], middle = height / 2;
  const stroke = { stroke: line, "stroke-width": 2.5, "stroke-dasharray": dashed ? DASHES : "none", opacity: alpha };
  const symbol = dot
    ? shape("circle", { cx: width / 2, cy: middle, r: middle - 1, fill: dot })
    : shape("line", { x1: 0, x2: width, y1: middle, y2: middle, ...stroke });
  return shape("svg", { x, y, width, height }, symbol);
}

function wrapped(text, size, width) {
  const ruler = Object.assign(element("canvas").getContext("2d"), { font: `${size}px ${FONT}` }), lines = [];
  for (const word of text.split(" ")) {
    if (lines.length && ruler.measureText(`${lines.at(-1)} ${word}`).width <= width) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines;
}

function networkShapes(graph) {
  const { left, top } = graph.view();
  const each = (name, draw) => {
    const { data } = graph.part(name);
    return Array.from(data.x ?? data.x0, (_, at) => draw(data, at));
  };
  const line = ({ x0, y0, x1, y1, colour, width, alpha }, at) => shape("line", {
    x1: left(x0[at]), y1: top(y0[at]), x2: left(x1[at]), y2: top(y1[at]),
    stroke: colour[at], "stroke-width": width[at], "stroke-opacity": alpha[at],
  });
  const dot = ({ x, y, size, colour, rim, alpha }, at) =>
    shape("circle", { cx: left(x[at]), cy: top(y[at]), r: size[at] / 2, fill: colour[at], stroke: rim[at], opacity: alpha[at] });
  const name = ({ x, y, lift, text }, at) => shape("text", { x: left(x[at]), y: top(y[at]) + lift[at] - 2 }, text[at]);
  const font = { "font-size": 11, "font-style": "italic", "text-anchor": "middle" };
  return [
    shape("g", { id: "edges" }, each("solid", line)),
    shape("g", { id: "edges-that-rest-on-the-sources", "stroke-dasharray": DASHES }, each("dashed", line)),
    shape("g", { id: "genes" }, each("genes", dot)),
    shape("g", { id: "halos", ...font, stroke: "white", "stroke-width": 4, "stroke-linejoin": "round" }, each("names", name)),
    shape("g", { id: "names", ...font }, each("names", name)),
  ];
}

function picture(graph) {
  const view = graph.view(), width = Math.ceil(view.width) + 2 * MARGIN, parts = [];
  let y = MARGIN;
  const write = (text, size, x = MARGIN) => {
    for (const line of wrapped(text, size, width - MARGIN - x)) {
      parts.push(shape("text", { x, y: y + 0.85 * size, "font-size": size }, line));
      y += LINE_SPACING * size;
    }
  };
  write(document.title, TITLE_SIZE);
  write(graph.title(), TEXT_SIZE);
  parts.push(shape("svg", { x: MARGIN, y, width: view.width, height: view.height }, networkShapes(graph)));
  y += view.height + MARGIN;
  for (const entry of graph.key()) {
    parts.push(keySymbol(entry, MARGIN, y));
    write(entry.text, TEXT_SIZE, MARGIN + SYMBOL_WIDTH + TEXT_SIZE / 2);
  }
  const height = Math.ceil(y + MARGIN), paper = shape("rect", { width, height, fill: "white" });
  const frame = { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT, fill: "#222222" };
  return new Blob([new XMLSerializer().serializeToString(shape("svg", frame, [paper, ...parts]))], { type: "image/svg+xml" });
}

async function asPng(svg) {
  const image = element("img", [], { src: URL.createObjectURL(svg) });
  await image.decode();
  const canvas = element("canvas", [], { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

async function savePicture(graph, format) {
  const svg = picture(graph);
  download(format === "png" ? await asPng(svg) : svg, "network", state.target.label, state.kind, `.${format}`);
}
