// The curves of a measure against the budget, which the studies share.
"use strict";

// Draw a curve for each label, through its own budgets. `figures` gives a line's mean, low and high.
// The gates on the `measure` are drawn too.
function drawAgainstBudget(id, lines, { measure, figures, y, marks }) {
  const [field, symbol] = "rho" in lines[0] ? ["rho", "ρ"] : ["epsilon", "ε"];
  const curves = distinct(lines, "label").map((label) => {
    const points = lines.filter((line) => line.label === label).sort((a, b) => a[field] - b[field]);
    return {
      label,
      mode: "lines+markers",
      x: points.map((line) => line[field]),
      y: points.map((line) => figures(line).mean),
      error_y: intervalBars(points.map(figures)),
      marker: { size: points.map((line) => (line.isChoice ? 15 : 6)), opacity: 1, symbol: points.map(markerOf) },
      text: points.map((line) => line.budget),
      hovertemplate: "%{y:.4~g} at %{text}",
    };
  });
  const budgets = distinct(lines, field);
  const x = { title: symbol, logOf: budgets, preferred: budgets };
  const isDefined = curves.some((curve) => curve.y.some((mean) => mean !== null));
  if (isDefined) {
    draw(id, [...curves, ...limitTraces(measure, budgets)], { x, y, marks });
  } else {
    const notes = [{ y: 0.5, text: "This measure is undefined in every repeat." }];
    draw(id, curves, { x, y: { visible: false }, marks, notes });
  }
}

function markerOf(line) {
  if (line.isChoice) return "star";
  return line.passed === false ? "circle-open" : "circle";
}

// Return a line across the chart for each gate that holds a measure to a number.
function limitTraces(measure, budgets) {
  const pastBothEnds = [Math.min(...budgets) / 100, Math.max(...budgets) * 100];
  return DATA.limits
    .filter((gate) => gate.measure === measure && gate.limit !== null)
    .map(({ gate, limit }) => ({
      label: `the gate ${gate}`, mode: "lines", x: pastBothEnds, y: [limit, limit], hoverinfo: "skip",
      line: { color: shade(0), width: 2, dash: DASHES[1] },
    }));
}

// Break a text into lines of at most so many letters. Cutting it short could drop the part that tells it from another.
function linesOf(text, most) {
  return text.match(new RegExp(`\\S.{0,${most - 1}}(?=\\s|$)|\\S{1,${most}}`, "gsu"));
}

// Return Plotly's error bars for points that each have a mean, a low and a high.
function intervalBars(points) {
  const reach = (end) => points.map((point) => (point[end] === null ? 0 : Math.abs(point[end] - point.mean)));
  return { array: reach("high"), arrayminus: reach("low"), thickness: 1 };
}
