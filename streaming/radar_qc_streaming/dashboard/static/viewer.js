// Before and after side by side, with one view, one pointer and one choice of sweep.

import { getSweep, latestOnly } from "./api.js";
import { button, fill, h, refill, switcher } from "./dom.js";
import { Inspector } from "./inspector.js";
import { loadPalette } from "./palette.js";
import { reachKm } from "./polar.js";
import { Scope } from "./scope.js";
import { percent, sentence } from "./words.js";

const LAYERS = { after: "Cleaned", reason: "Removed, by reason", probability: "Probability", ground: "Ground map" };
const CACHE_BYTES = 200e6;
const CLOSEST_KM = 4;
const MOST_CORNERS = 200;

export class Viewer {
  layer = "after";
  today = false; // clean the volume anew with the model as it now is
  outline = null; // of the region being labelled
  #choice = {};
  #cache = new Map();
  #pictures = [{ message: "Loading" }, { message: "Loading" }];

  /** `onregion(corners, sweep)` is awaited when the operator has drawn one. */
  constructor(radar, onregion) {
    Object.assign(this, { radar, onregion, inspector: new Inspector() });
    this.scopes = ["Before", "After"].map((name) => new Scope(name, this.#gestures()));
    this.sweeps = h("select", { ariaLabel: "Sweep", onchange: () => this.#chooseSweep() });
    this.layers = switcher("Layer", LAYERS, (layer) => this.set({ layer }));
    this.models = switcher("Model", { then: "As published", now: "With today's model" }, (when) =>
      this.set({ today: when === "now" }),
    );
    const zoom = (label, name, act) => Object.assign(button(label, act), { ariaLabel: name });
    const zooms = h(
      "div.switcher",
      zoom("−", "Zoom out", () => this.#zoom(1.5, this.view)),
      zoom("+", "Zoom in", () => this.#zoom(1 / 1.5, this.view)),
      zoom("Fit", "Fit", () => this.#fit()),
    );
    this.toolbar = h("div.toolbar", h("label", "Sweep", this.sweeps), zooms, this.layers, this.models);
    this.element = h(
      "div.scopes",
      this.scopes.map((scope) => scope.element),
    );
    new ResizeObserver(() => this.#redraw()).observe(this.element);
  }

  /** Change the volume, the radar's revision, the layer or the model. Resolves when an idle viewer shows it. */
  set(changes) {
    Object.assign(this, changes);
    this.layers.choose(this.layer);
    this.models.choose(this.today ? "now" : "then");
    return this.#load();
  }

  trace(on) {
    this.outline = on ? [] : null;
    this.element.classList.toggle("tracing", on);
    this.#redraw();
  }

  #path(kind, query, { volume, today, revision }) {
    const words = new URLSearchParams({ ...query, ...(today && { today: revision }) });
    return `radars/${encodeURIComponent(this.radar)}/volumes/${volume}/${kind}?${words}`;
  }

  async #fetch(kind, wanted) {
    const path = this.#path(kind, this.#choice, wanted);
    if (!this.#cache.has(path)) this.#cache.set(path, await getSweep(path));
    const sweep = this.#cache.get(path);
    while (this.#cache.size * sweep.bytes > CACHE_BYTES) this.#cache.delete(this.#cache.keys().next().value);
    return sweep;
  }

  #load = latestOnly(async () => {
    const wanted = { volume: this.volume, today: this.today, revision: this.revision, layer: this.layer };
    this.element.ariaBusy = true;
    try {
      if (!wanted.volume) throw new Error("this radar has no recent volume");
      const [palette, sweep] = await Promise.all([loadPalette(), this.#fetch("sweep", wanted)]);
      const right = wanted.layer === "ground" ? await this.#fetch("ground", wanted).catch((error) => error) : sweep;
      this.#present(palette, sweep, right, wanted);
    } catch (error) {
      this.#pictures = this.scopes.map(() => ({ message: sentence(error.message) }));
      this.scopes.forEach((scope) => fill(scope.caption));
      this.sweep = null;
      this.inspector.use(null);
    }
    this.#draw();
    this.element.ariaBusy = false;
    this.element.dataset.volume = this.sweep ? wanted.volume : "";
  });

  #present(palette, sweep, right, wanted) {
    const picture = (source, plane) => {
      if (source[plane]) return { sweep: source, codes: source[plane], colours: palette.tables[plane] };
      return { message: sentence(source.message ?? "the input is gone, and the output's copy of it was overwritten") };
    };
    this.sweep = sweep;
    this.view ??= this.#whole();
    this.#pictures = [picture(sweep, "before"), picture(right, wanted.layer)];
    const [before, after] = this.scopes;
    const kinds = palette.kinds(sweep);
    const removed = kinds.reduce((sum, kind) => sum + kind.removed * kind.share, 0);
    fill(before.title, "Before");
    fill(before.caption, `${sweep.site} · ${sweep.elevation.toFixed(1)}°`);
    fill(before.key, palette.key("before"));
    fill(after.title, wanted.layer === "after" ? "After" : LAYERS[wanted.layer]);
    fill(after.caption, wanted.today && h("b.warning", "preview with today's model · "));
    after.caption.append(`${percent(removed)} of this sweep's echo removed`);
    fill(after.key, palette.key(wanted.layer, kinds));
    const option = ([index, angle]) => h("option", { value: index }, `${angle.toFixed(1)}°`);
    refill(this.sweeps, sweep.choices, (choices) => choices.map(option));
    this.sweeps.value = sweep.index;
    const path = (place) => this.#path("bin", { index: sweep.index, ...place }, wanted);
    this.inspector.use({ palette, sweep, kinds, path });
  }

  #chooseSweep() {
    const [index, elevation] = this.sweep?.choices[this.sweeps.selectedIndex] ?? [];
    this.#choice = elevation === undefined ? {} : { index, elevation };
    this.#load();
  }

  #whole() {
    return { east: 0, north: 0, km: 2.04 * reachKm(this.sweep) };
  }

  #fit() {
    if (this.sweep) this.view = this.#whole();
    this.#redraw();
  }

  #zoom(factor, about) {
    if (!this.sweep) return;
    const km = Math.max(this.view.km * factor, CLOSEST_KM);
    if (km >= this.#whole().km) return this.#fit();
    const toward = (axis) => about[axis] + ((this.view[axis] - about[axis]) * km) / this.view.km;
    this.view = { east: toward("east"), north: toward("north"), km };
    this.#redraw();
  }

  #gestures() {
    const redrawing =
      (act) =>
      (...values) => (act(...values), this.#redraw());
    return {
      point: redrawing((place) => this.inspector.point(place)),
      pick: redrawing((place) => this.inspector.pin(place)),
      pan: redrawing((east, north) => {
        this.view = { ...this.view, east: this.view.east + east, north: this.view.north + north };
      }),
      zoom: (factor, place) => this.#zoom(factor, place),
      isWhole: () => !this.sweep || this.view.km >= this.#whole().km,
      isTracing: () => Boolean(this.outline && this.sweep),
      trace: redrawing((place) => this.outline.push(place)),
      traced: () => this.#finishRegion(),
    };
  }

  async #finishRegion() {
    if (this.outline.length < 3) return this.trace(true);
    const every = Math.ceil(this.outline.length / MOST_CORNERS);
    const km = (value) => Math.max(-1000, Math.min(Math.round(100 * value) / 100, 1000));
    const corners = this.outline.filter((_, i) => i % every === 0).map(({ east, north }) => [km(east), km(north)]);
    await this.onregion(corners, this.sweep);
    this.trace(false);
  }

  #redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    this.scopes.forEach((scope, side) => {
      scope.show(this.#pictures[side], this.view);
      scope.mark(this.outline, !this.outline && this.inspector.place);
    });
  }
}
