// What every report's charts share. A user's text reaches the page only through textContent or plain().
"use strict";

const DATA = JSON.parse(byId("data").textContent);
const distinct = (lines, field) => [...new Set(lines.map((line) => line[field]))];
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Red to blue, which colour-blind readers can tell apart.
const RAMP = [[165, 42, 32], [226, 122, 66], [246, 221, 160], [132, 190, 192], [22, 98, 122]];

function shade(score) {
  const place = score * (RAMP.length - 1);
  const low = Math.min(Math.floor(place), RAMP.length - 2);
  const blend = (start, channel) => Math.round(start + (RAMP[low + 1][channel] - start) * (place - low));
  return `rgb(${RAMP[low].map(blend)})`;
}

// Plotly reads tags, links among them, in every text that it draws.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// As in page.py, what is not 0 never reads as 0, nor a part as the whole.
function fixed(value, places = 2) {
  if (value === null) return "undefined";
  if (value > 0 && value < 0.5 / 10 ** places) return `<${(1 / 10 ** places).toFixed(places)}`;
  const digits = { minimumFractionDigits: places, maximumFractionDigits: places };
  return value.toLocaleString("en", { ...digits, signDisplay: "negative" });
}
const percent = (share) => (share > 0.999 && share < 1 ? ">99.9%" : `${fixed(100 * share, 1)}%`);
const amount = (value) => (value === null ? "undefined" : value.toLocaleString("en", { maximumFractionDigits: 2 }));

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const SERIES = ["kept", "release", "bp", "ink", "jsd", "mpp", "rcp"];
const DASHES = ["2px,3px", "6px,4px", "14px,4px", "12px,3px,2px,3px"];

// The key is HTML, which wraps where Plotly's legend and labels would overlap or be cut off.
function keyEntry(tag, text, { color, dash = "none" }) {
  const entry = element(tag, { innerHTML: '<svg width="30" height="10"><path d="M0 5H30" stroke-width="2"/></svg>' });
  Object.assign(entry.querySelector("path").style, { stroke: color, strokeDasharray: dash });
  entry.append(text);
  return entry;
}

// Give each labelled trace a colour, and a dash once the colours run out, unless it has its own.
function styleSeries(series) {
  series.forEach((trace, index) => {
    const round = Math.floor(index / SERIES.length);
    const dash = round > 0 ? DASHES[round - 1] : undefined;
    trace.line = { color: colour(SERIES[index % SERIES.length]), dash, ...trace.line };
    trace.marker = { color: trace.line.color, ...trace.marker };
    trace.name = plain(trace.label);
  });
}

// Return the entry of a trace in the key, which hides and shows it.
function traceToggle(trace, chart) {
  const button = keyEntry("button", trace.label, trace.line);
  button.ariaPressed = true;
  button.onclick = () => {
    const wasHidden = trace.visible === false;
    trace.visible = wasHidden;
    button.ariaPressed = wasHidden;
    chart.paint();
  };
  return button;
}

function lineOfMark(mark, index) {
  return {
    type: "line", xref: "paper", x0: 0, x1: 1, y0: mark.y, y1: mark.y, layer: "below",
    line: { color: colour("muted"), width: 1, dash: DASHES[index % DASHES.length] },
  };
}

// Return an unseen box, which keeps a mark's line off the chart's edge.
function paddingOfMark(mark) {
  return { xref: "paper", x0: 0, x1: 1, ysizemode: "pixel", yanchor: mark.y, y0: -10, y1: 10, opacity: 0 };
}

function annotationOfNote(note, chartWidth) {
  return {
    y: note.y, text: plain(clipped(note.text, Math.floor((chartWidth - 30) / 6.4))),
    xref: "paper", x: 0, xanchor: "left", showarrow: false, bgcolor: "#fff", font: { color: colour("ink") },
  };
}

