"use strict";

// Case and accents do not count in a search.
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

// What is sorted and hidden: a row, or a body of one row and its details.
const unitsOf = (table) => [...(table.dataset.limit ? table.tBodies : table.tBodies[0].rows)];
const rowOf = (unit) => unit.rows?.[0] ?? unit;

function sortBy(table, heading, order) {
  const sign = order === "ascending" ? 1 : -1;
  const keyed = unitsOf(table).map((unit) => {
    const cell = rowOf(unit).cells[heading.cellIndex];
    const value = cell ? cell.dataset.value : "nan"; // A failed model's row is short.
    return { unit, key: value === undefined ? cell.textContent.trim() : parseFloat(value) };
  });
  keyed.sort(({ key: a }, { key: b }) => {
    if (typeof a === "string" || typeof b === "string") return sign * `${a}`.localeCompare(b);
    // A missing number comes last in either order.
    return Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0;
  });
  for (const { unit } of keyed) unit.parentElement.append(unit);
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  table.dispatchEvent(new Event("sorted"));
}

function makeSearchable(input) {
  const table = document.getElementById(input.dataset.table);
  const more = document.getElementById(`${table.id}-all`);
  const index = new Map(unitsOf(table).map((unit) => {
    const words = [...rowOf(unit).querySelectorAll("bdi")];
    return [unit, { words, texts: words.map((word) => folded(word.textContent)) }];
  }));
  let limit = Number(table.dataset.limit);

  function show() {
    const terms = folded(input.value).split(/[\s,]+/).filter(Boolean);
    const matches = [];
    for (const unit of unitsOf(table)) {
      const { words, texts } = index.get(unit);
      const number = rowOf(unit).cells[0].dataset.value;
      const has = (term) => term === number || texts.some((text) => text.includes(term));
      unit.hidden = !terms.every(has) || matches.push(unit) > limit;
      if (unit.hidden) continue;
      words.forEach((word, position) => {
        word.classList.toggle("found", terms.some((term) => texts[position].includes(term)));
      });
    }
    document.querySelector(`output[for="${input.id}"]`).value = `${matches.length} of ${index.size}`;
    more.hidden = matches.length <= limit;
    more.textContent = `Show all ${matches.length}`;
    return matches;
  }

  function showAll() {
    const next = limit;
    limit = Infinity;
    return show()[next];
  }

  input.addEventListener("input", show);
  table.addEventListener("sorted", show);
  // The button vanishes, so the keyboard goes on from the first new row.
  more.addEventListener("click", () => showAll().querySelector("button").focus());
  addEventListener("beforeprint", showAll);
  show();
}

for (const heading of document.querySelectorAll("table.sortable th[data-first]")) {
  heading.addEventListener("click", () => {
    const reverse = { ascending: "descending", descending: "ascending" };
    const order = reverse[heading.getAttribute("aria-sort")] ?? heading.dataset.first;
    sortBy(heading.closest("table"), heading, order);
  });
}

document.querySelectorAll("input[data-table]").forEach(makeSearchable);

for (const button of document.querySelectorAll("button.opener")) {
  const row = button.closest("tr");
  row.addEventListener("click", (event) => {
    if (!button.contains(event.target) && !getSelection().isCollapsed) return; // copying words
    const open = row.classList.toggle("open");
    button.setAttribute("aria-expanded", open);
    document.getElementById(button.getAttribute("aria-controls")).hidden = !open;
  });
}

for (const button of document.querySelectorAll("button[data-copy]")) {
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected: copy it with Ctrl+C";
    }
  });
}
