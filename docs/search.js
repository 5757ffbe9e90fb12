// The site's search. MkDocs' own reads a query as Lunr's syntax, in which `--keep` and `geoid:5` are errors, and needs
// a worker and a fetched index, which a browser refuses to a page that was opened from a folder. This one looks for
// the text as it was typed, in the sections that hooks.py has written as a script.
"use strict";

(() => {
  const box = document.getElementById("mkdocs-search-query");
  const list = document.getElementById("mkdocs-search-results");
  if (!box) return;

  const MOST_RESULTS = 30;
  const MOST_TERMS = 30;
  const EXCERPT = 240; // Characters.
  const USUAL_SECTION = 1500; // Characters. A longer section needs more hits to rank as high.
  const SAME_PAGE = 0.7; // The weight of each further section of a page, so that no page crowds out the others.

  const folded = (text) => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
  const hits = (text, term) => text.split(term).length - 1;

  /** The words and quoted phrases of a query. One that the manual lacks, such as `gate*`, gives way to its plain words. */
  function termsOf(query, sections) {
    const isFound = (term) => sections.some((section) => section.all.includes(term));
    const typed = [...query.matchAll(/["“]([^"”]+)["”]|\S+/g)].map(([word, phrase]) => phrase ?? word);
    const terms = typed.slice(0, MOST_TERMS).flatMap((term) => (isFound(term) ? term : term.split(/[^\p{L}\p{N}_]+/u)));
    return [...new Set(terms)].filter((term) => term.trim()).slice(0, MOST_TERMS);
  }

  /** The sections that have any of the terms, best first. Rare terms count most, and so do headings and the whole query. */
  function ranked(query, terms, sections) {
    const scores = new Map();
    for (const term of new Set([...terms, query])) {
      const holders = sections.filter((section) => section.all.includes(term));
      const rarity = Math.log(1 + sections.length / holders.length);
      for (const section of holders) {
        const count = hits(section.all, term);
        const density = count / (count + 1 + section.all.length / USUAL_SECTION);
        const score = rarity * (1 + density + (folded(section.title).includes(term) ? 1 : 0));
        scores.set(section, (scores.get(section) ?? 0) + score);
      }
    }
    const bestFirst = () => [...scores.keys()].sort((a, b) => scores.get(b) - scores.get(a));
    const weights = new Map();
    for (const section of bestFirst()) {
      const [page] = section.location.split("#");
      const weight = weights.get(page) ?? 1;
      scores.set(section, scores.get(section) * weight);
      weights.set(page, weight * SAME_PAGE);
    }
    return bestFirst();
  }

  function element(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  }

  /** The text around the longest term that it has, with that term marked. */
  function excerpt(text, terms) {
    const lower = text.toLowerCase();
    const term = terms.filter((own) => lower.includes(own)).sort((a, b) => b.length - a.length)[0] ?? "";
    const at = lower.indexOf(term);
    const after = at + term.length;
    const start = text.lastIndexOf(" ", at - EXCERPT / 3) + 1;
    const end = text.indexOf(" ", Math.max(after, start + EXCERPT));
    const lead = start > 0 && start < at ? "… " : "";
    const tail = end < 0 ? text.slice(after) : `${text.slice(after, end)} …`;
    return element("p", lead, text.slice(start, at), element("mark", text.slice(at, after)), tail);
  }

  function show(sections) {
    const query = folded(box.value);
    const terms = termsOf(query, sections);
    const found = query ? ranked(query, terms, sections).slice(0, MOST_RESULTS) : [];
    const results = found.map(({ location, title, text }) => {
      const link = Object.assign(element("a", title), { href: location });
      return element("article", element("h3", link), excerpt(text, [query, ...terms]));
    });
    list.replaceChildren(...results);
    if (query && !results.length) list.append(element("p", list.dataset.noResultsText));
  }

  const script = Object.assign(element("script"), { src: "search/sections.js" });
  script.onerror = () => list.replaceChildren(element("p", "The search needs search/sections.js, which is missing."));
  script.onload = () => {
    const sections = SECTIONS.map((section) => ({ ...section, all: folded(`${section.title} ${section.text}`) }));
    box.value ||= new URLSearchParams(location.search).get("q") ?? "";
    box.addEventListener("input", () => show(sections));
    show(sections);
  };
  document.head.append(script);
})();
