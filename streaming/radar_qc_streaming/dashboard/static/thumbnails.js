// Thumbnails of the latest volumes: what was kept in colour, and what was removed in grey. Only those in sight are fetched.

import { getSweep, latestOnly } from "./api.js";
import { h } from "./dom.js";
import { loadPalette, pixel, REMOVED } from "./palette.js";
import { paint, reachKm } from "./polar.js";

const REMOVED_CODE = 1; // borrowed from the weakest echo
const RETRY_MS = 30000;

export class Thumbnails {
  #items = new Map(); // by canvas
  #watcher = new IntersectionObserver((changes) => this.#see(changes), { rootMargin: "100px" });

  add(radar) {
    const canvas = h("canvas.thumbnail", { width: 1, height: 1 });
    this.#items.set(canvas, { radar, retry: 0 });
    this.#watcher.observe(canvas);
    return canvas;
  }

  remove(canvas) {
    this.#items.delete(canvas);
    this.#watcher.unobserve(canvas);
  }

  want(canvas, volume) {
    this.#items.get(canvas).wanted = volume;
  }

  #see(changes) {
    for (const { target, isIntersecting } of changes)
      Object.assign(this.#items.get(target) ?? {}, { visible: isIntersecting });
    this.refresh();
  }

  refresh = latestOnly(async () => {
    for (const [canvas, item] of this.#items) {
      const size = Math.round(canvas.clientWidth * devicePixelRatio);
      const key = `${item.wanted} ${size}`;
      if (document.hidden || !(item.visible && item.wanted && size) || key === item.drawn || Date.now() < item.retry)
        continue;
      try {
        await this.#draw(canvas, item.radar, size);
        item.drawn = key;
        canvas.title = "";
      } catch (error) {
        canvas.width = canvas.height = 1;
        canvas.title = error.message;
        item.retry = Date.now() + RETRY_MS;
      }
    }
  });

  async #draw(canvas, radar, size) {
    const [palette, sweep] = await Promise.all([
      loadPalette(),
      getSweep(`radars/${encodeURIComponent(radar)}/thumbnail`),
    ]);
    const codeOf = (code, bin) =>
      sweep.reason[bin] >= palette.first_removed ? REMOVED_CODE : code && Math.max(code, 2);
    const colours = palette.tables.after.with(REMOVED_CODE, pixel(REMOVED));
    canvas.width = canvas.height = size;
    paint(canvas, sweep, { east: 0, north: 0, km: 2 * reachKm(sweep) }, sweep.after.map(codeOf), colours);
  }
}
