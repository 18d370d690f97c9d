// The fleet's table. Only the rows on show are in the page, and a row's charts are drawn when it is opened.
(() => {
  "use strict";
  const root = document.getElementById("fleet");
  if (!root) return;
  const PAGE = 50;
  const [FIRST_LETTER, LEVELS] = [35, 91];
  const [USE, TODAY, ADVISED] = ["#56626f", "#d55e00", "#0072b2"];
  // For CPU and for memory: the title, and where the request and the limit stand among a row's amounts.
  const RESOURCES = [["CPU (cores)", 0, 3], ["Memory (MiB)", 1, 2]];
  const rows = JSON.parse(root.querySelector("script").textContent);
  rows.forEach((row, rank) => Object.assign(row, { rank }));
  const [search, showsFine] = root.querySelectorAll("input");
  const [body, more, count] = ["tbody", ".more", ".count"].map((selector) => root.querySelector(selector));
  const headings = [...root.querySelectorAll("th:has(button)")];
  const amount = (at) => (row) => row.advised[at];
  const keys = [(row) => row.cells[0], (row) => row.cells[1], amount(0), amount(1), amount(2), (row) => row.saving];
  let [sorted, direction, shown] = [null, 1, PAGE];

  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const heights = (usage, line) =>
    [...usage[line]].map((letter) => (letter === " " ? null : usage.peak * ((letter.charCodeAt(0) - FIRST_LETTER) / LEVELS) ** 2));

  // CPU's mean use against its requests, and memory's peaks against its limits.
  function sketch(cell, row, resource) {
    const usage = row.usage[resource];
    if (!usage) return;
    const [width, height, at] = [240, 64, resource ? 2 : 0];
    const pen = add(cell, "canvas", { width, height }).getContext("2d");
    const used = heights(usage, resource ? "peaks" : "means");
    const top = Math.max(...used, row.today[at], row.advised[at]) || 1;
    const up = (value) => height - 2 - ((height - 4) * value) / top;
    pen.fillStyle = "#aab3bc";
    const each = width / used.length;
    used.forEach((value, index) => value !== null && pen.fillRect(index * each, up(value), Math.ceil(each), height));
    for (const [level, colour] of [[row.today[at], TODAY], [row.advised[at], ADVISED]]) {
      pen.fillStyle = colour;
      if (level !== null) pen.fillRect(0, up(level) - 1.5, width, 3);
    }
  }

  function chart(parent, row, resource) {
    const [usage, [title, request, limit]] = [row.usage[resource], RESOURCES[resource]];
    if (!usage) return;
    const x = [...usage.peaks].map((_, index) => new Date(1000 * (usage.start + index * usage.seconds)).toISOString());
    const use = (name, line, color) => ({ name, x, y: heights(usage, line), mode: "lines+markers", marker: { size: 2 }, line: { color, width: 1.5 } });
    const level = (name, y, color, dash) => ({ name, x: [x[0], x.at(-1)], y: [y, y], mode: "lines", line: { color, dash } });
    const levels = [["today's", row.today, TODAY], ["advised", row.advised, ADVISED]].flatMap(([whose, amounts, color]) => [
      level(`${whose} request`, amounts[request], color, "dot"),
      level(`${whose} limit`, amounts[limit], color, "solid"),
    ]);
    const data = [use("highest use", "peaks", "#aab3bc"), use("mean use", "means", USE), ...levels.filter((one) => one.y[0] !== null)];
    const layout = {
      height: 280,
      margin: { t: 10, r: 10, b: 30, l: 60 },
      legend: { orientation: "h", y: -0.2 },
      yaxis: { title: { text: title }, rangemode: "tozero", hoverformat: ".2r" },
    };
    return [add(parent, "div"), data, layout, { displayModeBar: false, responsive: true }];
  }

  function close(detail) {
    detail.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
    detail.remove();
  }

  function toggle(line, row) {
    const isOpen = line.nextElementSibling?.className === "opened";
    line.querySelector("button").ariaExpanded = !isOpen;
    if (isOpen) return close(line.nextElementSibling);
    const detail = Object.assign(body.insertRow(line.sectionRowIndex + 1), { className: "opened" });
    const cell = add(detail, "td", { colSpan: line.cells.length });
    row.why.forEach((textContent) => add(cell, "p", { textContent }));
    const charts = add(cell, "div", { className: "pair" });
    [0, 1].map((resource) => chart(charts, row, resource)).forEach((plot) => plot && Plotly.newPlot(...plot));
  }

  function compare(first, second) {
    if (sorted === null) return first.rank - second.rank;
    const [a, b] = [first, second].map(keys[sorted]);
    if (a === null || b === null) return (a === null) - (b === null);
    return direction * (a < b ? -1 : a > b) || first.rank - second.rank;
  }

  function draw() {
    const words = search.value.trim().toLowerCase();
    const isWanted = (row) => (words ? row.cells.slice(0, 2).join(" ").toLowerCase().includes(words) : showsFine.checked || !row.fine);
    const wanted = rows.filter(isWanted).sort(compare);
    body.querySelectorAll(".opened").forEach(close);
    body.replaceChildren();
    for (const row of wanted.slice(0, shown)) {
      const line = add(body, "tr", { className: row.danger ? "danger" : "", onclick: () => toggle(line, row) });
      add(add(line, "td"), "button", { textContent: row.cells[0], ariaExpanded: false });
      row.cells.slice(1).forEach((textContent, at) => add(line, "td", { textContent, className: at ? "number" : "verdict" }));
      [0, 1].forEach((resource) => sketch(add(line, "td"), row, resource));
    }
    count.textContent = `${Math.min(shown, wanted.length)} of ${rows.length} workloads`;
    more.hidden = wanted.length <= shown;
  }

  headings.forEach((heading, column) => {
    heading.onclick = () => {
      [sorted, direction] = [column, sorted === column ? -direction : column < 2 ? 1 : -1];
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.ariaSort = direction > 0 ? "ascending" : "descending";
      draw();
    };
  });
  search.oninput = showsFine.onchange = () => ((shown = PAGE), draw());
  more.onclick = () => ((shown *= 2), draw());
  showsFine.checked = rows.every((row) => row.fine);
  draw();
  body.rows[0]?.click();
})();
