import { cancel, request } from "./api.js";
import { byId, counted, debounced, element, labels, number, tag } from "./dom.js";

const SIGNALS = {
  cosine: ["meaning", "How close the request is in meaning to the tool and its examples (cosine)"],
  bm25: ["keywords", "The weight of the words that they share (BM25)"],
  clause: ["best clause", "The score for the part of the request that fits best"],
  learned: ["learned", "What feedback has added or taken away"],
  name: ["exact name", "The request names this tool, which puts it first"],
};

/** The request on screen, which may lag behind the field, and its tools in order. */
let shown = { query: "", names: [] };

export async function showSearch() {
  const query = byId("query").value.trim();
  if (byId("search-view").hidden) return;
  history.replaceState(null, "", query ? `#search?${new URLSearchParams({ q: query })}` : "#search");
  if (query) {
    await explain(query);
  } else {
    cancel("explain");
    reveal(false);
  }
}

function reveal(hasOutcome) {
  byId("outcome").hidden = !hasOutcome;
  byId("hint").hidden = hasOutcome;
}

async function explain(query, namesBefore) {
  const answer = await request("explain", { body: { query }, channel: "explain" });
  if (!answer) return false;
  const { hits, selected, tokens } = answer;
  const rows = hits.map((hit, place) => row(hit, place, hits, namesBefore));
  if (query !== shown.query) byId("marked").textContent = "";
  shown = { query, names: hits.map((hit) => hit.tool.name) };
  byId("summary").replaceChildren(...summary(selected, tokens));
  byId("selected").replaceChildren(...rows.slice(0, selected));
  byId("rest").replaceChildren(...rows.slice(selected));
  byId("cut").textContent = selected
    ? "The cut: tools below it are not sent"
    : "No tool fits well enough, so none is sent";
  reveal(true);
  return true;
}

function summary(selected, { catalog, sent }) {
  const saved = catalog - sent;
  const figures = [
    [counted(selected, "tool"), "selected for this request"],
    [`${number(sent)} tokens`, `with the meta-tools, instead of ${number(catalog)}`],
    saved > 0
      ? [`${Math.floor((100 * saved) / catalog)}% saved`, `about ${counted(saved, "token")} a step`]
      : ["Nothing saved", "a catalog this small can be sent whole"],
  ];
  return figures.map(([figure, meaning]) =>
    element("div", {}, element("dt", {}, figure), element("dd", {}, meaning)),
  );
}

function row({ tool, score, signals, confidence }, place, hits, namesBefore) {
  const link = `#tools?${new URLSearchParams({ q: tool.name })}`;
  return element(
    "li",
    {},
    element("span", { className: "rank" }, `${place + 1}`),
    element(
      "div",
      { className: "about" },
      element("a", { className: "name", href: link }, tool.name),
      labels(tool),
      namesBefore && movement(namesBefore.indexOf(tool.name), place),
      element("p", { dir: "auto" }, tool.description),
    ),
    element(
      "dl",
      { className: "signals" },
      Object.entries(signals).map(([name, value]) => signal(name, value, hits)),
    ),
    element(
      "div",
      { className: "verdict" },
      confidence !== null && element("strong", {}, `${Math.round(100 * confidence)}% likely`),
      element("span", {}, `score ${score.toFixed(Math.abs(score) < 0.1 ? 3 : 2)}`),
    ),
    element(
      "button",
      { ariaLabel: `Mark as right: ${tool.name}`, onclick: () => mark(tool.name) },
      "Mark as right",
    ),
  );
}

/** A signal's bar is as long as its share of the largest in the list. */
function signal(name, value, hits) {
  const values = hits.map((hit) => hit.signals[name] ?? 0);
  if (name === "learned" && values.every((each) => Math.abs(each) < 0.005)) return null;
  const [label, meaning] = SIGNALS[name] ?? [name.replaceAll("_", " "), ""];
  const bar = element("span", {});
  bar.style.width = `${(100 * Math.max(value, 0)) / (Math.max(...values, 0) || 1)}%`;
  return element(
    "div",
    { title: meaning },
    element("dt", {}, label),
    element("dd", { className: "bar" }, bar),
    element("dd", {}, value.toFixed(2)),
  );
}

function movement(before, now) {
  if (before === now) return null;
  if (before < 0) return tag("new", "good");
  return before > now ? tag(`up ${before - now}`, "good") : tag(`down ${now - before}`);
}

async function mark(name) {
  const { query, names } = shown;
  if (!(await request("feedback", { body: { query, tool: name } }))) return;
  if (query !== shown.query || !(await explain(query, names))) return;
  const [before, now] = [names.indexOf(name), shown.names.indexOf(name)];
  const where = (place) => (place < 0 ? "outside the list" : `number ${place + 1}`);
  const news =
    before === now ? `is still ${where(now)}` : `moved from ${where(before)} to ${where(now)}`;
  const advice = now === 0 ? "" : " Mark it again, or add this request to its examples.";
  byId("marked").textContent = `Learned. ${name} ${news}.${advice}`;
  byId("missed").reset();
  // The button that had the focus was replaced.
  document.querySelectorAll(".hits button")[now]?.focus();
  byId("marked").scrollIntoView({ block: "nearest" });
}

async function suggest() {
  const parameters = new URLSearchParams({ contains: byId("missed-tool").value, limit: 20 });
  const answer = await request(`tools?${parameters}`, { channel: "suggest" });
  if (!answer) return;
  byId("suggestions").replaceChildren(
    ...answer.tools.map((tool) => element("option", { value: tool.name }, tool.description)),
  );
}

function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

const searchSoon = debounced(showSearch);
const suggestSoon = debounced(suggest);
byId("query").addEventListener("input", searchSoon);
byId("missed-tool").addEventListener("input", suggestSoon);
onSubmit("ask", searchSoon.now);
onSubmit("missed", () => {
  // A late suggestion would clear the error that marking may show.
  suggestSoon.cancel();
  cancel("suggest");
  mark(byId("missed-tool").value.trim());
});
