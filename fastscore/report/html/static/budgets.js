// The curves of a measure against the budget, which the studies share.
"use strict";

// Draw a curve for each label, through its own values of ε. `figures` gives a line's mean, low and high.
function drawAgainstEpsilon(id, lines, figures, y, marks) {
  const curves = distinct(lines, "label").map((label) => {
    const points = lines.filter((line) => line.label === label).sort((a, b) => a.epsilon - b.epsilon);
    return {
      label,
      mode: "lines+markers",
      x: points.map((line) => line.epsilon),
      y: points.map((line) => figures(line).mean),
      error_y: intervalBars(points.map(figures)),
      text: points.map((line) => line.budget),
      hovertemplate: "%{y:.4~g} at %{text}",
    };
  });
  const epsilons = distinct(lines, "epsilon");
  const x = { title: "ε", logOf: epsilons, preferred: epsilons };
  const isDefined = curves.some((curve) => curve.y.some((mean) => mean !== null));
  if (isDefined) {
    draw(id, curves, { x, y, marks });
  } else {
    const notes = [{ y: 0.5, text: "This measure is undefined in every repeat." }];
    draw(id, curves, { x, y: { visible: false }, marks, notes });
  }
}

// Return Plotly's error bars for points that each have a mean, a low and a high.
function intervalBars(points) {
  const reach = (end) => points.map((point) => (point[end] === null ? 0 : Math.abs(point[end] - point.mean)));
  return { array: reach("high"), arrayminus: reach("low"), thickness: 1 };
}
