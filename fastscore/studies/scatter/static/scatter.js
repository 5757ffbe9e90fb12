"use strict";

for (const canvas of document.querySelectorAll("canvas")) {
  const plot = "truth" in canvas.dataset ? DATA.truth : DATA.candidates[canvas.dataset.candidate];
  paintGrid(canvas, plot.shades, plot.grid);
}

function drawCurves(measure) {
  const epsilons = distinct(DATA.candidates, "epsilon");
  const curves = distinct(DATA.candidates, "label").sort().map((label) => {
    // Candidates come best first.
    const tried = distinct(DATA.candidates.filter((line) => line.label === label), "epsilon").sort((a, b) => a - b);
    const best = tried.map((epsilon) => DATA.candidates.find((line) => line.label === label && line.epsilon === epsilon));
    const points = best.map((line) => line.measures[measure]);
    return { name: plain(label), mode: "lines+markers", x: tried, y: points.map((point) => point.mean), error_y: intervalBars(points) };
  });
  const levels = measure === "utility" ? DATA.levels.map(([y, text]) => ({ y, text })) : [];
  draw("curves", curves, { ...againstEpsilon(epsilons, levels, 150), y: { title: measure } });
}

if (byId("measure")) fillPicker("measure", DATA.measures, (at) => drawCurves(DATA.measures[at]));
