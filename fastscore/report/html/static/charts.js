// What every report's charts share. A user's text reaches the page only through textContent or plain().
"use strict";

const byId = (id) => document.getElementById(id);
const DATA = JSON.parse(byId("data").textContent);
const distinct = (lines, field) => [...new Set(lines.map((line) => line[field]))];
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Red to blue, which colour-blind readers can tell apart.
const RAMP = [[165, 42, 32], [226, 122, 66], [246, 221, 160], [132, 190, 192], [22, 98, 122]];

function shade(score) {
  const place = score * (RAMP.length - 1);
  const low = Math.min(Math.floor(place), RAMP.length - 2);
  return `rgb(${RAMP[low].map((start, at) => Math.round(start + (RAMP[low + 1][at] - start) * (place - low)))})`;
}

// Plotly reads tags, links among them, in every text that it draws.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// As in page.py, what is not 0 never reads as 0, nor a part as the whole.
function fixed(value, places = 2) {
  if (value === null) return "undefined";
  if (value > 0 && value < 0.5 / 10 ** places) return `<${(1 / 10 ** places).toFixed(places)}`;
  return value.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places, signDisplay: "negative" });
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

// A trace with a `label` is in the key. `marks` are lines across the chart, and `notes` are texts at its left edge.
function draw(id, traces, { x = {}, y = {}, marks = [], notes = [], shapes = [], ...layout } = {}) {
  const chart = byId(id), [key, unzoom] = chart.parentElement.children;
  const series = traces.filter((trace) => "label" in trace);
  series.forEach((trace, at) => {
    trace.line = { color: colour(SERIES[at % SERIES.length]), dash: DASHES[Math.floor(at / SERIES.length) - 1], ...trace.line };
    trace.marker = { color: trace.line.color, ...trace.marker };
    trace.name = plain(trace.label);
  });
  const across = marks.map((mark, at) => ({
    type: "line", xref: "paper", x0: 0, x1: 1, y0: mark.y, y1: mark.y, layer: "below",
    line: { color: colour("muted"), width: 1, dash: DASHES[at % DASHES.length] },
  }));
  // Unseen boxes, which keep a line off the chart's edge.
  const padding = marks.map((mark) => ({ xref: "paper", x0: 0, x1: 1, ysizemode: "pixel", yanchor: mark.y, y0: -10, y1: 10, opacity: 0 }));
  let zoom = {};
  chart.paint = () => {
    unzoom.hidden = !zoom.x && !zoom.y;
    const [width, height] = [chart.clientWidth, chart.clientHeight];
    const within = (range) => range && { range, autorange: false };
    Plotly.react(chart, traces, structuredClone({
      width, height,
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
      margin: { l: 10, r: 16, t: 10, b: 10 },
      showlegend: false,
      hoverlabel: { bgcolor: "#fff", bordercolor: colour("line"), font: { color: colour("ink") }, namelength: -1 },
      bargap: 0.08,
      xaxis: fittedAxis({ ...x, ...within(zoom.x) }, Math.max(width - (y.labels ? 150 : 90), 60), true),
      yaxis: fittedAxis({ ...y, ...within(zoom.y) }, height - 140, false),
      shapes: [...shapes, ...across, ...padding],
      annotations: notes.map((note) => ({
        y: note.y, text: plain(clipped(note.text, Math.floor((width - 30) / 6.4))),
        xref: "paper", x: 0, xanchor: "left", showarrow: false, bgcolor: "#fff", font: { color: colour("ink") },
      })),
      ...layout,
    }), { displayModeBar: false, showTips: false, doubleClick: false });
  };
  key.replaceChildren(
    ...series.map((trace) => Object.assign(keyEntry("button", trace.label, trace.line), {
      ariaPressed: true,
      onclick() {
        this.ariaPressed = trace.visible = trace.visible === false;
        chart.paint();
      },
    })),
    ...marks.map((mark, at) => keyEntry("span", mark.text, across[at].line)),
  );
  unzoom.onclick = chart.ondblclick = () => {
    zoom = {};
    chart.paint();
  };
  chart.paint();
  for (const event of ["plotly_relayout", "plotly_doubleclick"]) chart.removeAllListeners(event);
  chart.on("plotly_doubleclick", unzoom.onclick);
  chart.on("plotly_relayout", (change) => {
    const moved = ["x", "y"].filter((side) => Object.keys(change).some((name) => name.startsWith(`${side}axis.range`)));
    for (const side of moved) zoom[side] = [...chart.layout[`${side}axis`].range];
    if (moved.length) chart.paint();
  });
  resizing.observe(chart);
}

const resizing = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    if (target.clientWidth !== target.layout.width || target.clientHeight !== target.layout.height) target.paint();
  }
});

// Plotly would take a swipe for a zoom, and the page could not scroll. A tap still reaches it, as a click.
addEventListener("touchstart", (event) => event.target.closest(".chart") && event.stopPropagation(), { capture: true, passive: true });

// A curve for each label, through its own values of ε. `figures` gives a line's mean, low and high.
function drawAgainstEpsilon(id, lines, figures, y, marks) {
  const curves = distinct(lines, "label").map((label) => {
    const own = lines.filter((line) => line.label === label).sort((a, b) => a.epsilon - b.epsilon);
    return {
      label, mode: "lines+markers", x: own.map((line) => line.epsilon), y: own.map((line) => figures(line).mean),
      error_y: intervalBars(own.map(figures)), text: own.map((line) => line.budget), hovertemplate: "%{y:.4~g} at %{text}",
    };
  });
  const epsilons = distinct(lines, "epsilon");
  const isDefined = curves.some((curve) => curve.y.some((mean) => mean !== null));
  const notes = isDefined ? [] : [{ y: 0.5, text: "This measure is undefined in every repeat." }];
  draw(id, curves, { x: { title: "ε", logOf: epsilons, preferred: epsilons }, y: isDefined ? y : { visible: false }, marks, notes });
}

// From each point's mean, low and high.
function intervalBars(points) {
  const reach = (end) => points.map((point) => (point[end] === null ? 0 : Math.abs(point[end] - point.mean)));
  return { array: reach("high"), arrayminus: reach("low"), thickness: 1 };
}

function fillPicker(id, labels, onPick, first = 0) {
  const picker = byId(id);
  picker.replaceChildren(...labels.map((text) => new Option(text)));
  picker.onchange = () => onPick(picker.selectedIndex);
  if (labels.length) pick(id, first);
}

function pick(id, at) {
  byId(id).selectedIndex = at;
  byId(id).onchange();
}

function fillTable(id, rows) {
  const body = byId(id).tBodies[0], headings = byId(id).tHead.rows[0].cells;
  body.replaceChildren();
  for (const cells of rows) {
    const row = body.insertRow();
    cells.forEach((content, at) => {
      const cell = row.insertCell();
      cell.dataset.label = headings[at].textContent;
      cell.append(content);
    });
  }
}
