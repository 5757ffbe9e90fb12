// The score on the map, with names where they fit, and one area marked.
"use strict";

let marked = -1;

function svg(tag, attributes, textContent = "") {
  const made = Object.assign(document.createElementNS(byId("map").namespaceURI, tag), { textContent });
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// Sizes are in pixels of the screen, so this is done again whenever the map is resized.
function nameShapes() {
  const { names, paths, size } = DATA.outlines;
  const pixel = 1 / byId("map").getScreenCTM().a;
  const shapes = [...byId("shapes").children], taken = [], drawn = [];
  const place = (at) => {
    const box = shapes[at].getBBox(), text = clipped(names[at], 30);
    return { box, text, x: box.x + box.width / 2, y: box.y + box.height / 2, width: (LETTER * text.length + 4) * pixel };
  };
  const write = (spot, weight) => {
    taken.push(spot);
    drawn.push(svg("text", { x: spot.x, y: spot.y, "font-size": 11 * pixel, "stroke-width": 3 * pixel, "font-weight": weight }, spot.text));
  };
  if (marked >= 0) {
    const spot = place(marked), reach = 11 * pixel;
    drawn.push(svg("path", { d: paths[marked], class: "marked" }));
    if (Math.max(spot.box.width, spot.box.height) < 2 * reach) {
      drawn.push(svg("circle", { cx: spot.x, cy: spot.y, r: reach, class: "marked" }));
      spot.y += (spot.y > size[1] / 2 ? -2 : 2) * reach;
    }
    write({ ...spot, x: Math.max(spot.width / 2, Math.min(spot.x, size[0] - spot.width / 2)) }, 700);
  }
  shapes.forEach((shape, at) => {
    const spot = place(at);
    if (at === marked || spot.box.width < spot.width || spot.box.height < LINE * pixel) return;
    const isClear = taken.every(({ x, y, width }) => Math.abs(x - spot.x) > (width + spot.width) / 2 || Math.abs(y - spot.y) > LINE * pixel);
    if (isClear && shape.isPointInFill(new DOMPoint(spot.x, spot.y))) write(spot, 400);
  });
  byId("names").replaceChildren(...drawn);
}

function markShape({ shades, segments }, name) {
  marked = DATA.outlines.names.indexOf(name);
  const score = shades[marked] ?? null;
  const below = segments.some((segment) => segment.name === name)
    ? "Its details are under “One area”."
    : "It is not among the areas whose details this page holds; the result's by_map table has them.";
  byId("map-facts").textContent =
    marked < 0 ? `The map has no shape named ${name}.` : score === null ? `${name} has no score.` : `${name} scores ${fixed(score)}. ${below}`;
  nameShapes();
}

function showMap(dive) {
  const { names, paths, size } = DATA.outlines;
  const choose = (name) => {
    const listed = dive.segments.findIndex((segment) => segment.name === name);
    if (listed >= 0) pick("segment", listed);
    else markShape(dive, name);
  };
  byId("shapes").replaceChildren(...paths.map((d, at) => {
    const score = dive.shades[at];
    const shape = svg("path", { d, fill: score === null ? colour("line") : shade(score) });
    shape.append(svg("title", {}, `${names[at]}: ${score === null ? "no score" : fixed(score)}`));
    shape.onclick = () => choose(names[at]);
    return shape;
  }));
  byId("map").setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  byId("find").onchange = ({ target }) => {
    const typed = target.value.trim();
    if (typed) choose(names.find((name) => name === typed) ?? names.find((name) => name.toLowerCase() === typed.toLowerCase()) ?? typed);
  };
}

byId("areas").replaceChildren(...[...new Set(DATA.outlines.names)].sort().map((name) => new Option(name)));
new ResizeObserver(nameShapes).observe(byId("map").parentElement);
