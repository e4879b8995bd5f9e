// The search for topics, by the index that `search_index` describes.

// Case and accents do not count.
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ß", "ss");
const SHORTEST_STEM = 3;
const LONGEST_ENDING = 4;

let vocabulary;
const readVocabulary = () =>
  Object.entries(JSON.parse(document.getElementById("vocabulary").textContent)).flatMap(([lang, words]) =>
    words.map(([forms, stem, tokens, topics]) => (
      { lang, forms, tokens, topics, plain: forms.map(folded), stem: folded(stem) }
    )));

// The words that have a term as a form; or else the commonest that begins with it; or else its stem.
function wordsFor(term) {
  const plain = folded(term);
  const having = (test) => (vocabulary ??= readVocabulary()).filter(test);
  const isStem = ({ stem }) =>
    plain.startsWith(stem) && stem.length >= Math.max(SHORTEST_STEM, plain.length - LONGEST_ENDING);
  const attempts = [
    () => having((word) => word.forms.includes(term.toLowerCase())),
    () => having((word) => word.plain.includes(plain)),
    () => having((word) => word.plain[0].startsWith(plain))
      .sort((a, b) => b.tokens - a.tokens).slice(0, 1),
    () => having(isStem).sort((a, b) => b.stem.length - a.stem.length).slice(0, 1),
  ];
  return attempts.reduce((found, attempt) => (found.length ? found : attempt()), []);
}

// By topic: its share of the tokens of a term's words, and each of those words' own.
function hitsOf(words) {
  const hits = new Map();
  const total = words.reduce((sum, word) => sum + word.tokens, 0);
  for (const word of words) {
    for (const [topic, percent] of word.topics) {
      const hit = hits.get(`${topic}`) ?? { share: 0, words: [] };
      hit.share += (percent * word.tokens) / total;
      hit.words.push({ ...word, percent });
      hits.set(`${topic}`, hit);
    }
  }
  return hits;
}

function showHits(row, terms, hits) {
  for (const old of all(".hit", row)) old.remove();
  const found = hits.flatMap((hit) => hit.words);
  for (const shown of all("bdi", row)) {
    const isFound = found.some(({ forms }) => forms[0] === shown.textContent);
    shown.classList.toggle("found", isFound || terms.some((term) => folded(shown.textContent).includes(term)));
  }
  for (const { lang, forms, tokens, percent } of found) {
    const textContent = `\u2068${forms[0]}\u2069: ${percent}% of its ${tokens.toLocaleString("en")} uses`;
    all("p[lang]", row).find((list) => list.lang === lang).parentElement.append(element("small", { className: "hit", textContent }));
  }
}

function makeSearchable(input, table) {
  const more = document.getElementById(`${table.id}-all`);
  const texts = new Map(unitsOf(table).map((unit) => [unit, all("bdi", rowOf(unit)).map((each) => folded(each.textContent))]));
  const numberOf = (unit) => rowOf(unit).cells[0].dataset.value;
  let limit = Number(table.dataset.limit);
  let unranked = { units: unitsOf(table) };

  function applyLimit() {
    const matches = unitsOf(table).filter((unit) => !unit.hidden);
    matches.forEach((unit, place) => unit.classList.toggle("beyond", place >= limit));
    more.hidden = matches.length <= limit;
    more.textContent = `Show all ${matches.length}`;
    return matches;
  }

  function search() {
    const typed = input.value.split(/[\s,]+/).filter(Boolean);
    const [terms, byTerm] = [typed.map(folded), typed.map((term) => hitsOf(wordsFor(term)))];
    const shares = new Map();
    for (const [unit, own] of texts) {
      const number = numberOf(unit);
      const has = (term, at) => term === number || byTerm[at].has(number) || own.some((text) => text.includes(term));
      const hits = byTerm.map((each) => each.get(number)).filter(Boolean);
      unit.hidden = !terms.every(has);
      shares.set(unit, hits.reduce((sum, hit) => sum + hit.share, 0));
      showHits(rowOf(unit), terms, hits);
    }
    table.append(...unranked.units.toSorted((a, b) => shares.get(b) - shares.get(a)));
    markSorted(table, terms.length ? null : unranked.heading, unranked.order);
    const count = `${applyLimit().length} of ${texts.size}`;
    document.querySelector(`output[for="${input.id}"]`).value = count;
    document.getElementById(`${table.id}-filter`).textContent =
      terms.length ? `Only the topics that match “${input.value.trim()}” are listed: ${count}.` : "";
  }

  function showAll() {
    const next = limit;
    limit = Infinity;
    return applyLimit()[next];
  }

  function setQuery(query) {
    input.value = query;
    history.replaceState({ query }, ""); // so that going back brings the box and the list back together
    search();
  }

  input.addEventListener("input", () => setQuery(input.value));
  table.addEventListener("sorted", () => {
    const heading = table.querySelector("th[aria-sort]");
    unranked = { units: unitsOf(table), heading, order: heading.getAttribute("aria-sort") };
    applyLimit();
  });
  // The button vanishes, so the keyboard goes on from the first new row.
  more.addEventListener("click", () => showAll().querySelector("button").focus());
  for (const link of all("a[href^='#topic-']")) {
    link.addEventListener("click", () => {
      if (document.querySelector(link.hash).hidden) setQuery("");
      showAll();
    });
  }
  setQuery(history.state?.query ?? "");
}

for (const input of all("input[data-table]")) makeSearchable(input, document.getElementById(input.dataset.table));
