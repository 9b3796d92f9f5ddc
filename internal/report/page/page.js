"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// A link to a task opens it, and whatever holds it.
function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (!target) return;
  if (target.matches(".task") && filter.value) {
    filter.value = "";
    applyFilter();
  }
  for (let part = target.closest("details"); part; part = part.parentElement.closest("details")) part.open = true;
  target.scrollIntoView();
}

const filter = document.getElementById("filter");
function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const phase of all("details.phase")) {
    const tasks = all(".task", phase);
    for (const task of tasks) {
      const text = task.firstElementChild.textContent.toLowerCase();
      task.hidden = !words.every((word) => text.includes(word));
    }
    phase.hidden = tasks.every((task) => task.hidden);
    if (words.length) phase.open = true;
  }
}
if (filter) {
  filter.hidden = false;
  filter.addEventListener("input", applyFilter);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (link) reveal(link.getAttribute("href"));
});

// Pointing at a task in the graph picks out its arrows.
for (const graph of all(".graph > svg")) {
  const edges = all(".edges path", graph);
  const pick = (event) => {
    const id = event.target.closest("[data-task]")?.dataset.task;
    for (const edge of edges) edge.classList.toggle("picked", edge.dataset.from === id || edge.dataset.to === id);
  };
  graph.addEventListener("pointerover", pick);
  graph.addEventListener("focusin", pick);
}

// A live page reloads, and comes back as the reader had left it.
const kept = history.state;
if (kept) {
  history.replaceState(null, "");
  for (const part of all("details[id]")) part.open = kept.open[part.id] ?? part.open;
  if (filter && (filter.value = kept.filter)) applyFilter();
  all(".scroll").forEach((part) => (part.scrollLeft = kept.left));
  scrollTo(0, kept.top);
} else if (location.hash) {
  reveal(location.hash);
}
if (document.body.dataset.live === "true") {
  setInterval(() => {
    if (document.hidden || document.activeElement === filter || !getSelection().isCollapsed) return;
    const open = Object.fromEntries(all("details[id]").map((part) => [part.id, part.open]));
    history.replaceState({ open, filter: filter?.value, top: scrollY, left: all(".scroll")[0]?.scrollLeft }, "");
    location.reload();
  }, 5000);
}
