"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const topOf = (element) => element.getBoundingClientRect().top;

// An address finds an element again in a later page: the nearest id, and the way down from it.
function addressOf(element) {
  const path = [];
  for (; element.parentElement && !element.id; element = element.parentElement) path.unshift([...element.parentElement.children].indexOf(element));
  return { id: element.id, path };
}
const at = ({ id, path }) => path.reduce((element, i) => element?.children[i], id ? byId(id) : document.documentElement);

// A word of the legend picks the tasks that it counts. Other words are looked for in each row.
const filter = byId("filter");
function applyFilter() {
  const query = filter.value.toLowerCase().trim().replace(/\s+/g, " ");
  const counted = (task) => `${task.dataset.legend},`.startsWith(`${query},`);
  const written = (task) => query.split(" ").every((word) => `${task.firstElementChild.textContent} ${task.dataset.legend}`.toLowerCase().includes(word));
  const matches = /^(to do|under way)$/.test(query) || all(".task").some(counted) ? counted : written;
  for (const phase of all("details.phase")) {
    const tasks = all(".task", phase);
    for (const task of tasks) task.hidden = !matches(task);
    phase.hidden = tasks.every((task) => task.hidden);
    if (query) phase.open = true;
  }
  byId("no-match").hidden = all(".task").some((task) => !task.hidden);
}
if (filter) {
  filter.hidden = false;
  filter.addEventListener("input", applyFilter);
}

// A link to a task opens it, and whatever holds it.
function reveal(hash) {
  const target = byId(decodeURIComponent(hash.slice(1)));
  if (target?.hidden) {
    filter.value = "";
    applyFilter();
  }
  for (let part = target?.closest("details"); part; part = part.parentElement.closest("details")) part.open = true;
  return target;
}

// Back returns to the link itself. The browser would return to a distance from the top,
// which is another place once a task has opened above it.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link) return;
  // A link in the menu moves with the reader, so it marks no place.
  history.replaceState(link.closest("nav") ? null : { link: addressOf(link), top: topOf(link) }, "");
  reveal(link.getAttribute("href"));
});
addEventListener("popstate", ({ state }) => {
  const link = state?.link && at(state.link);
  if (!link) return reveal(location.hash);
  requestAnimationFrame(() => {
    link.focus({ preventScroll: true });
    scrollBy(0, topOf(link) - state.top);
  });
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

// The timeline is one stop of the Tab key. The arrow keys move through it in the order of time.
const bars = all(".lane a").sort((a, b) => a.id.slice(4) - b.id.slice(4));
if (bars.length) {
  const stopAt = (stop) => bars.forEach((bar) => (bar.tabIndex = bar === stop ? 0 : -1));
  const tell = ({ target }) => (byId("readout").textContent = target.title);
  stopAt(bars[0]);
  byId("lanes").addEventListener("pointerover", tell);
  byId("lanes").addEventListener("focusin", (event) => {
    stopAt(event.target);
    tell(event);
  });
  byId("lanes").addEventListener("keydown", (event) => {
    const i = bars.indexOf(event.target);
    const next = bars[{ ArrowLeft: i - 1, ArrowUp: i - 1, ArrowRight: i + 1, ArrowDown: i + 1, Home: 0, End: bars.length - 1 }[event.key]];
    if (!next || event.altKey || event.metaKey) return;
    event.preventDefault();
    next.focus();
  });
}

// A live page reloads, and comes back as the reader had left it. The place is kept by what
// was at the top of the screen, since the page may have grown above that.
function reload() {
  const anchor = all("main [id]").findLast((part) => part.offsetHeight && part.checkVisibility() && topOf(part) <= 64 && !part.matches(".lane a")) ?? document.body;
  const left = {
    open: Object.fromEntries(all("details[id]").map((part) => [part.id, part.open])),
    filter: filter?.value,
    caret: [filter?.selectionStart, filter?.selectionEnd],
    focus: addressOf(document.activeElement),
    scrolled: all("nav, .scroll, .spans, .message, pre").filter((part) => part.scrollTop || part.scrollLeft).map((part) => [addressOf(part), part.scrollLeft, part.scrollTop]),
    anchor: [addressOf(anchor), topOf(anchor)],
    top: scrollY,
  };
  history.replaceState({ ...history.state, left }, "");
  history.scrollRestoration = "manual";
  location.reload();
}

function restore(left) {
  if (filter && (filter.value = left.filter ?? "")) applyFilter();
  for (const part of all("details[id]")) part.open = left.open[part.id] ?? part.open;
  at(left.focus)?.focus({ preventScroll: true });
  if (filter === document.activeElement) filter.setSelectionRange(...left.caret);
  for (const [address, x, y] of left.scrolled) at(address)?.scrollTo(x, y);
  const anchor = at(left.anchor[0]);
  scrollTo(0, anchor ? scrollY + topOf(anchor) - left.anchor[1] : left.top);
}

const { left, ...state } = history.state ?? {};
if (left) {
  restore(left);
  // A browser goes to the address's fragment once the page has loaded, and takes the focus along.
  addEventListener("pageshow", () => {
    restore(left);
    history.replaceState(state, "");
    history.scrollRestoration = "auto";
  }, { once: true });
} else if (location.hash) {
  reveal(location.hash)?.scrollIntoView();
}

if (document.body.dataset.live === "true") {
  let touched = 0;
  for (const kind of ["keydown", "pointerdown", "wheel", "touchmove"]) addEventListener(kind, () => (touched = Date.now()), { passive: true });
  setInterval(() => {
    if (!document.hidden && Date.now() - touched > 2000 && getSelection().isCollapsed) reload();
  }, 5000);
}
