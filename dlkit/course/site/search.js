// The search page. search.py writes INDEX, and Sphinx's Stemmer, into search-index.js.

const MOST_RESULTS = 40;
const EXCERPT = 240; // characters, roughly
// Some scripts put no spaces between words. A run of those letters is looked up by its pairs.
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
const SPACED = String.raw`(?:(?!${UNSPACED})[\p{L}\p{N}])+`;
const WORD = new RegExp(`${UNSPACED}+|${SPACED}`, "gu");
const COMPOUND = new RegExp(`(${UNSPACED}+|${SPACED}(?:[-–]${SPACED})*)`, "gu"); // a word, or several with hyphens
const IS_UNSPACED = new RegExp(`^${UNSPACED}`, "u");
const FORMULA = /(\\\(.*?\\\))/;

// Words

// One spelling for British and American: regularise, analyse, neighbour, centre, labelled.
const spelling = (word) => word.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "")
  .replace(/(?<=..[iy])s(?=e|ing|ation)/, "z")
  .replace(/(?<=...)our/, "or")
  .replace(/(?<=..t)re(?=s?$)/, "er")
  .replace(/(?<=..e)ll(?=ed|ing)/, "l");

const [stemmer, stems] = [new Stemmer(), new Map()];
const stem = (word) => stems.get(word) ?? stems.set(word, stemmer.stemWord(spelling(word))).get(word);
const words = (text) => text.match(WORD) ?? [];
const outsideFormulas = (text) => text.split(FORMULA).filter((_, i) => i % 2 === 0).join(" ");
const joined = (text, form = String) => words(text).map(form).join("");
const pairs = (run) => (run.length < 2 ? [run] : Array.from(run.slice(1), (_, i) => run.slice(i, i + 2)));
const keysOf = (text) => words(text).flatMap((word) => (IS_UNSPACED.test(word) ? pairs(word) : stem(word)));

// Each word's stem, and each compound's, so that "backpropagation" finds "back-propagation".
function stemsOf(text) {
  const compounds = outsideFormulas(text).match(COMPOUND) ?? [];
  return compounds.flatMap((each) =>
    IS_UNSPACED.test(each) ? [...pairs(each), ...each] : (/[-–]/.test(each) ? [joined(each), ...words(each)] : [each]).map(stem));
}

// Ranking

const forms = (text) => ({ spelt: joined(text, spelling), stemmed: joined(text, stem), whole: stem(joined(text)) });

// How a name may be the query, from the closest: as spelt, as a plural, as a stem, or as a beginning.
const LIKENESS = [
  (name, query) => name.spelt === query.spelt,
  (name, query) => `${name.spelt}s` === query.spelt || name.spelt === `${query.spelt}s`,
  (name, query) => name.stemmed === query.stemmed || name.whole === query.whole,
  (name, query) => query.spelt.length > 3 && name.spelt.startsWith(query.spelt),
];

// The glossary's entries that are most like one of these queries, the shortest name first.
function lookUp(queries) {
  for (const like of LIKENESS) {
    for (const query of queries.map(forms)) {
      const terms = INDEX.terms.filter((term) => term.forms.some((name) => like(name, query)));
      if (terms.length) return terms.sort((a, b) => a.names[0].length - b.names[0].length);
    }
  }
  return [];
}

for (const term of INDEX.terms) term.forms = [term.term, ...term.names].map(forms);
for (const section of INDEX.sections) {
  section.terms = INDEX.terms.filter(({ url }) => url === section.url);
  section.lesson ||= section.terms.length > 0;
  section.name = keysOf(section.heading).join("");
  const anchor = section.url.split("#")[1] ?? ""; // in the API reference, the whole dotted name
  section.titled = new Set([section.heading, anchor, ...section.terms.flatMap(({ names }) => names)].flatMap(stemsOf));
  section.counts = new Map();
  for (const each of [...section.prose, ...section.code].flatMap(stemsOf)) {
    section.counts.set(each, (section.counts.get(each) ?? 0) + 1);
  }
}

