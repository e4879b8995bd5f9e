// Buttons that copy or save every table and figure. Nothing here needs the network.

const ESCAPES = {{ escapes | tojson }};
const MATHS = { α: "\\alpha", β: "\\beta", χ: "\\chi", δ: "\\delta", η: "\\eta", σ: "\\sigma", "↑": "\\uparrow", "↓": "\\downarrow", "−": "-" };
const LONG_CELL = 40; // letters, from which a column of LaTeX wraps
const PNG_WIDTH = 1600; // pixels: 400 an inch

const tidy = (text) => text.replace(/\s+/g, " ").trim();
const textOf = (cell) =>
  tidy(cell.matches(".words") && cell.querySelector("bdi") ? all("bdi", cell).map((word) => word.textContent).join(", ") : cell.textContent);

// A number keeps all its digits, and a part of a cell that names a data-column is left to that.
function valueOf(cell) {
  if (cell.matches(".number[data-value]")) {
    const value = Number(cell.dataset.value);
    return Number.isFinite(value) ? value : "";
  }
  const copy = cell.cloneNode(true);
  for (const part of all("[data-column]", copy)) part.remove();
  return textOf(copy);
}

// All rows, in their present order, whatever the search hides. A drawn column has no heading.
function columnsOf(table) {
  const rows = unitsOf(table).map(rowOf);
  return [...table.tHead.rows[0].cells].filter(textOf).map((heading) => ({
    name: textOf(heading),
    isNumber: heading.matches(".number"),
    cells: rows.map((row) => row.cells[heading.cellIndex] ?? element("td")),
  }));
}

const transposed = (columns) => columns[0].map((_, row) => columns.map((column) => column[row]));

function dataOf(table) {
  return transposed(columnsOf(table).flatMap(({ name, cells }) => {
    const parts = cells.map((cell) => cell.querySelector("[data-column]"));
    const further = parts.find(Boolean)?.dataset.column;
    const own = [name.replace(/ [↑↓]$/, ""), ...cells.map(valueOf)];
    return further ? [own, [further, ...parts.map((part) => (part ? valueOf(part) : ""))]] : [own];
  }));
}

// Text that a spreadsheet would run as a formula gets a leading quote.
const inert = (value) =>
  typeof value === "string" && new RegExp(`^(?:${ESCAPES.formula})`).test(value) && !/^[+-]\d+(\.\d+)?$/.test(value) ? `'${value}` : value;

function delimited(table, separator) {
  const field = (value) => (typeof value === "string" ? `"${inert(value).replaceAll('"', '""')}"` : value);
  return dataOf(table).map((row) => `${row.map(field).join(separator)}\r\n`).join("");
}

function html(table) {
  const copy = element("table");
  for (const row of transposed(columnsOf(table).map(({ name, cells }) => [name, ...cells.map(textOf)]))) {
    const cells = row.map((text) => element("td", { textContent: inert(text.replace(/^−(?=[\d,.]+$)/, "-")) }));
    copy.insertRow().append(...cells);
  }
  return copy.outerHTML;
}

const latexText = (text) =>
  [...text].map((sign) => ESCAPES.latex[sign] ?? sign).join("")
    .replace(/([-',])(?=\1)/g, "$1{}") // TeX would join these into a dash or a quotation mark
    .replace(/^[[*]/, "{$&}") // or take these for options of the line break before
    .replace(/(?<!\p{L})[αβχδησ](?!\p{L})|[↑↓−]/gu, (sign) => `$${MATHS[sign]}$`);

function latex(table) {
  const columns = columnsOf(table).map((each) => ({ ...each, texts: [each.name, ...each.cells.map(textOf)] }));
  const wraps = ({ texts }) => texts.some((text) => text.length > LONG_CELL);
  const width = (0.45 / columns.filter(wraps).length).toFixed(2);
  const kinds = columns.map((each) => (wraps(each) ? `p{${width}\\linewidth}` : each.isNumber ? "r" : "l"));
  const [head, ...body] = transposed(columns.map(({ texts }) => texts.map(latexText))).map((row) => `${row.join(" & ")} \\\\`);
  return [`\\begin{tabular}{${kinds.join("")}}`, "\\hline", head, "\\hline", ...body, "\\hline", "\\end{tabular}", ""].join("\n");
}

function save(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function copy(button, byType, fallback) {
  const label = (button.dataset.label ??= button.textContent);
  const blobs = Object.entries(byType).map(([type, content]) => [type, new Blob([content], { type })]);
  try {
    await navigator.clipboard.write([new ClipboardItem(Object.fromEntries(blobs))]);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(fallback);
    button.textContent = "Selected: copy it with Ctrl+C";
  }
  setTimeout(() => (button.textContent = label), 3000);
}

function png(image) {
  const height = Math.round((PNG_WIDTH * image.naturalHeight) / image.naturalWidth);
  const canvas = element("canvas", { width: PNG_WIDTH, height });
  canvas.getContext("2d").drawImage(image, 0, 0, PNG_WIDTH, height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

function toolbar(about, actions) {
  const bar = element("div", { className: "tools", role: "group", ariaLabel: about });
  for (const [textContent, act] of Object.entries(actions)) {
    const button = element("button", { type: "button", textContent, ariaLive: "polite" });
    button.addEventListener("click", () => act(button));
    bar.append(button);
  }
  return bar;
}

const fileName = (title) => title.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-").slice(0, 80) ?? "crosstopic";

for (const table of all("table")) {
  const name = fileName(table.ariaLabel);
  table.parentElement.before(toolbar(`The table ${table.ariaLabel}`, {
    Copy: (button) => copy(button, { "text/plain": delimited(table, "\t"), "text/html": html(table) }, table),
    CSV: () => save(`${name}.csv`, `\ufeff${delimited(table, ",")}`), // The mark tells Excel the encoding.
    LaTeX: () => save(`${name}.tex`, latex(table)),
  }));
}

for (const image of all("figure img")) {
  const name = fileName(image.alt);
  image.parentElement.append(toolbar(`The figure ${image.alt}`, {
    SVG: () => save(`${name}.svg`, Uint8Array.from(atob(image.src.split(",")[1]), (byte) => byte.charCodeAt(0))),
    PNG: async () => save(`${name}.png`, await png(image)),
  }));
}

for (const source of all("[data-copy]")) {
  const text = () => (source.matches("ul") ? all("li", source).map((item) => item.textContent).join("\n") : source.textContent);
  source.after(toolbar(source.dataset.copy, {
    [`Copy ${source.dataset.copy}`]: (button) => copy(button, { "text/plain": text() }, source),
  }));
}