// A trace with a `label` is in the key. `marks` are lines across the chart, and `notes` are texts at its left edge.
function draw(id, traces, { x = {}, y = {}, marks = [], notes = [], shapes = [], ...layout } = {}) {
  const chart = byId(id);
  const [key, unzoom] = chart.parentElement.children;
  const series = traces.filter((trace) => "label" in trace);
  styleSeries(series);
  const markLines = marks.map(lineOfMark);

  // The ticks depend on the size and the zoom, so the chart is painted again whenever either changes.
  let zoom = {};
  const zoomed = (axis, range) => (range ? { ...axis, range, autorange: false } : axis);
  chart.paint = () => {
    unzoom.hidden = !zoom.x && !zoom.y;
    const width = chart.clientWidth;
    const height = chart.clientHeight;
    const roomForYLabels = y.labels ? 150 : 90;
    Plotly.react(chart, traces, structuredClone({
      width, height,
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
      margin: { l: 10, r: 16, t: 10, b: 10 },
      showlegend: false,
      hoverlabel: { bgcolor: "#fff", bordercolor: colour("line"), font: { color: colour("ink") }, namelength: -1 },
      bargap: 0.08,
      xaxis: fittedAxis(zoomed(x, zoom.x), Math.max(width - roomForYLabels, 60), true),
      yaxis: fittedAxis(zoomed(y, zoom.y), height - 140, false),
      shapes: [...shapes, ...markLines, ...marks.map(paddingOfMark)],
      annotations: notes.map((note) => annotationOfNote(note, width)),
      ...layout,
    }), { displayModeBar: false, showTips: false, doubleClick: false });
  };
  const resetZoom = () => {
    zoom = {};
    chart.paint();
  };
  const followZoom = (change) => {
    const hasMoved = (side) => Object.keys(change).some((name) => name.startsWith(`${side}axis.range`));
    const moved = ["x", "y"].filter(hasMoved);
    for (const side of moved) zoom[side] = [...chart.layout[`${side}axis`].range];
    if (moved.length) chart.paint();
  };

  key.replaceChildren(
    ...series.map((trace) => traceToggle(trace, chart)),
    ...marks.map((mark, index) => keyEntry("span", mark.text, markLines[index].line)),
  );
  unzoom.onclick = resetZoom;
  chart.ondblclick = resetZoom;
  chart.paint();
  for (const event of ["plotly_relayout", "plotly_doubleclick"]) chart.removeAllListeners(event);
  chart.on("plotly_doubleclick", resetZoom);
  chart.on("plotly_relayout", followZoom);
  resizing.observe(chart);
}

function fitToItsBox(chart) {
  if (chart.clientWidth !== chart.layout.width || chart.clientHeight !== chart.layout.height) chart.paint();
}
const resizing = new ResizeObserver((changes) => changes.forEach(({ target }) => fitToItsBox(target)));

// No script sees the paper's layout, so the page takes that width first. A viewBox scales any chart that is still too wide.
addEventListener("beforeprint", () => {
  document.body.classList.add("printing");
  for (const chart of document.querySelectorAll(".chart.js-plotly-plot")) {
    fitToItsBox(chart);
    const box = `0 0 ${chart.layout.width} ${chart.layout.height}`;
    for (const layer of chart.querySelectorAll(".main-svg")) layer.setAttribute("viewBox", box);
  }
});
addEventListener("afterprint", () => {
  document.body.classList.remove("printing");
  for (const layer of document.querySelectorAll(".main-svg")) layer.removeAttribute("viewBox");
});

// Plotly would take a swipe for a zoom, and the page could not scroll. A tap still reaches it, as a click.
addEventListener("touchstart", (event) => {
  if (event.target.closest(".chart")) event.stopPropagation();
}, { capture: true, passive: true });

function fillTable(id, rows) {
  const body = byId(id).tBodies[0];
  const headings = byId(id).tHead.rows[0].cells;
  body.replaceChildren();
  for (const cells of rows) {
    const row = body.insertRow();
    cells.forEach((content, column) => {
      const cell = row.insertCell();
      cell.dataset.label = headings[column].textContent;
      cell.append(content);
    });
  }
}
