// A typical step: threads above, queues below, and an arrow from each launch to its task.

const LANE = { height: 20, gap: 2, limit: 12 };
const GAP_FOR_ARROWS = 34;
const LETTER_WIDTH = 6.4;

// Puts each mark in the first lane that is free, so a span lands below those around it.
function assignLanes(marks) {
  const ends = [];
  for (const mark of marks.sort((left, right) => left.start - right.start || right.end - left.end)) {
    const free = ends.findIndex((end) => end <= mark.start);
    mark.lane = Math.min(free < 0 ? ends.length : free, LANE.limit - 1);
    ends[mark.lane] = Math.max(ends[mark.lane] ?? mark.end, mark.end);
  }
  return ends.length;
}

// A task's source is the node that launched it, or else the launch call, which is then drawn.
function findSources({ spans, tasks }) {
  const calls = new Map();
  for (const task of tasks.filter((each) => each.launch && each.launch.start !== null)) {
    const { name, tid, start, end } = task.launch;
    task.source = spans.find(
      (span) => span.kind === "node" && span.name === task.node && span.tid === tid && span.start <= start && start <= span.end,
    );
    if (task.source) continue;
    const key = `${tid} ${start}`;
    if (!calls.has(key)) calls.set(key, { name: name ?? "launch", kind: "launch", tid, start, end: end ?? start });
    task.source = calls.get(key);
  }
  return [...calls.values()];
}

function groupIntoTracks(marks, keyOf, labelsOf) {
  const tracks = new Map();
  for (const mark of marks) {
    if (!tracks.has(keyOf(mark))) tracks.set(keyOf(mark), { labels: labelsOf(mark), marks: [] });
    tracks.get(keyOf(mark)).marks.push(mark);
  }
  return [...tracks.values()];
}

function layOut(step) {
  const threads = groupIntoTracks(
    [...step.spans, ...findSources(step)],
    (span) => span.tid,
    (span) => ["Host", span.thread ?? `thread ${span.tid}`],
  );
  const queues = groupIntoTracks(
    step.tasks,
    (task) => `${task.device}\n${task.queue}`,
    (task) => [task.device, task.queue ?? ""],
  );
  const nodeColour = palette();
  let top = 22;
  step.tracks = [...threads, ...queues];
  for (const track of step.tracks) {
    if (track === queues[0] && threads.length) top += GAP_FOR_ARROWS;
    track.top = top;
    track.height = Math.max(assignLanes(track.marks) * (LANE.height + LANE.gap) + 8, 34);
    top += track.height + 4;
    for (const mark of track.marks) {
      const node = mark.kind === "node" ? mark.name : mark.launch && mark.node;
      mark.top = track.top + 5 + mark.lane * (LANE.height + LANE.gap);
      mark.colour = node ? nodeColour(node) : mark.launch ? nodeColour(`kernel ${mark.name}`) : colourStyle(null);
    }
  }
  step.height = top;
}

function describeMark(mark) {
  const lines = [`${mark.name} (${mark.kind ?? "task"})`, `${duration(mark.end - mark.start)}, from ${duration(mark.start)}`];
  if (!("device" in mark)) return lines;
  return [
    ...lines,
    mark.error === null ? "The error of these times is unknown" : `Times are within ${duration(mark.error)}`,
    !mark.launch ? `Other work, of ${mark.model}` : mark.node && `Launched by ${mark.node}`,
    mark.source && `Started ${duration(mark.start - mark.launch.start)} after its launch`,
    `${mark.device}, ${mark.queue}`,
  ];
}

function addMark(parent, mark, x, left, right) {
  const from = Math.max(x(mark.start), left);
  const width = Math.min(x(mark.end), right) - from;
  if (width < 0) return;
  const isPale = mark.kind !== "node" && !mark.launch;
  mark.element = add(parent, "g", { class: isPale ? "mark pale" : "mark", style: mark.colour });
  add(mark.element, "rect", { x: from, y: mark.top, width: Math.max(width - 0.5, 1), height: LANE.height, rx: 3 });
  const room = Math.floor((width - 6) / LETTER_WIDTH);
  if (room >= Math.min(mark.name.length, 5) && room > 0)
    add(mark.element, "text", { x: from + 4, y: mark.top + 14 }, shorten(mark.name, room));
  explain(mark.element, () => describeMark(mark));
}

function addArrow(parent, task, x, left, right) {
  const [fromX, fromY] = [x(task.launch.start), task.source.top + LANE.height];
  const [toX, toY] = [x(task.start), task.top - 1];
  if (Math.max(fromX, toX) < left || Math.min(fromX, toX) > right) return;
  const middle = (fromY + toY) / 2;
  const d = `M${fromX},${fromY}C${fromX},${middle + 8} ${toX},${middle - 8} ${toX},${toY - 5}V${toY}m-3,-4l3,4l3,-4`;
  task.arrow = add(parent, "path", { class: "arrow", style: task.colour, d });
}

