// Talking to the server.

import { ask, h } from "./dom.js";

const TOKEN = "radar-qc token";
const PATIENCE_MS = 60000;
let signingIn = null;

async function request(path, { patience = PATIENCE_MS, ...options } = {}) {
  const token = localStorage.getItem(TOKEN);
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${path}`, { headers, signal: AbortSignal.timeout(patience), ...options });
  if (response.status === 401) {
    await (signingIn ??= signIn(token).finally(() => (signingIn = null)));
    return request(path, { patience, ...options });
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function signIn(refused) {
  const input = h("input", { name: "token", type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  return ask({
    title: "Sign in",
    text: refused ? "That token was not accepted." : "This dashboard needs the service's token.",
    fields: h("label", "Token", input),
    verb: "Sign in",
    submit: ({ token }) => localStorage.setItem(TOKEN, token.trim()),
  });
}

export const get = async (path, options) => (await request(path, options)).json();
export const post = async (path, body) => (await request(path, { method: "POST", body: JSON.stringify(body) })).json();

/** A sweep: its header's fields, and a Uint8Array of rays x gates under each plane's name. */
export async function getSweep(path) {
  const bytes = new Uint8Array(await (await request(path)).arrayBuffer());
  const start = bytes.indexOf(10) + 1;
  const sweep = JSON.parse(new TextDecoder().decode(bytes.subarray(0, start)));
  const size = sweep.rays * sweep.gates;
  sweep.planes.forEach(
    (name, index) => (sweep[name] = bytes.subarray(start + index * size, start + (index + 1) * size)),
  );
  return { ...sweep, bytes: bytes.length };
}

/** Wrap an async job so that one call runs at a time, and of those made meanwhile only the last follows it. */
export function latestOnly(job) {
  let running = false;
  let next = null;
  return async (...values) => {
    next = values;
    if (running) return;
    running = true;
    try {
      while (next) {
        const current = next;
        next = null;
        await job(...current);
      }
    } finally {
      running = false;
    }
  };
}
