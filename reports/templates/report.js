
const payload = (holder) => JSON.parse(holder.nextElementSibling.textContent);
const PRINT_WIDTH = 640;
const sections = [...document.querySelectorAll("section")];

function drawChart(holder, chart, width) {
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
  const axis = { gridcolor: colour("--rule"), zerolinecolor: colour("--rule"), automargin: true, ticklabelstandoff: 4, title: { standoff: 10 } };
  const whiskers = { color: colour("--ink") };
  const template = {
    data: { bar: [{ error_x: whiskers, error_y: whiskers }] },
    layout: {
      font: { family: "system-ui, sans-serif", size: 12, color: colour("--ink") },
      paper_bgcolor: colour("--card"),
      plot_bgcolor: colour("--card"),
      margin: { l: 50, r: 12, t: 10, b: 40 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
      hoverlabel: { namelength: -1 },
      xaxis: axis,
      yaxis: axis,
    },
  };
  const size = { width: width ?? (holder.clientWidth || PRINT_WIDTH), height: parseInt(holder.style.height) };
  Plotly.newPlot(holder, chart.traces, { template, ...chart.layout, ...size }, { displayModeBar: false });
}

function draw(part, width) {
  const shown = (selector) => [...part.querySelectorAll(selector)].filter((holder) => !holder.closest("details:not([open])"));
  for (const holder of shown(".grid:empty")) drawGrid(holder, payload(holder));
  for (const holder of shown(".explorer")) (holder.redraw ??= drawExplorer(holder, payload(holder)))(width);
  for (const holder of shown(".chart")) drawChart(holder, payload(holder), width);
}

function showPage() {
  const current = sections.find((section) => "#" + section.dataset.page === location.hash.split("/")[0]) ?? sections[0];
  for (const section of sections) section.classList.toggle("away", section !== current);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === "#" + current.dataset.page ? "page" : null;
    if (link.ariaCurrent) link.parentElement.scrollLeft = link.offsetLeft - innerWidth / 3;
  }
  draw(current);
}

let drawnWidth = innerWidth;
addEventListener("hashchange", () => { showPage(); scrollTo(0, 0); });
addEventListener("resize", () => { if (innerWidth !== drawnWidth) { drawnWidth = innerWidth; showPage(); } });
for (const title of document.querySelectorAll("summary")) {
  title.onclick = () => setTimeout(() => draw(title.parentElement));
}
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  const setPrinting = (printing) => {
    // Charts are drawn before the print styles apply, and would keep the colours of a dark screen.
    document.documentElement.classList.toggle("printing", printing);
    for (const fold of closed) fold.open = printing;
  };
  setPrinting(true);
  sections.forEach((section) => draw(section, PRINT_WIDTH));
  addEventListener("afterprint", () => { setPrinting(false); showPage(); }, { once: true });
});
matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", showPage);
showPage();
