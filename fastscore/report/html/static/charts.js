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

const fixed = (value, places = 2) =>
  value === null ? "undefined" : value.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places });
const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${fixed(100 * share, 1)}%`);
const amount = (value) => (value === null ? "undefined" : value.toLocaleString("en", { maximumFractionDigits: 2 }));

// Points are placed by position, so that Plotly neither parses nor merges labels.
function labelledAxis(labels, mostTicks) {
  const step = Math.ceil(labels.length / mostTicks);
  const tickvals = labels.map((_, at) => at).filter((at) => at % step === 0);
  const clipped = (text) => (text.length > 22 ? `${text.slice(0, 21)}…` : text);
  const ticktext = tickvals.map((at) => plain(clipped(labels[at])));
  // By default Plotly hides a label at the edge, and with all of them hidden it cannot place the title.
  return { tickvals, ticktext, showgrid: false, ticklabeloverflow: "allow" };
}

function draw(id, traces, { x = {}, y = {}, ...layout } = {}) {
  const axis = ({ title, ...rest }) => ({
    automargin: true, zeroline: false, gridcolor: colour("line"), title: { text: title, standoff: 10 }, ...rest,
  });
  return Plotly.react(id, traces, {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
    margin: { l: 10, r: 10, t: 10, b: 10 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hoverlabel: { bgcolor: "#fff", bordercolor: colour("line"), font: { color: colour("ink") } },
    bargap: 0.08,
    colorway: ["kept", "release", "bp", "ink", "jsd", "mpp", "rcp"].map(colour),
    xaxis: axis(x),
    yaxis: axis(y),
    ...layout,
  }, { displayModeBar: false, responsive: true, showTips: false });
}

// The layout of a measure against ε, with dotted lines across it that are named in the margin.
function againstEpsilon(epsilons, marks = [], margin = 10) {
  const across = { type: "line", xref: "paper", x0: 0, x1: 1, line: { color: colour("muted"), width: 1, dash: "dot" } };
  return {
    x: { title: "ε", type: "log", tickvals: epsilons },
    showlegend: true,
    margin: { l: 10, r: margin, t: 10, b: 10 },
    shapes: marks.map(({ y }) => ({ ...across, y0: y, y1: y })),
    annotations: marks.map((mark) => ({ ...mark, xref: "paper", x: 1, xanchor: "left", showarrow: false })),
  };
}

// From each point's mean, low and high.
function intervalBars(points) {
  const reach = (end) => points.map((point) => (point[end] === null ? 0 : Math.abs(point[end] - point.mean)));
  return { array: reach("high"), arrayminus: reach("low"), thickness: 1 };
}

function fillPicker(id, labels, onPick, first = 0) {
  const picker = byId(id);
  picker.replaceChildren(...labels.map((text) => new Option(text)));
  picker.selectedIndex = first;
  picker.onchange = () => onPick(picker.selectedIndex);
  if (labels.length) picker.onchange();
}

function fillTable(id, rows) {
  const body = byId(id).tBodies[0];
  body.replaceChildren();
  for (const cells of rows) {
    const row = body.insertRow();
    for (const cell of cells) row.insertCell().append(cell);
  }
}
