// The lowest sweep of each radar's newest volume, for the map and the tiles. Only those in sight are fetched.

import { getSweep, latestOnly } from "./api.js";
import { pixel, REMOVED } from "./palette.js";
import { paint, reachKm } from "./polar.js";

const REMOVED_CODE = 1; // borrowed from the weakest echo
const RETRY_MS = { passing: 2000, lasting: 30000 };

export class Thumbnails {
  #radars = [];
  #held = new Map(); // by radar: {sweep, scanned, volume}, and {failed, problem, retry} if the last try failed

  /** `onchange(name)` follows each answer. */
  constructor(isInSight, onchange) {
    Object.assign(this, { isInSight, onchange });
  }

  of(name) {
    return this.#held.get(name);
  }

  update(radars) {
    this.#radars = radars;
    const names = new Set(radars.map(({ name }) => name));
    for (const name of this.#held.keys()) if (!names.has(name)) this.#held.delete(name);
    this.refresh();
  }

  refresh = latestOnly(async () => {
    for (const { name, latest, scanned } of this.#radars) {
      const held = this.#held.get(name) ?? {};
      const isSettled = held.volume === latest || (held.failed === latest && Date.now() < held.retry);
      if (document.hidden || !latest || isSettled || !this.isInSight(name)) continue;
      try {
        const sweep = await getSweep(`radars/${encodeURIComponent(name)}/volumes/${latest}/thumbnail`);
        this.#held.set(name, { sweep, scanned, volume: latest });
      } catch (error) {
        const retry = Date.now() + RETRY_MS[error.isPassing ? "passing" : "lasting"];
        this.#held.set(name, { ...held, failed: latest, problem: error.isPassing ? null : error.message, retry });
      }
      this.onchange(name);
    }
  });
}

/** What was kept is in colour, and what was removed in grey. */
export function paintThumbnail(canvas, sweep, palette) {
  const codeOf = (code, bin) => (sweep.reason[bin] >= palette.first_removed ? REMOVED_CODE : code && Math.max(code, 2));
  const colours = palette.tables.after.with(REMOVED_CODE, pixel(REMOVED));
  paint(canvas, sweep, { east: 0, north: 0, km: 2 * reachKm(sweep) }, sweep.after.map(codeOf), colours);
}
