// The time slider, over a bar for each volume's share of echo removed. At its end it follows new volumes.

import { emptyShare } from "./charts.js";
import { button, fill, h } from "./dom.js";
import { clock, dated, percent } from "./words.js";

const FRAME_MS = 350;

export class Timeline {
  volumes = [];
  #live = true;
  #playing = null;

  /** `onchoose(volume)` is awaited, so that playing never outruns drawing. */
  constructor(onchoose) {
    this.onchoose = onchoose;
    const oninput = () => (this.#setPlaying(false), this.#go(this.slider.valueAsNumber));
    this.slider = h("input", { type: "range", min: 0, max: 0, ariaLabel: "Time", oninput });
    this.bars = h("div.bars");
    this.ends = h("div.ends");
    this.label = h("div.when");
    this.play = button("Play", () => this.#setPlaying(!this.#playing));
    this.latest = button("Live", () => (this.#setPlaying(false), this.#go(this.volumes.length - 1)));
    this.track = h("div.track", (this.used = h("div", h("div.rail", this.bars, this.slider), this.ends)));
    this.element = h("div.timeline", this.play, this.label, this.track, this.latest);
  }

  /** With `held`, a new volume does not take the place of the one shown. */
  update(volumes, latest, held) {
    this.volumes = volumes;
    const bar = ({ removed, judged }) =>
      h(judged ? "span" : "span.unjudged", h("i", { style: { height: percent(removed ?? 0) } }));
    fill(this.bars, volumes.map(bar));
    this.slider.max = volumes.length - 1;
    this.track.style.setProperty("--volumes", volumes.length);
    if (!volumes.length) return;
    this.used.style.marginLeft = emptyShare(volumes);
    const ends = [clock(volumes[0].time), "share of echo removed", clock(volumes.at(-1).time)];
    fill(
      this.ends,
      ends.slice(volumes.length < 5 ? 2 : 0).map((text) => h("span", text)),
    );
    const follows = this.#live && !this.#playing && !(held && this.current);
    const index = volumes.findIndex(({ id }) => id === (follows ? latest : this.current?.id));
    return this.#go(Math.max(index, 0), this.#live);
  }

  pause() {
    this.#setPlaying(false);
  }

  #go(index, live = index === this.volumes.length - 1) {
    this.current = this.volumes[index];
    if (!this.current) return;
    this.#live = live;
    this.latest.ariaPressed = live;
    this.slider.value = index;
    this.slider.ariaValueText = dated(this.current.time);
    [...this.bars.children].forEach((bar, at) => bar.classList.toggle("on", at === index));
    const { name, time } = this.current;
    fill(this.label, h("strong", `${dated(time)} UTC`), h("small", { title: name }, name));
    return this.onchoose(this.current);
  }

  async #setPlaying(on) {
    const run = (this.#playing = on ? Symbol() : null);
    fill(this.play, on ? "Pause" : "Play");
    while (on && run === this.#playing && this.element.isConnected) {
      const next = (this.slider.valueAsNumber + 1) % this.volumes.length;
      const rest = new Promise((resolve) => setTimeout(resolve, FRAME_MS * (next === this.volumes.length - 1 ? 3 : 1)));
      await Promise.all([this.#go(next), rest]);
    }
  }
}
