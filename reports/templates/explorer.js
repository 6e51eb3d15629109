
const FORECAST_LINES = { q50: ["Forecast", "solid"], q95: ["Forecast ceiling", "dot"] };
const EXPLORER_CAPTION = "What it used, against its request. Use should pass the forecast's ceiling in one hour of twenty.";

function decodeRow(encoded, count, row, top) {
  // Base64 turns 3 bytes into 4 characters, so one row can be decoded without the rest.
  const first = row * count, skip = first % 3;
  const bytes = atob(encoded.substr(((first - skip) / 3) * 4, Math.ceil((count + skip) / 3) * 4)).slice(skip, skip + count);
  return Array.from(bytes, (byte) => (byte === "\xff" ? null : +((byte.charCodeAt(0) / 254) ** 3 * top).toPrecision(3)));
}

function workloadChart(curves, row, timeTitle) {
  const line = (name, x, y, color, more) => ({ name, x, y, mode: x.length > 1 ? "lines" : "markers", line: { color, width: 1.4, ...more } });
  const values = (encoded, x) => decodeRow(encoded, x.length, row, curves.tops[row]);
  const { times, ahead, colours } = curves;
  const traces = [line(curves.meaning, times, values(curves.history, times), colours.history)];
  for (const [level, encoded] of Object.entries(curves.forecast)) {
    const y = values(encoded, ahead), [name, dash] = FORECAST_LINES[level];
    if (y.some((value) => value !== null)) traces.push(line(name, ahead, y, colours.forecast, { dash }));
  }
  const request = curves.requests[row];
  if (request !== null) {
    traces.push(line("Request", [times[0], ahead.at(-1) ?? times.at(-1)], [request, request], colours.request, { dash: "dash" }));
  }
  const axes = { xaxis: { title: { text: timeTitle } }, yaxis: { title: { text: curves.title }, rangemode: "tozero" } };
  return { traces, layout: { showlegend: true, ...axes } };
}

// Returns the function that draws the opened workload, at a width or at that of the page.
function drawExplorer(holder, explorer) {
  const names = explorer.grid.columns[0].values;
  const panel = element("div", { className: "opened" });
  let row = 0;

  function redraw(width) {
    if (!names.length) return;
    const linked = names.indexOf(decodeURIComponent(location.hash.split("/")[1] ?? ""));
    if (linked >= 0) row = linked;
    const findings = (explorer.findings[row] ?? []).map((text) => element("li", {}, text));
    panel.replaceChildren(element("h3", {}, names[row]), element("ul", {}, ...findings), element("p", {}, EXPLORER_CAPTION));
    for (const curves of explorer.curves) {
      const position = curves.names.indexOf(names[row]);
      if (position < 0) continue;
      const chart = panel.appendChild(element("div", { style: "height:250px", role: "img", ariaLabel: curves.title }));
      drawChart(chart, workloadChart(curves, position, explorer.time), width);
    }
  }

  drawGrid(holder, explorer.grid, (chosen, byClick) => {
    row = chosen;
    history.replaceState(null, "", `#${holder.closest("section").dataset.page}/${encodeURIComponent(names[row])}`);
    redraw();
    if (byClick) panel.scrollIntoView({ block: "nearest" });
  });
  holder.append(panel);
  return redraw;
}
