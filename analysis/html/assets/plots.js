// The latency and memory charts.

const PLOT = { height: 180, left: 58, right: 14, top: 8, bottom: 22 };

// Draws the axes, both from 0, and returns their scales.
function addPlot(holder, width, label, xAxis, yAxis) {
  const svg = add(holder, "svg", { height: PLOT.height, role: "img", "aria-label": label });
  const floor = PLOT.height - PLOT.bottom;
  const x = scale(0, xAxis.max, PLOT.left, width - PLOT.right);
  const y = scale(0, yAxis.max * 1.05, floor, PLOT.top);
  for (const value of ticks(0, yAxis.max * 1.05, 5, yAxis.format === size)) {
    add(svg, "line", { class: "grid", x1: PLOT.left, x2: width - PLOT.right, y1: y(value), y2: y(value) });
    add(svg, "text", { x: PLOT.left - 8, y: y(value) + 4, "text-anchor": "end" }, value ? yAxis.format(value) : 0);
  }
  for (const value of ticks(0, xAxis.max, width / 90))
    add(svg, "text", { x: x(value), y: floor + 16, "text-anchor": "middle" }, value ? xAxis.format(value) : 0);
  const valueAt = (event) => scale(PLOT.left, width - PLOT.right, 0, xAxis.max)(pointerX(svg, event));
  return { svg, x, y, valueAt };
}

// A model keeps its colour from chart to chart, unless another line of this one has it.
const modelColour = palette();

function assignColours(all) {
  const spares = Array.from({ length: COLOUR_COUNT }, (_, index) => colourStyle(index));
  for (const series of all) {
    const index = spares.indexOf(modelColour(`${series.pid} ${series.model}`));
    [series.colour] = spares.splice(index, 1);
  }
}

function addLegend(section, data, note, describe) {
  const legend = add(section, "div", { class: "legend" });
  for (const series of data.series) add(legend, "span", { style: series.colour }, describe(series));
  const more = data.leftOut ? ` Not shown: ${data.leftOut} smaller series.` : "";
  add(section, "p", { class: "note" }, note + more);
}

function describeBucket({ first, last, count, min, mean, max }) {
  if (count === 1) return `step ${first}: ${duration(mean)}`;
  return `steps ${first} to ${last}: mean ${duration(mean)}, from ${duration(min)} to ${duration(max)}`;
}

function addLatencyLine({ svg, x, y }, { buckets, colour }) {
  const group = add(svg, "g", { style: colour });
  const points = (key) => buckets.map((bucket) => `${x(bucket.place)},${y(bucket[key])}`);
  add(group, "polygon", { class: "area", points: [...points("max"), ...points("min").reverse()].join(" ") });
  add(group, "polyline", { class: "line", points: points("mean").join(" ") });
  if (buckets.length <= 60)
    for (const { place, mean } of buckets) add(group, "circle", { class: "dot", cx: x(place), cy: y(mean), r: 2.5 });
}

function drawLatency(section, data) {
  assignColours(data.series);
  for (const series of data.series) {
    let before = 0;
    for (const bucket of series.buckets) {
      bucket.place = before + (bucket.count - 1) / 2;
      before += bucket.count;
    }
  }
  const all = data.series.flatMap((series) => series.buckets);
  const xAxis = { max: Math.max(...all.map((each) => each.place)), format: (n) => n.toLocaleString("en") };
  const yAxis = { max: Math.max(...all.map((each) => each.max)), format: duration };
  keepDrawn(section, (holder, width) => {
    const plot = addPlot(holder, width, "Latency per step", xAxis, yAxis);
    for (const series of data.series) addLatencyLine(plot, series);
    explain(plot.svg, (event) => {
      const place = plot.valueAt(event);
      const nearer = (best, each) => (Math.abs(each.place - place) < Math.abs(best.place - place) ? each : best);
      return data.series.map((series) => `${seriesName(series, data.series)}, ${describeBucket(series.buckets.reduce(nearer))}`);
    });
  });
  const grouped = all.some((each) => each.count > 1) ? " A point is the mean of several, and the band is their range." : "";
  addLegend(section, data, `Steps in order of start.${grouped}`, (series) => seriesName(series, data.series));
}

function addMemoryLine({ svg, x, y }, { points, end, colour }, length) {
  const group = add(svg, "g", { style: colour });
  const rises = points.map(({ time, peak, last }) => `H${x(time)}V${y(peak)}V${y(last)}`).join("");
  const outline = `M${x(points[0].time)},${y(0)}${rises}H${x(Math.max(end ?? length, points.at(-1).time))}`;
  add(group, "path", { class: "area", d: `${outline}V${y(0)}Z` });
  add(group, "path", { class: "line", d: outline });
}

function drawMemory(section, data) {
  assignColours(data.series);
  const yAxis = { max: Math.max(...data.series.map((series) => series.peak)), format: size };
  keepDrawn(section, (holder, width) => {
    const plot = addPlot(holder, width, "Device memory over time", { max: data.length, format: duration }, yAxis);
    for (const series of data.series) addMemoryLine(plot, series, data.length);
    explain(plot.svg, (event) => {
      const time = Math.min(Math.max(plot.valueAt(event), 0), data.length);
      const liveBytes = ({ points }) => points.findLast((point) => point.time <= time)?.last ?? 0;
      const lines = data.series.map((series) => `${seriesName(series, data.series)}: ${size(liveBytes(series))}`);
      return [`At about ${duration(time)}`, ...lines];
    });
  });
  const describe = (series) =>
    `${seriesName(series, data.series)}: peak ${size(series.peak)}${series.isIncomplete ? " (incomplete)" : ""}`;
  addLegend(section, data, "Live bytes since the start of the trace.", describe);
}