// Zero unless the section has every wanted stem. A heading counts for more than any repetition, and a
// lesson for more than a page of reference.
function score({ name, titled, counts, lesson }, wanted) {
  if (!wanted.every((one) => counts.has(one) || titled.has(one))) return 0;
  const each = wanted.map((one) => 2 * titled.has(one) + 1 - 3 / (3 + (counts.get(one) ?? 0)));
  return (each.reduce((a, b) => a + b) / each.length + 2 * (name === wanted.join(""))) * (lesson ? 1 : 0.4);
}

// The sections that teach the query's term, then those that mention it by any of its names.
function search(query) {
  const telling = words(query).filter((word) => !INDEX.stopwords.includes(word.toLowerCase()));
  const gist = (telling.length ? telling : words(query)).join(" ");
  if (!gist) return [];
  const terms = lookUp([query, gist]);
  const readings = [gist, joined(query), ...(terms[0]?.names ?? [])].map(keysOf);
  const results = INDEX.sections.map((section) => {
    const term = terms.find((each) => section.terms.includes(each));
    const points = Math.max(...readings.map((reading) => score(section, reading)));
    return { section, term, readings, points, rank: term ? terms.indexOf(term) : terms.length };
  });
  return results.filter(({ term, points }) => term || points).sort((a, b) => a.rank - b.rank || b.points - a.points);
}

// Showing

function make(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

// Text with the wanted words marked, and its formulas left for MathJax.
function marked(text, wanted = new Set()) {
  return text.split(FORMULA).flatMap((part, k) => {
    if (k % 2) return make("span", "math", part);
    const isWanted = (piece) => stemsOf(piece).some((each) => wanted.has(each));
    const letters = (run) => [...run].map((letter, i) =>
      [letter, run[i - 1] + letter, letter + run[i + 1]].some((each) => wanted.has(each)) ? make("mark", "", letter) : letter);
    return part.split(COMPOUND).flatMap((piece) =>
      !isWanted(piece) ? piece : IS_UNSPACED.test(piece) ? letters(piece) : make("mark", "", piece));
  });
}

// The stems in a text that belong to the query itself, or to another name that the text has in full.
function matches(text, [asked, ...others]) {
  const present = new Set(stemsOf(text));
  const whole = [asked, ...others].filter((reading) => reading.every((one) => present.has(one)));
  return { whole: whole.length > 0, stems: new Set([...asked.filter((one) => present.has(one)), ...whole.flat()]) };
}

// Whole sentences from the first that matches best, or else a line of code.
function excerpt({ prose, code }, readings) {
  const hits = (text) => {
    const { whole, stems } = matches(text, readings);
    return whole ? Infinity : stems.size;
  };
  const best = (texts) => texts.reduce((a, b) => (hits(b) > hits(a) ? b : a), texts[0] ?? "");
  const [paragraph, line] = [best(prose), best(code)];
  if (hits(line) && !hits(paragraph)) return make("code", "literal", ...marked(line, matches(line, readings).stems));
  const sentences = paragraph.split(/(?<=[.?!]) (?=\p{Lu})|(?<=[。？！])/u);
  const rest = sentences.slice(sentences.indexOf(best(sentences)));
  const text = rest.filter((_, i) => !i || rest.slice(0, i + 1).join(" ").length <= EXCERPT).join(" ");
  return make("span", "", ...marked(text, matches(text, readings).stems));
}

function show({ section, term, readings }) {
  const link = Object.assign(make("a", "", ...marked(section.heading)), { href: section.url });
  const meaning = term ? [make("p", "search-meaning", make("strong", "", `${term.term}: `), ...marked(term.meaning))] : [];
  return make("li", "", make("p", "eyebrow", section.page), link, ...meaning, make("p", "", excerpt(section, readings)));
}

const box = document.querySelector("article input[name=q]");
box.value = new URLSearchParams(location.search).get("q") ?? "";
if (box.value.trim()) {
  const results = search(box.value);
  const count = results.length === 1 ? t`One section matches “${box.value}”.` : t`${results.length} sections match “${box.value}”.`;
  const cut = results.length > MOST_RESULTS ? " " + t`Here are the best ${MOST_RESULTS}.` : "";
  document.getElementById("search-count").textContent = results.length
    ? count + cut
    : t`Nothing matches “${box.value}”. Check the spelling, or try fewer words.`;
  document.getElementById("search-found").append(...results.slice(0, MOST_RESULTS).map(show));
} else {
  box.focus();
}
