// Regret curves as SVG, since the browser's Python has no matplotlib.
// Runs with one label, such as the seeds of one agent, share a colour and an entry in the key.
export function drawRegretCurves(figure, curves) {
  figure.hidden = !curves.length;
  if (figure.hidden) return;
  const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#6A3D9A", "#222222"];
  const DASHES = ["none", "8 4", "2 3", "10 3 2 3"];
  const [svg, key] = figure.children;
  const width = Math.min(figure.clientWidth, 620), height = 290;
  const left = 62, right = width - 24, top = 12, bottom = height - 44;

  const add = (parent, tag, attributes, text = "") => {
    const element = document.createElementNS(svg.namespaceURI, tag);
    for (const name in attributes) element.setAttribute(name, attributes[name]);
    element.textContent = text;
    return parent.appendChild(element);
  };
  // An axis that covers `values` with round ticks, and maps them from pixel `from` to pixel `to`.
  const axis = (values, leastStep, from, to) => {
    const low = Math.min(0, ...values), high = Math.max(leastStep, ...values);
    const unit = 10 ** Math.floor(Math.log10((high - low) / 4));
    const round = [1, 2, 5, 10].map((n) => n * unit).find((n) => 5 * n >= high - low);
    const step = Math.max(round, leastStep), first = Math.ceil(low / step);
    const ticks = Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
    return { ticks, at: (value) => from + ((value - low) / (high - low)) * (to - from) };
  };
  const written = (n) => (n + 0).toLocaleString("en", { maximumSignificantDigits: 4 });
  const x = axis(curves.flatMap((curve) => curve.x), 1, left, right);
  const y = axis(curves.flatMap((curve) => curve.y), 0.01, bottom, top);

  svg.replaceChildren();
  key.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.setAttribute("aria-label", "Cumulative regret against episodes. The list below has the totals.");
  for (const tick of y.ticks) {
    add(svg, "path", { d: `M${left} ${y.at(tick)}H${right}`, stroke: tick ? "#e4e4e4" : "#222" });
    add(svg, "text", { x: left - 6, y: y.at(tick) + 4, "text-anchor": "end" }, written(tick));
  }
  const centred = { "text-anchor": "middle" };
  for (const tick of x.ticks) add(svg, "text", { x: x.at(tick), y: bottom + 18, ...centred }, written(tick));
  add(svg, "text", { x: (left + right) / 2, y: height - 6, ...centred }, "episode");
  add(svg, "text", { transform: `translate(15 ${(top + bottom) / 2}) rotate(-90)`, ...centred }, "cumulative regret");

  [...new Set(curves.map((curve) => curve.label))].forEach((label, i) => {
    const look = { stroke: COLOURS[i % 7], "stroke-dasharray": DASHES[i % 4], "stroke-width": 2, fill: "none" };
    const runs = curves.filter((curve) => curve.label === label);
    for (const run of runs) {
      add(svg, "polyline", { points: run.x.map((k, j) => `${x.at(k)},${y.at(run.y[j])}`).join(" "), ...look });
    }
    const entry = key.appendChild(document.createElement("li"));
    add(add(entry, "svg", { viewBox: "0 0 30 8", "aria-hidden": true }), "path", { d: "M0 4H30", ...look });
    entry.append(`${label}: ${runs.map((run) => run.y.at(-1).toFixed(1)).join(", ")}`);
  });
}
