// Ticks that fit the room an axis has. An axis gives `labels`, or `logOf` with the values that it must span.
"use strict";

const LETTER = 7.2; // The width of a letter, in pixels.
const LINE = 17; // The height of a line of text, in pixels.

// Points are placed by position, so that Plotly neither parses nor merges labels.
// An `upright` axis would rather turn its labels than skip any.
function labelledTicks({ labels, upright, range = [0, labels.length] }, room, isX) {
  const inRange = (position) => position >= Math.min(...range) && position <= Math.max(...range);
  const shown = [...labels.keys()].filter(inRange);
  const texts = shortenedApart(labels, room < 400 || !isX ? 14 : 22);
  const width = LETTER * Math.max(...texts.map((text) => text.length)) + 10;
  const fewestWanted = upright ? shown.length : Math.min(shown.length, 4);
  const isTurned = isX && room / width < fewestWanted;
  const roomForOne = isX && !isTurned ? width : LINE;
  const step = Math.ceil((shown.length * roomForOne) / room);
  const tickvals = shown.filter((_, index) => index % step === 0);
  return {
    tickvals,
    ticktext: tickvals.map((position) => plain(texts[position])),
    tickangle: isTurned ? -90 : 0,
    showgrid: false,
    // By default Plotly hides a label at the edge, and with all of them hidden it cannot place the title.
    ticklabeloverflow: "allow",
  };
}

// A tick is written in full, since Plotly would show 0.2 as a small 2.
function logTickText(value) {
  const rounded = Number(value.toPrecision(3));
  return value < 1e-4 || value >= 1e6 ? rounded.toExponential() : String(rounded);
}

// Return the logarithms of the ends of an axis that spans these values, with some slack.
function logRangeOf(values) {
  const logs = values.filter((value) => value > 0).map(Math.log10).sort((a, b) => a - b);
  const least = logs[0] ?? 0;
  const most = logs.at(-1) ?? 0;
  const slack = 0.06 * (most - least) || 0.3;
  return [least - slack, most + slack];
}

// Return round values from about 10 ** low to 10 ** high, with the roundest first.
function roundValuesBetween(low, high) {
  const lowestPower = Math.floor(low);
  const powers = Array.from({ length: Math.ceil(high) - lowestPower + 1 }, (_, index) => lowestPower + index);
  powers.sort((a, b) => Math.abs(a) - Math.abs(b));
  const factors = high - low > 1 ? [1, 5, 2] : [1, 5, 2, 3, 7, 1.5, 4, 8, 1.2, 6, 9, 1.1, 9.5, 1.05];
  return factors.flatMap((factor) => powers.map((power) => factor * 10 ** power));
}

// The ticks are the `preferred` values if all of those fit, and otherwise round ones.
function logTicks({ logOf, preferred = [], range }, room) {
  const [low, high] = range ?? logRangeOf(logOf);
  const inRange = (value) => Math.log10(value) >= low && Math.log10(value) <= high;
  const areApart = (a, b) => {
    const distance = (room * Math.abs(Math.log10(a / b))) / (high - low);
    return distance > (LETTER * (logTickText(a).length + logTickText(b).length)) / 2 + 8;
  };
  const thoseThatFit = (values) => {
    const kept = [];
    for (const value of values) {
      if (kept.every((other) => areApart(other, value))) kept.push(value);
    }
    return kept;
  };

  const wanted = preferred.filter(inRange);
  let tickvals = wanted;
  if (!wanted.length || thoseThatFit(wanted).length < wanted.length) {
    const candidates = roundValuesBetween(low, high).filter(inRange);
    if (high - low <= 1) candidates.push(...wanted); // A narrow range may hold few round values.
    tickvals = thoseThatFit(candidates);
  }
  return { type: "log", range: [low, high], tickvals, ticktext: tickvals.map(logTickText), tickangle: 0 };
}

function ticksFor(axis, room, isX) {
  if (axis.labels) return labelledTicks(axis, room, isX);
  if (axis.logOf) return logTicks(axis, room);
  if (axis.type === "date") return { nticks: Math.max(Math.floor(room / 120), 2), tickangle: 0 };
  return {};
}

// Turn our description of an axis into Plotly's, for an axis that is `room` pixels long.
function fittedAxis(axis, room, isX) {
  const { title, labels, upright, logOf, preferred, ...plotlyOptions } = axis;
  // Tick marks set the labels off, so that those of the two axes do not meet in the corner.
  const tickMarks = isX ? { ticks: "outside", ticklen: 7, tickcolor: colour("line") } : {};
  return {
    ...tickMarks,
    automargin: true,
    zeroline: false,
    gridcolor: colour("line"),
    title: { text: title, standoff: 10 },
    ...plotlyOptions,
    ...ticksFor(axis, room, isX),
  };
}
