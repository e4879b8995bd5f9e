"use strict";

// Case and accents do not count in a search.
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function sortBy(table, heading, order) {
  const body = table.tBodies[0];
  const sign = order === "ascending" ? 1 : -1;
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    const value = cell.dataset.value;
    return { row, key: value === undefined ? cell.textContent.trim() : parseFloat(value) };
  });
  keyed.sort(({ key: a }, { key: b }) => {
    if (typeof a === "string" || typeof b === "string") return sign * `${a}`.localeCompare(b);
    // A missing number comes last in either order.
    return Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0;
  });
  for (const { row } of keyed) body.append(row);
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
}

function filter(table, query) {
  const terms = folded(query).split(/[\s,]+/).filter(Boolean);
  const rows = [...table.tBodies[0].rows];
  for (const row of rows) {
    const words = [...row.querySelectorAll("bdi")];
    const texts = (words.length ? words : [row]).map((each) => folded(each.textContent));
    row.hidden = !terms.every((term) => texts.some((text) => text.includes(term)));
    words.forEach((word, position) => {
      word.classList.toggle("found", terms.some((term) => texts[position].includes(term)));
    });
  }
  return `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

for (const table of document.querySelectorAll("table.sortable")) {
  for (const heading of table.querySelectorAll("th[data-first]")) {
    heading.addEventListener("click", () => {
      const reverse = { ascending: "descending", descending: "ascending" };
      sortBy(table, heading, reverse[heading.getAttribute("aria-sort")] ?? heading.dataset.first);
    });
  }
}

for (const input of document.querySelectorAll("input[data-table]")) {
  input.addEventListener("input", () => {
    const shown = filter(document.getElementById(input.dataset.table), input.value);
    const output = document.querySelector(`output[for="${input.id}"]`);
    if (output) output.value = shown;
  });
}
