export const byId = (id) => document.getElementById(id);

/** An element. Strings among the children become text nodes, so they are never read as markup. */
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const tag = (text, kind = "") => element("span", { className: `tag ${kind}` }, text);

export const labels = (tool) => [tool.server, tool.category].filter(Boolean).map((text) => tag(text));

/** Runs `action` once the calls pause; `now` runs it at once, and `cancel` not at all. */
export function debounced(action, milliseconds = 200) {
  let timer;
  const cancel = () => clearTimeout(timer);
  const after = (delay) => () => {
    cancel();
    timer = setTimeout(action, delay);
  };
  return Object.assign(after(milliseconds), { now: after(0), cancel });
}
