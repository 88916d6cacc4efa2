// The zoom, the cross and the loop being drawn, which both pictures share.

import { reachKm } from "./polar.js";
import { panned, viewFromText, viewToText, zoomed } from "./viewport.js";

const CLOSEST_KM = 4;
const MOST_CORNERS = 200;
const FARTHEST_KM = 1000; // of a corner
const ARROW_SHARES = { coarse: 1 / 40, fine: 1 / 400 }; // of the width

export class Navigator {
  sweep = null;
  chosen = null; // the view, unless it is the whole sweep
  outline = null; // of the region being labelled

  /** `onchange()` follows all that must be drawn, and `onregion(corners)` is awaited when a loop is finished. */
  constructor(inspector, onchange, onregion) {
    Object.assign(this, { inspector, onchange, onregion });
  }

  use(sweep) {
    const km = 2.04 * reachKm((this.sweep = sweep));
    if (km !== this.whole?.km) this.whole = { east: 0, north: 0, km };
  }

  get view() {
    return this.chosen ?? this.whole;
  }

  look(view) {
    this.chosen = view && viewFromText(viewToText(view)); // exactly as its address will give it
    this.onchange();
  }

  zoom(factor, about = this.inspector.held ?? this.view) {
    if (!this.view) return;
    const km = Math.max(this.view.km * factor, CLOSEST_KM);
    this.look(km < this.whole.km ? zoomed(this.view, km, about) : null);
  }

  trace(on) {
    this.outline = on ? [] : null;
    this.onchange();
  }

  async finishRegion() {
    if (this.outline.length < 3) return this.trace(true);
    const every = Math.ceil(this.outline.length / MOST_CORNERS);
    const km = (value) => Math.max(-FARTHEST_KM, Math.min(Math.round(100 * value) / 100, FARTHEST_KM));
    await this.onregion(this.outline.filter((_, i) => i % every === 0).map(({ east, north }) => [km(east), km(north)]));
    this.trace(false);
  }

  get gestures() {
    const changing =
      (act) =>
      (...values) => (act(...values), this.onchange());
    return {
      view: () => this.view,
      point: changing((place) => this.inspector.point(place)),
      pick: changing((place) => this.inspector.hold(place)),
      pan: (east, north) => this.look(panned(this.view, east, north)),
      zoom: (factor, place) => this.zoom(factor, place),
      arrow: changing((...way) => this.#moveCross(...way)),
      enter: changing(() => this.#addCorner()),
      isWhole: () => !this.chosen,
      isTracing: () => Boolean(this.outline),
      trace: changing((place) => (this.outline.push(place), this.inspector.letGo())),
      traced: () => this.finishRegion(),
    };
  }

  /** The view follows a cross that reaches its edge. */
  #moveCross(right, up, fine) {
    const step = this.view.km * ARROW_SHARES[fine ? "fine" : "coarse"];
    const isSeen = (place) =>
      ["east", "north"].every((axis) => Math.abs(place[axis] - this.view[axis]) < this.view.km / 2);
    const from = this.inspector.place && isSeen(this.inspector.place) ? this.inspector.place : this.view;
    const place = { east: from.east + right * step, north: from.north + up * step };
    if (!isSeen(place)) this.look(panned(this.view, right * step, up * step));
    this.inspector.hold(place);
  }

  /** A second Enter at the same place closes the loop. */
  #addCorner() {
    const { place } = this.inspector;
    if (!this.outline || !place) return;
    if (place === this.outline.at(-1)) this.finishRegion();
    else this.outline.push(place);
  }
}
