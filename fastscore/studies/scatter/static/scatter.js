"use strict";

for (const canvas of document.querySelectorAll("canvas")) {
  const plot = "truth" in canvas.dataset ? DATA.truth : DATA.candidates[canvas.dataset.candidate];
  paintGrid(canvas, plot.shades, plot.grid);
}

function drawCurves(measure) {
  // At each ε, candidates come best first.
  const best = DATA.candidates
    .filter((line) => line === DATA.candidates.find(({ label, epsilon }) => label === line.label && epsilon === line.epsilon))
    .sort((a, b) => a.label.localeCompare(b.label));
  const levels = measure === "utility" ? DATA.levels.map(([y, level]) => ({ y, text: `from ${y}, ${level}` })).reverse() : [];
  drawAgainstEpsilon("curves", best, (line) => line.measures[measure], { title: DATA.measures[measure] }, levels);
}

if (byId("measure")) fillPicker("measure", Object.values(DATA.measures), (at) => drawCurves(Object.keys(DATA.measures)[at]));
