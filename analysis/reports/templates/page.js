"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// What is sorted and hidden: a row, or a body of one row and its details.
const unitsOf = (table) => [...(table.dataset.limit ? table.tBodies : table.tBodies[0].rows)];
const rowOf = (unit) => unit.rows?.[0] ?? unit;

function markSorted(table, heading, order) {
  for (const each of all("thead th", table)) each.removeAttribute("aria-sort");
  heading?.setAttribute("aria-sort", order);
}

function sortBy(table, heading, order) {
  const sign = order === "ascending" ? 1 : -1;
  const keyed = unitsOf(table).map((unit) => {
    const cell = rowOf(unit).cells[heading.cellIndex];
    const value = cell ? cell.dataset.sort ?? cell.dataset.value : "nan"; // A failed model's row is short.
    return { unit, key: value === undefined ? cell.textContent.trim() : parseFloat(value) };
  });
  keyed.sort(({ key: a }, { key: b }) => {
    if (typeof a === "string" || typeof b === "string") return sign * `${a}`.localeCompare(b);
    // A missing number comes last in either order.
    return Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0;
  });
  for (const { unit } of keyed) unit.parentElement.append(unit);
  markSorted(table, heading, order);
  table.dispatchEvent(new Event("sorted"));
}

for (const heading of all("table.sortable th[data-first]")) {
  heading.addEventListener("click", () => {
    const reverse = { ascending: "descending", descending: "ascending" };
    const order = reverse[heading.getAttribute("aria-sort")] ?? heading.dataset.first;
    sortBy(heading.closest("table"), heading, order);
  });
}

for (const button of all("button.opener")) {
  const row = button.closest("tr");
  row.addEventListener("click", (event) => {
    if (!button.contains(event.target) && !getSelection().isCollapsed) return; // copying words
    button.setAttribute("aria-expanded", row.classList.toggle("open"));
  });
}

// Paper has no way to open anything.
addEventListener("beforeprint", () => {
  const closed = all("details:not([open])");
  const setOpen = (open) => closed.forEach((each) => (each.open = open));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
});
