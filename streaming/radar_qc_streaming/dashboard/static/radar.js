// The radar view: pictures, time, learning and actions.

import { Actions } from "./actions.js";
import { get, latestOnly } from "./api.js";
import { button, card, fill, h, refill } from "./dom.js";
import { learningCards, versionList } from "./learning.js";
import { letterList, logList, troubleList } from "./lists.js";
import { arrival, figures } from "./network.js";
import { Timeline } from "./timeline.js";
import { Viewer } from "./viewer.js";
import { nameAndPlace, percent, sentence } from "./words.js";

export class RadarView {
  #revision = null;

  constructor(name) {
    this.name = name;
    this.actions = new Actions(name, () => this.viewer.set({ today: true }));
    this.viewer = new Viewer(name, (corners, sweep) => this.actions.region(corners, this.timeline.current, sweep));
    this.timeline = new Timeline((volume) => this.#show(volume));
    const parts = {
      arrival: "div.arrival",
      figures: "dl.figures",
      buttons: "div.buttons",
      troubles: "div.troubles",
      notes: "div.notes",
      learning: "div.learning",
      versions: "div.scroll",
      log: "div.scroll",
      letters: "div.scroll",
      map: "p.muted",
    };
    for (const [part, selector] of Object.entries(parts)) this[part] = h(selector);
    const [title, place] = nameAndPlace(name);
    const pictures = h(
      "section.card.pictures",
      this.viewer.toolbar,
      this.viewer.element,
      this.timeline.element,
      this.notes,
    );
    this.element = h(
      "div.radar",
      h(
        "header",
        h("a.back", { href: "#/", ariaLabel: "All radars" }, "‹"),
        h("div", h("h1", title), h("small", place)),
        this.arrival,
        this.figures,
        this.buttons,
      ),
      this.troubles,
      h("div.stage", pictures, h("div.inspector", this.viewer.inspector.element)),
      this.learning,
      h(
        "div.records",
        card("Model versions", this.map, this.versions),
        card("Operators' actions", this.log),
        card("Dead letters", this.letters),
      ),
    );
  }

  update(network) {
    const radar = network.radars.find(({ name }) => name === this.name);
    if (!radar) {
      const unknown = { level: "notice", what: "Not known", advice: "No radar of this name has sent a volume lately." };
      return refill(this.troubles, [unknown], troubleList);
    }
    fill(this.arrival, arrival(radar));
    fill(this.figures, figures(radar));
    refill(this.troubles, radar.troubles, troubleList);
    refill(this.buttons, [radar.frozen, radar.bypassed], (modes) => this.#buttons(...modes));
    refill(
      this.letters,
      network.letters.filter((letter) => letter.radar === this.name),
      letterList,
    );
    if (radar.revision !== this.#revision) this.#refresh(radar);
  }

  escape() {
    this.viewer.trace(false);
    this.viewer.inspector.pin(null, false);
  }

  #refresh = latestOnly(async ({ revision, latest }) => {
    if (revision === this.#revision) return;
    const path = `radars/${encodeURIComponent(this.name)}`;
    const history = await get(path).catch(() => null); // the next update tries again
    if (!history) return;
    this.#revision = this.viewer.revision = revision;
    const held = Boolean(this.viewer.outline || document.querySelector("dialog"));
    await (history.volumes.length ? this.timeline.update(history.volumes, latest, held) : this.viewer.set({}));
    fill(this.learning, learningCards(history.volumes));
    fill(this.map, `Ground map: ${percent(history.volumes.findLast(({ judged }) => judged)?.map_maturity)} mature.`);
    refill(this.log, history.log, logList);
    this.#listVersions(`${path}/versions`);
  });

  #listVersions = latestOnly(async (path) => {
    const listed = await get(path).catch(({ message }) => ({ message }));
    refill(this.versions, listed, () =>
      listed.message
        ? h("p.muted", sentence(listed.message))
        : versionList(listed, (version) => this.actions.rollback(version)),
    );
  });

  #show(volume) {
    refill(this.notes, volume.notes, (notes) => notes.map((note) => h("p", sentence(note))));
    return this.viewer.set({ volume: volume.id });
  }

  #buttons(frozen, bypassed) {
    const paused = (act) => () => this.timeline.current && (this.timeline.pause(), act());
    return [
      button(
        "Label a region",
        paused(() => this.viewer.trace(!this.viewer.outline)),
        "primary",
      ),
      button(
        "Declare dry",
        paused(() => this.actions.dryPeriod(this.timeline.current)),
      ),
      button(frozen ? "Resume learning" : "Freeze", () => this.actions.freeze(!frozen)),
      button(bypassed ? "Resume cleaning" : "Bypass", () => this.actions.bypass(!bypassed)),
      button("Reset map", () => this.actions.resetMap()),
    ];
  }
}
