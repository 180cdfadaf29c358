import { cancel, request } from "./api.js";
import { byId, counted, debounced, element, labels, number, tag } from "./dom.js";

const PAGE_SIZE = 50;
let offset = 0;

export function showTools() {
  if (byId("tools-view").hidden) return;
  const contains = byId("filter").value.trim();
  history.replaceState(null, "", `#tools?${new URLSearchParams({ q: contains })}`);
  showPage(0);
}

async function showPage(start) {
  const contains = byId("filter").value.trim();
  const parameters = new URLSearchParams({ contains, offset: start, limit: PAGE_SIZE });
  cancel("findings");
  const page = await request(`tools?${parameters}`, { channel: "tools" });
  if (!page) return;
  offset = start;
  const end = offset + page.tools.length;
  const cards = new Map(page.tools.map((tool) => [tool.name, card(tool, tool.name === contains)]));
  byId("tools").replaceChildren(...cards.values());
  byId("shown").textContent = page.total
    ? `${number(offset + 1)}–${number(end)} of ${counted(page.total, "tool")}.`
    : "No tool matches.";
  byId("pages").hidden = page.total <= PAGE_SIZE;
  byId("previous").disabled = offset === 0;
  byId("next").disabled = end >= page.total;
  showFindings(parameters, cards);
}

/** After the tools, as the first lint of a catalog takes a while. */
async function showFindings(parameters, cards) {
  byId("lint-status").textContent = "Linting…";
  const answer = await request(`findings?${parameters}`, { channel: "findings" });
  if (!answer) return;
  byId("catalog-findings").replaceChildren();
  for (const finding of answer.findings) {
    const owner = cards.get(finding.tool);
    owner?.querySelector("summary .about p").before(tag(finding.rule, finding.severity));
    (owner?.querySelector(".findings") ?? byId("catalog-findings")).append(findingRow(finding));
  }
  const skipped = answer.skipped.join(" and ");
  byId("lint-status").textContent =
    `${counted(answer.findings.length, "lint finding")} here.` +
    (skipped && ` In a catalog this large, only "toolscout lint" checks ${skipped}.`);
}

function findingRow({ rule, severity, message, reason, fix }) {
  return element(
    "li",
    { className: severity },
    element("strong", {}, `${rule} (${severity}): `),
    message,
    element("p", {}, `${reason} ${fix}`),
  );
}

function card(tool, open) {
  const examples = tool.examples ?? [];
  return element(
    "details",
    { open },
    element(
      "summary",
      {},
      element(
        "div",
        { className: "about" },
        element("span", { className: "name" }, tool.name),
        labels(tool),
        element("p", { dir: "auto" }, tool.description),
      ),
    ),
    element("ul", { className: "findings" }),
    element(
      "div",
      { className: "columns" },
      element(
        "div",
        {},
        schema("Input schema", tool.inputSchema),
        schema("Output schema", tool.outputSchema),
        schema("Annotations", tool.annotations),
      ),
      element(
        "div",
        {},
        element("h2", {}, counted(examples.length, "example")),
        element("ul", { className: "examples" }, examples.map(example)),
      ),
    ),
  );
}

function schema(title, value) {
  if (!value) return null;
  const text = JSON.stringify(value, null, 2);
  return [element("h2", {}, title), element("pre", { tabIndex: 0 }, text)];
}

function example(text) {
  const href = `#search?${new URLSearchParams({ q: text })}`;
  return element("li", { dir: "auto" }, element("a", { href }, text));
}

async function turn(pages) {
  await showPage(offset + pages * PAGE_SIZE);
  document.querySelector("#tools summary")?.focus();
}

byId("filter").addEventListener("input", debounced(showTools));
byId("previous").addEventListener("click", () => turn(-1));
byId("next").addEventListener("click", () => turn(1));