// Pointing at a node or a task dims all that is not linked to it.
function linkMarks(step) {
  const marks = step.tracks.flatMap((track) => track.marks);
  const focus = (chosen) => {
    for (const mark of marks) {
      const isLinked = !chosen || mark === chosen || mark.source === chosen || chosen.source === mark;
      mark.element?.classList.toggle("dimmed", !isLinked);
      mark.arrow?.classList.toggle("dimmed", !isLinked);
    }
  };
  for (const mark of marks) {
    mark.element?.addEventListener("pointerenter", () => focus(mark));
    mark.element?.addEventListener("pointerleave", () => focus(null));
  }
}

function allowZoom(svg, height, timeAt, zoom) {
  let anchor = null;
  const selection = add(svg, "rect", { class: "selection", height, width: 0 });
  svg.addEventListener("pointerdown", (event) => (anchor = pointerX(svg, event)));
  svg.addEventListener("pointermove", (event) => {
    if (anchor === null) return;
    selection.setAttribute("x", Math.min(anchor, pointerX(svg, event)));
    selection.setAttribute("width", Math.abs(anchor - pointerX(svg, event)));
  });
  const finish = (event) => {
    const ends = [anchor, pointerX(svg, event)].sort((left, right) => left - right);
    if (anchor !== null && ends[1] - ends[0] > 4) zoom(ends.map(timeAt));
    anchor = null;
    selection.setAttribute("width", 0);
  };
  svg.addEventListener("pointerup", finish);
  svg.addEventListener("pointerleave", finish);
  svg.addEventListener("dblclick", () => zoom(null));
}

function addStep(holder, width, step, [from, to], zoom) {
  const left = Math.min(170, width / 4);
  const svg = add(holder, "svg", { height: step.height, role: "img", "aria-label": "Timeline of a typical step" });
  const x = scale(from, to, left, width - 2);
  for (const { labels, top, height } of step.tracks) {
    add(svg, "rect", { class: "band", y: top, width, height, rx: 4 });
    labels.forEach((label, line) => {
      const text = add(svg, "text", { x: 6, y: top + 14 + line * 13 }, shorten(label, Math.floor((left - 10) / LETTER_WIDTH)));
      explain(text, () => [label]);
    });
  }
  ticks(from, to, width / 110).forEach((time, index, all) => {
    add(svg, "line", { class: "grid", x1: x(time), x2: x(time), y1: 4, y2: step.height - 4 });
    // After a zoom, three digits cannot tell the ticks apart.
    const label = from > 0 && index > 0 ? `+${duration(time - all[0])}` : duration(time);
    if (x(time) < width - 50) add(svg, "text", { x: x(time) + 4, y: 13 }, time ? label : 0);
  });
  const clip = add(svg, "svg", { x: left - 4, width: width - left + 4, height: step.height, viewBox: `${left - 4} 0 ${width - left + 4} ${step.height}` });
  for (const track of step.tracks) for (const mark of track.marks) addMark(clip, mark, x, left, width);
  for (const task of step.tasks) if (task.source) addArrow(clip, task, x, left, width);
  linkMarks(step);
  allowZoom(svg, step.height, scale(left, width - 2, from, to), zoom);
}

function describeStep(step, name) {
  return [
    `${step.isInferred ? "Inferred step" : "Step"} ${step.step} of ${name} took ${duration(step.latency)}` +
      (step.count > 1 ? `, the nearest to the median of the ${counted(step.count - 1, "step")} after the first.` : "."),
    step.untimed && `Not shown: ${counted(step.untimed, "task")} without device times.`,
    step.leftOut && `Not shown: ${counted(step.leftOut, "later item")}; \`kernlap export\` has all.`,
    "Drag to zoom, double-click to go back.",
  ]
    .filter(Boolean)
    .join(" ");
}

function drawTimeline(section, steps) {
  steps.forEach(layOut);
  let [step] = steps;
  let range = null;
  const tabs = add(section, "div", { class: "tabs" });
  section.prepend(tabs);
  const redraw = keepDrawn(section, (holder, width) => {
    addStep(holder, width, step, range ?? [0, step.latency], (chosen) => {
      range = chosen;
      tooltip.hidden = true;
      redraw();
    });
    add(holder, "p", { class: "note" }, describeStep(step, seriesName(step, steps)));
  });
  for (const each of steps.length > 1 ? steps : []) {
    const tab = add(tabs, "button", { "aria-pressed": each === step }, seriesName(each, steps));
    tab.addEventListener("click", () => {
      [step, range] = [each, null];
      for (const other of tabs.children) other.setAttribute("aria-pressed", other === tab);
      redraw();
    });
  }
}
