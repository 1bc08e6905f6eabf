// The two Bokeh charts, empty. Each gives the function that finds its parts by their names.

const sourceOf = (name, columns) => new Bokeh.ColumnDataSource({ name, data: Object.fromEntries(columns.map((column) => [column, []])) });
const fields = (columns) => Object.fromEntries(Object.entries(columns).map(([property, field]) => [property, { field }]));

function figure(options) {
  const [x_range, y_range] = ["x", "y"].map((name) => new Bokeh.Range1d({ name, start: 1, end: 2 }));
  const chart = Bokeh.Plotting.figure({ sizing_mode: "stretch_both", x_range, y_range, ...options });
  chart.toolbar.logo = null;
  chart.grid.visible = false;
  return chart;
}

async function shown(chart, id) {
  await Bokeh.Plotting.show(chart, byId(id));
  return (name) => chart.document.get_model_by_name(name);
}

function graphChart() {
  // The wheel alone scrolls the page. A pinch on a trackpad comes as the wheel with Ctrl.
  const wheel = new Bokeh.WheelZoomTool({ modifiers: { ctrl: true } });
  const chart = figure({ tools: [new Bokeh.PanTool({ name: "pan" }), wheel, "box_zoom", "zoom_in", "zoom_out"], active_scroll: wheel });
  chart.axis.visible = false;
  for (const [name, dashes] of [["solid", []], ["dashed", [4, 3]]]) {
    const columns = { x0: "x0", y0: "y0", x1: "x1", y1: "y1", line_color: "colour", line_width: "width", line_alpha: "alpha" };
    chart.segment({ source: sourceOf(name, Object.values(columns)), ...fields(columns), line_dash: { value: dashes } });
  }
  const dots = chart.scatter({
    source: sourceOf("genes", ["x", "y", "size", "colour", "alpha", "rim", "label", "degree", "module"]),
    ...fields({ x: "x", y: "y", size: "size", fill_color: "colour", line_color: "rim", fill_alpha: "alpha", line_alpha: "alpha" }),
  });
  dots.nonselection_glyph = null;
  chart.text({
    source: sourceOf("names", ["x", "y", "text", "lift"]),
    ...fields({ x: "x", y: "y", text: "text", y_offset: "lift" }),
    text_color: "#222222", text_font: "sans-serif", text_font_size: "11px", text_font_style: "italic",
    text_align: "center", text_baseline: "bottom",
    // On white, a name can be read where many edges run under it.
    background_fill_color: "white", background_fill_alpha: 0.75,
  });
  const tooltips = [["gene", "@label"], ["edges", "@degree"], ["module", "@module"]];
  chart.add_tools(new Bokeh.HoverTool({ renderers: [dots], tooltips }), new Bokeh.TapTool({ renderers: [dots] }));
  return shown(chart, "graph");
}

function histogramChart() {
  const chart = figure({ tools: "save", y_axis_type: "log", x_axis_label: "z", y_axis_label: "Pairs" });
  const source = sourceOf("bars", ["left", "right", "middle", "every", "edges", "expected"]);
  for (const [top, color, legend_label] of [["every", content.colours.none, "all pairs"], ["edges", content.colours.edges, "edges"]]) {
    chart.quad({ source, ...fields({ left: "left", right: "right", top }), bottom: 0.5, color, legend_label });
  }
  chart.line({ source, ...fields({ x: "middle", y: "expected" }), color: "black", legend_label: "standard normal" });
  return shown(chart, "histogram");
}
