// The score on the map, with names where they fit, and one area marked.
"use strict";

const MOST_TOLD_APART = 1000; // Names. With more shapes than this, hardly any has room for one.
const LISTED_MATCHES = 5;
let markedShape = -1; // Its position among the outlines, or -1 if there is none.

function svg(tag, attributes, textContent = "") {
  const node = Object.assign(document.createElementNS(byId("map").namespaceURI, tag), { textContent });
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

// Draw the mark, and each name that fits inside its shape and clear of the other names.
// Sizes are in pixels of the screen, so this is done again whenever the map is resized.
function nameShapes() {
  const { names, paths, size: [mapWidth, mapHeight] } = DATA.outlines;
  const pixel = 1 / byId("map").getScreenCTM().a;
  const shapes = [...byId("shapes").children];
  const shortNames = names.length > MOST_TOLD_APART ? names.map((name) => clipped(name, 30)) : shortenedApart(names, 30);
  const written = [];
  const nodes = [];
  const spotOf = (index) => {
    const box = shapes[index].getBBox();
    const text = shortNames[index];
    const width = (LETTER * text.length + 4) * pixel;
    return { box, text, width, x: box.x + box.width / 2, y: box.y + box.height / 2 };
  };
  const write = (spot, weight) => {
    const style = { "font-size": 11 * pixel, "stroke-width": 3 * pixel, "font-weight": weight };
    written.push(spot);
    nodes.push(svg("text", { x: spot.x, y: spot.y, ...style }, spot.text));
  };
  const areApart = (a, b) => Math.abs(a.x - b.x) > (a.width + b.width) / 2 || Math.abs(a.y - b.y) > LINE * pixel;

  if (markedShape >= 0) {
    const spot = spotOf(markedShape);
    const radius = 11 * pixel;
    nodes.push(svg("path", { d: paths[markedShape], class: "marked" }));
    // A tiny shape gets a ring, and its name moves out of that, towards the middle of the map.
    if (Math.max(spot.box.width, spot.box.height) < 2 * radius) {
      nodes.push(svg("circle", { cx: spot.x, cy: spot.y, r: radius, class: "marked" }));
      spot.y += spot.y > mapHeight / 2 ? -2 * radius : 2 * radius;
    }
    spot.x = Math.max(spot.width / 2, Math.min(spot.x, mapWidth - spot.width / 2));
    write(spot, 700);
  }
  shapes.forEach((shape, index) => {
    const spot = spotOf(index);
    if (index === markedShape || spot.box.width < spot.width || spot.box.height < LINE * pixel) return;
    const isClear = written.every((other) => areApart(other, spot));
    if (isClear && shape.isPointInFill(new DOMPoint(spot.x, spot.y))) write(spot, 400);
  });
  byId("names").replaceChildren(...nodes);
}

function describeShape({ shades, segments }, name) {
  const index = DATA.outlines.names.indexOf(name);
  if (index < 0) return `The map has no shape named ${name}.`;
  if (shades[index] === null) return `${name} has no score.`;
  const details = segments.some((segment) => segment.name === name)
    ? "Its details are under “One area”."
    : "It is not among the areas whose details this page holds; the result's by_map table has them.";
  return `${name} scores ${fixed(shades[index])}. ${details}`;
}

function markShape(dive, name) {
  markedShape = DATA.outlines.names.indexOf(name);
  byId("map-facts").textContent = describeShape(dive, name);
  nameShapes();
}

function showMap(dive) {
  const { names, paths, size } = DATA.outlines;
  const choose = (name) => {
    const listed = dive.segments.findIndex((segment) => segment.name === name);
    if (listed >= 0) pick("segment", listed);
    else markShape(dive, name);
  };
  byId("shapes").replaceChildren(...paths.map((path, index) => {
    const score = dive.shades[index];
    const shape = svg("path", { d: path, fill: score === null ? colour("line") : shade(score) });
    shape.append(svg("title", {}, `${names[index]}: ${score === null ? "no score" : fixed(score)}`));
    shape.onclick = () => choose(names[index]);
    return shape;
  }));
  byId("map").setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  byId("find").oninput = ({ target }) => {
    const typed = target.value.trim();
    if (!typed) return;
    const [best = typed, ...others] = namesMatching(typed);
    choose(best);
    if (!others.length) return;
    const more = others.length > LISTED_MATCHES ? ` and ${amount(others.length - LISTED_MATCHES)} more` : "";
    byId("map-facts").append(` Also matching: ${others.slice(0, LISTED_MATCHES).join("; ")}${more}.`);
  };
}

const folded = (text) => text.normalize("NFD").replace(/\p{Diacritic}/gu, "").toLowerCase();

// Return the names that have every typed word, whatever their case and accents. The closest comes first.
function namesMatching(typed) {
  const words = folded(typed).split(/\s+/);
  const matches = [...new Set(DATA.outlines.names)].filter((name) => words.every((word) => folded(name).includes(word)));
  const startsSo = (name) => folded(name).startsWith(folded(typed));
  return matches.sort((a, b) => (b === typed) - (a === typed) || startsSo(b) - startsSo(a) || a.length - b.length);
}

byId("areas").replaceChildren(...[...new Set(DATA.outlines.names)].sort().map((name) => new Option(name)));
new ResizeObserver(nameShapes).observe(byId("map").parentElement);
