const charts = { timeline: drawTimeline, latency: drawLatency, memory: drawMemory };

for (const section of document.querySelectorAll("[data-chart]"))
  charts[section.dataset.kind](section, JSON.parse(section.dataset.chart));
