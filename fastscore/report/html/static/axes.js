// Ticks that fit the room an axis has. An axis gives `labels`, or `logOf` with the values that it must span.
"use strict";

const LETTER = 7.2, LINE = 17; // In pixels.
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

// Points are placed by position, so that Plotly neither parses nor merges labels.
function labelledTicks({ labels, upright, range = [0, labels.length] }, room, isX) {
  const shown = labels.map((_, at) => at).filter((at) => at >= Math.min(...range) && at <= Math.max(...range));
  const texts = labels.map((text) => clipped(text, room < 400 || !isX ? 14 : 22));
  const width = LETTER * Math.max(...texts.map((text) => text.length)) + 10;
  const turned = isX && room / width < (upright ? shown.length : Math.min(shown.length, 4));
  const step = Math.ceil((shown.length * (isX && !turned ? width : LINE)) / room);
  const tickvals = shown.filter((_, at) => at % step === 0);
  // By default Plotly hides a label at the edge, and with all of them hidden it cannot place the title.
  return { tickvals, ticktext: tickvals.map((at) => plain(texts[at])), tickangle: turned ? -90 : 0, showgrid: false, ticklabeloverflow: "allow" };
}

// Each is written in full, since Plotly's own would show 0.2 as a small 2.
function logTicks({ logOf, preferred = [], range }, room) {
  const logs = logOf.filter((value) => value > 0).map(Math.log10).sort((a, b) => a - b);
  const [least, most] = [logs[0] ?? 0, logs.at(-1) ?? 0];
  const slack = 0.06 * (most - least) || 0.3;
  const [low, high] = range ?? [least - slack, most + slack];
  const powers = Array.from({ length: Math.ceil(high) - Math.floor(low) + 1 }, (_, at) => Math.floor(low) + at)
    .sort((a, b) => Math.abs(a) - Math.abs(b));
  const round = (high - low > 1 ? [1, 5, 2] : [1, 5, 2, 3, 7, 1.5, 4, 8, 1.2, 6, 9, 1.1, 9.5, 1.05])
    .flatMap((digits) => powers.map((power) => digits * 10 ** power));
  const text = (value) => (value < 1e-4 || value >= 1e6 ? Number(value.toPrecision(3)).toExponential() : String(Number(value.toPrecision(3))));
  const apart = (a, b) => (room * Math.abs(Math.log10(a / b))) / (high - low) > (LETTER * (text(a).length + text(b).length)) / 2 + 8;
  const inside = (values) => values.filter((value) => Math.log10(value) >= low && Math.log10(value) <= high);
  const fitting = (values) => values.reduce((kept, value) => (kept.every((own) => apart(own, value)) ? [...kept, value] : kept), []);
  const own = inside(preferred);
  const tickvals = own.length && fitting(own).length === own.length ? own : fitting([...inside(round), ...(high - low > 1 ? [] : own)]);
  return { type: "log", range: [low, high], tickvals, ticktext: tickvals.map(text), tickangle: 0 };
}

const dateTicks = (room) => ({ nticks: Math.max(Math.floor(room / 120), 2), tickangle: 0 });

function fittedAxis(axis, room, isX) {
  const { title, labels, upright, logOf, preferred, ...rest } = axis;
  const ticks = labels ? labelledTicks(axis, room, isX) : logOf ? logTicks(axis, room) : axis.type === "date" ? dateTicks(room) : {};
  // Tick marks set the labels off, so that those of the two axes do not meet in the corner.
  const marks = isX ? { ticks: "outside", ticklen: 7, tickcolor: colour("line") } : {};
  return { ...marks, automargin: true, zeroline: false, gridcolor: colour("line"), title: { text: title, standoff: 10 }, ...rest, ...ticks };
}
