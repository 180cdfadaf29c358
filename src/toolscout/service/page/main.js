import { keepToken, request } from "./api.js";
import { byId, number } from "./dom.js";
import { showSearch } from "./search.js";
import { showTools } from "./tools.js";

const VIEWS = {
  search: { show: showSearch, field: "query" },
  tools: { show: showTools, field: "filter" },
};

/** The address is `#view?text`, so that a search can be linked to and Back works. */
function place() {
  const [name, parameters] = location.hash.slice(1).split("?");
  return {
    name: Object.hasOwn(VIEWS, name) ? name : "search",
    text: new URLSearchParams(parameters).get("q"),
  };
}

function reveal(name) {
  byId("sign-in").hidden = name !== "sign-in";
  for (const view of Object.keys(VIEWS)) {
    byId(`${view}-view`).hidden = view !== name;
    document.querySelector(`nav a[href="#${view}"]`).ariaCurrent = view === name ? "page" : null;
  }
}

async function route() {
  const catalog = await request("tools?limit=1", { channel: "route" });
  if (!catalog) return;
  byId("tool-count").textContent = number(catalog.total);
  const { name, text } = place();
  const field = byId(VIEWS[name].field);
  reveal(name);
  field.value = text ?? field.value;
  field.focus();
  VIEWS[name].show();
}

addEventListener("hashchange", route);

addEventListener("unauthorized", () => {
  reveal("sign-in");
  byId("token").focus();
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    byId(VIEWS[place().name].field).select();
  }
});

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(byId("token").value.trim());
  event.target.reset();
  route();
});

route();
