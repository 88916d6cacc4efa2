// One radar picture with range rings. It reports what the pointer does; its owner holds the view.

import { fill, h, svg } from "./dom.js";
import { paint, placeAt, pointOf, reachKm } from "./polar.js";

const RING_KM = [1, 2, 5, 10, 25, 50, 100, 200];
const MOST_PIXELS = 1200;
const CLICK_PIXELS = 4;

export class Scope {
  /** `on` has point, pick and trace(place), traced(), pan(east, north), zoom(factor, place), isWhole and isTracing. */
  constructor(name, on) {
    this.canvas = h("canvas", { role: "img", ariaLabel: name });
    this.overlay = svg("svg", { class: "overlay" });
    this.title = h("strong");
    this.caption = h("span");
    this.message = h("p.message");
    this.key = h("div.key");
    this.frame = h("div.frame", this.canvas, this.overlay, this.message);
    this.element = h("figure.scope", h("figcaption", this.title, this.caption), this.frame, this.key);
    this.#listen(on);
  }

  /** `picture` is {sweep, codes, colours}, or {message}. */
  show(picture, view) {
    const size = Math.min(Math.round(this.frame.clientWidth * devicePixelRatio), MOST_PIXELS);
    if (!size || (picture === this.picture && view === this.view && size === this.canvas.width)) return;
    Object.assign(this, { picture, view });
    this.canvas.width = this.canvas.height = size;
    fill(this.message, picture.message);
    if (picture.codes) paint(this.canvas, picture.sweep, view, picture.codes, picture.colours);
  }

  /** Range rings, the outline of a region, and a cross at a place. */
  mark(outline, place) {
    if (!this.picture?.sweep) return fill(this.overlay);
    const size = this.frame.clientWidth;
    const at = (where) => pointOf(this.view, where).map((share) => share * size);
    const cross = place && `M${at(place)}m-14,0h9m10,0h9m-14,-14v9m0,10v9`;
    fill(
      this.overlay,
      this.#rings(at, size / this.view.km),
      outline && svg("polygon", { class: "region", points: outline.map(at).join(" ") }),
      cross && ["halo", "cross"].map((kind) => svg("path", { class: kind, d: cross })),
    );
  }

  #rings(at, perKm) {
    const [cx, cy] = at({ east: 0, north: 0 });
    const reach = reachKm(this.picture.sweep);
    const step = RING_KM.find((km) => km >= this.view.km / 12.5) ?? RING_KM.at(-1);
    const radii = Array.from({ length: Math.floor(reach / step + 0.01) }, (_, ring) => (ring + 1) * step);
    const isCentred = Math.hypot(this.view.east, this.view.north) < this.view.km / 4;
    const towards = isCentred ? 0.75 * Math.PI : Math.atan2(this.view.east, this.view.north);
    const label = (km) => {
      const [x, y] = at({ east: km * Math.sin(towards), north: km * Math.cos(towards) });
      return svg("text", { x, y }, `${km} km`);
    };
    const arm = reach * perKm;
    return [
      svg("path", { class: "ring", d: `M${cx - arm},${cy}h${2 * arm}M${cx},${cy - arm}v${2 * arm}` }),
      radii.map((km) => [svg("circle", { class: "ring", cx, cy, r: km * perKm }), label(km)]),
    ];
  }

  #listen(on) {
    const frame = this.frame;
    const place = (event) => {
      const box = frame.getBoundingClientRect();
      return placeAt(this.view, (event.clientX - box.x) / box.width, (event.clientY - box.y) / box.height);
    };
    const listen = (type, handle) => frame.addEventListener(type, (event) => this.view && handle(event));
    let press = null;
    listen("pointerdown", (event) => {
      if (event.button) return;
      frame.setPointerCapture(event.pointerId);
      press = { x: event.clientX, y: event.clientY, place: place(event), moved: false };
      if (on.isTracing()) on.trace(press.place);
    });
    listen("pointermove", (event) => {
      const here = place(event);
      if (!press) return on.point(here);
      press.moved ||= Math.hypot(event.clientX - press.x, event.clientY - press.y) > CLICK_PIXELS;
      if (on.isTracing()) on.trace(here);
      else if (press.moved) on.pan(press.place.east - here.east, press.place.north - here.north);
    });
    listen("pointerup", (event) => {
      if (press && on.isTracing()) on.traced();
      else if (press && !press.moved) on.pick(place(event));
      press = null;
    });
    listen("pointercancel", () => (press = null));
    listen("wheel", (event) => {
      if (event.deltaY > 0 && on.isWhole()) return; // the page scrolls instead
      event.preventDefault();
      on.zoom(Math.exp(Math.max(-0.4, Math.min(event.deltaY / 300, 0.4))), place(event));
    });
  }
}
