"use strict";

for (const canvas of document.querySelectorAll("canvas")) {
  const plot = "truth" in canvas.dataset ? DATA.truth : DATA.candidates[canvas.dataset.candidate];
  paintGrid(canvas, plot.shades, plot.grid);
}

// At each budget, candidates come best first, so a mechanism's best is its first.
function isBestOfItsMechanism(line) {
  return line === DATA.candidates.find(({ label, epsilon }) => label === line.label && epsilon === line.epsilon);
}

function drawCurves(measure) {
  const best = DATA.candidates.filter(isBestOfItsMechanism).sort((first, second) => first.label.localeCompare(second.label));
  const levelMarks = DATA.levels.map(([cut, level]) => ({ y: cut, text: `from ${cut}, ${level}` })).reverse();
  const marks = measure === "utility" ? levelMarks : [];
  const figures = (line) => line.measures[measure];
  drawAgainstBudget("curves", best, { measure, figures, y: { title: DATA.measures[measure] }, marks });
}

if (byId("measure")) {
  const measures = Object.keys(DATA.measures);
  const first = measures.indexOf(DATA.limits[0]?.measure ?? measures[0]);
  fillPicker("measure", Object.values(DATA.measures), (index) => drawCurves(measures[index]), first);
}
