"use strict";
// Everything is on the page already. This only folds, finds and steps, and it never builds markup from text.
document.documentElement.classList.add("live");

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const number = (count) => count.toLocaleString("en");
const rows = all("#rows .row");
const folds = all("#rows details");

function reveal(row) {
  const own = row.matches("summary") ? row.parentElement : row;
  for (let above = own.parentElement; above.matches("details"); above = above.parentElement) above.open = true;
}

function show(row) {
  reveal(row);
  row.scrollIntoView({ block: "center" });
}

// Calls back with the elements whose text holds what is typed, in any letter case; with null if nothing is typed.
function onSearch(input, elements, found) {
  const plain = (text) => text.toLowerCase().replace(/\s+/g, " ");
  let texts;
  input.addEventListener("input", () => {
    const wanted = plain(input.value).trimStart();
    texts ??= elements.map((element) => {
      const parts = [...element.childNodes].filter((part) => part.nodeName !== "MARK");
      return plain(parts.map((part) => part.textContent).join("") + " ");
    });
    found(wanted ? elements.filter((_, at) => texts[at].includes(wanted)) : null);
  });
}

function searchTree() {
  let matches = [];
  let at = 0;
  const go = (move) => {
    if (!matches.length) return;
    matches[at].classList.remove("current");
    at = (at + move + matches.length) % matches.length;
    matches[at].classList.add("current");
    byId("tree-count").value = `${number(at + 1)} of ${number(matches.length)}`;
    show(matches[at]);
  };
  onSearch(byId("tree-search"), rows, (found) => {
    for (const row of matches) row.classList.remove("match", "current");
    [matches, at] = [found ?? [], 0];
    for (const row of matches) row.classList.add("match");
    byId("tree-count").value = found ? "no match" : "";
    go(0);
  });
  byId("tree-search").addEventListener("keydown", (event) => event.key === "Enter" && go(event.shiftKey ? -1 : 1));
  byId("match-previous").addEventListener("click", () => go(-1));
  byId("match-next").addEventListener("click", () => go(1));
}

function filterRules(input) {
  const rules = all(".batch > div");
  onSearch(input, rules, (found) => {
    const kept = new Set(found ?? rules);
    for (const rule of rules) rule.classList.toggle("away", !kept.has(rule));
    for (const batch of all(".batch")) {
      const count = [...batch.children].filter((rule) => kept.has(rule)).length;
      batch.classList.toggle("away", !count);
      batch.classList.toggle("few", count < batch.children.length && kept.size < 500);
    }
    byId("rule-count").value = found ? `${number(found.length)} of ${number(rules.length)} rules` : "";
  });
}

let marked = null; // the run that the whole tree shows

class Run {
  constructor(element) {
    this.element = element;
    this.steps = all(".step", element);
    this.lines = all(".ticks tbody tr", element);
    this.lines.forEach((line, at) => line.addEventListener("click", () => this.go(at)));
    onMove(element, () => this);
    element.querySelector(".mark").addEventListener("click", () => markTree(this, true));
    this.go(0);
  }

  go(at, scroll = false) {
    this.at = at;
    for (const list of [this.steps, this.lines]) list.forEach((item, i) => item.classList.toggle("current", i === at));
    this.label(this.element);
    if (marked === this) markTree(this, scroll);
  }

  label(controls) {
    const tick = (at) => this.steps.at(at).dataset.tick;
    for (const output of all("output", controls)) output.value = `tick ${tick(this.at)} of ${tick(-1)}`;
    for (const button of all("[data-move]", controls)) button.disabled = !this.steps[this.at + +button.dataset.move];
  }
}

function onMove(controls, run, scroll = false) {
  for (const button of all("[data-move]", controls)) {
    button.addEventListener("click", () => run().go(run().at + +button.dataset.move, scroll));
  }
}

function markTree(run, scroll = false) {
  marked = run;
  for (const mark of all("#rows mark")) mark.remove();
  for (const row of all("#rows .marked, #rows .passed")) row.classList.remove("marked", "passed");
  byId("marking").hidden = !run;
  if (!run) return;
  const card = run.element.closest(".property");
  Object.assign(byId("marked-name"), { textContent: card.querySelector(".name").textContent, hash: card.id });
  run.label(byId("marking"));
  let last = rows[0];
  for (const [at, words] of Object.entries(JSON.parse(run.steps[run.at].dataset.marks))) {
    const passed = words.join() === "false";
    rows[at].classList.add(passed ? "passed" : "marked");
    for (const word of words) {
      rows[at].append(Object.assign(document.createElement("mark"), { className: word, textContent: word }));
    }
    reveal(rows[at]);
    last = passed ? last : rows[at];
  }
  if (scroll) show(last);
}

// A link's row may be folded away, and in a notebook's frame a link would leave the page.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link) return;
  const target = byId(link.hash.slice(1));
  if (target?.matches(".row")) reveal(target);
  if (window === window.top) return;
  event.preventDefault();
  target?.scrollIntoView();
});

let folded = [];
addEventListener("beforeprint", () => {
  folded = folds.filter((fold) => !fold.open);
  for (const fold of folded) fold.open = true;
});
addEventListener("afterprint", () => folded.forEach((fold) => (fold.open = false)));

byId("unfold").addEventListener("click", () => folds.forEach((fold) => (fold.open = true)));
byId("fold").addEventListener("click", () => folds.forEach((fold) => (fold.open = false)));
byId("unmark").addEventListener("click", () => markTree(null));
onMove(byId("marking"), () => marked, true);
searchTree();
if (byId("rule-search")) filterRules(byId("rule-search"));
for (const element of all(".run")) new Run(element);
