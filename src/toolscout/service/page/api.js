import { byId } from "./dom.js";

const TOKEN_KEY = "toolscout-token";
const running = new Map();

export const keepToken = (token) => sessionStorage.setItem(TOKEN_KEY, token);

/**
 * The answer, or null after a failure, which is shown. A newer request on the same `channel`
 * cancels this one, so that a slow answer never replaces a later one.
 */
export async function request(path, { body, channel } = {}) {
  const controller = new AbortController();
  if (channel) {
    running.get(channel)?.abort();
    running.set(channel, controller);
  }
  const token = sessionStorage.getItem(TOKEN_KEY);
  try {
    const response = await fetch(`v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: {
        ...(body && { "Content-Type": "application/json" }),
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      body: body && JSON.stringify(body),
      signal: controller.signal,
    });
    const answer = response.status === 204 ? {} : await response.json();
    if (response.status === 401) {
      sessionStorage.removeItem(TOKEN_KEY);
      dispatchEvent(new Event("unauthorized"));
      return fail(token ? "That token is wrong." : "");
    }
    if (!response.ok) return fail(answer.error);
    byId("error").textContent = "";
    if ("stale" in answer) {
      byId("stale").textContent = answer.stale && `The catalog may be out of date: ${answer.stale}`;
    }
    return answer;
  } catch {
    return controller.signal.aborted ? null : fail("The server does not answer. Is it running?");
  }
}

export const cancel = (channel) => running.get(channel)?.abort();

function fail(message) {
  byId("error").textContent = message;
  return null;
}
