"use strict";
const GRID_ROWS = 15, LONGEST_UNWRAPPED = 28;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shownCell(column, row) {
  const value = column.values[row];
  if (column.shown) return column.shown[row];
  if (value === null) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return String(value);
  const digits = Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en-US", digits);
}

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  // A leading apostrophe keeps a spreadsheet from running the text as a formula.
  return '"' + value.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""') + '"';
}

function downloadCsv(grid, rows) {
  const lines = [grid.columns.map(({ name, unit }) => (unit ? `${name} (${unit})` : name))];
  for (const row of rows) lines.push(grid.columns.map((column) => column.values[row]));
  const text = lines.map((cells) => cells.map(csvCell).join(",")).join("\n") + "\n";
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: grid.title.toLowerCase().replace(/\W+/g, "-") + ".csv" }).click();
}

function drawGrid(holder, grid, open) {
  const all = grid.columns.length ? grid.columns[0].values.map((_, row) => row) : [];
  const body = element("tbody");
  const count = element("span", { className: "count" });
  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search", oninput: update });
  const more = element("button", { onclick: () => { limit *= 4; update(); } }, "Show more");
  const save = element("button", { onclick: () => downloadCsv(grid, matching()) }, "Download CSV");
  const wraps = new Set(grid.columns.filter(({ values }) => values.some((value) => value?.length > LONGEST_UNWRAPPED)));
  const style = (column) => ({ className: column.numeric ? "number" : wraps.has(column) ? "long" : "" });
  let limit = all.length <= 2 * GRID_ROWS ? all.length : GRID_ROWS;

  function matching() {
    const wanted = search.value.trim().toLowerCase();
    const texts = grid.columns.filter((column) => !column.numeric);
    const having = (test) => (row) => texts.some((column) => test(shownCell(column, row).toLowerCase()));
    if (!wanted) return all;
    const found = all.filter(having((text) => text.includes(wanted))), exact = having((text) => text === wanted);
    return [...found.filter(exact), ...found.filter((row) => !exact(row))];
  }

  function update() {
    const rows = matching();
    const cells = (row) => grid.columns.map((column, position) => {
      const text = shownCell(column, row);
      return element("td", style(column), open && !position ? element("button", { onclick: () => open(row, true) }, text) : text);
    });
    body.replaceChildren(...rows.slice(0, limit).map((row) => element("tr", {}, ...cells(row))));
    more.hidden = rows.length <= limit;
    count.textContent = search.hidden ? "" : `${body.children.length} of ${rows.length.toLocaleString("en-US")} rows`;
    if (open && search.value && rows.length === 1) open(rows[0]);
  }

  function sortBy(column, heading) {
    const firstSign = column.numeric ? -1 : 1;
    const sign = { ascending: -1, descending: 1 }[heading.ariaSort] ?? firstSign;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    all.sort((first, second) => {
      const [a, b] = [column.values[first], column.values[second]];
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (column.numeric ? a - b : String(a).localeCompare(String(b), "en", { numeric: true }));
    });
    update();
  }

  const headings = grid.columns.map((column) => {
    const heading = element("th", style(column));
    heading.append(element("button", { onclick: () => sortBy(column, heading) }, column.name));
    return heading;
  });
  search.hidden = all.length <= limit;
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  holder.append(element("div", { className: "tools" }, search, count, more, save), element("div", { className: "scroll" }, table));
  update();
}
