// Shows a sample that the server has sent: a picture, a sound, a text or a movement.

import { fill, h } from "./dom.js";
import { trace } from "./trace.js";

export class Media {
  element = h("div.media");
  #address = null;

  constructor(kind, description, signal) {
    Object.assign(this, { kind, description });
    signal.addEventListener("abort", () => this.release());
  }

  /** Resolves once it is in place. A picture is decoded first, so that a stream of them does not flicker. */
  async show(blob) {
    const address = URL.createObjectURL(blob);
    const content = await this.#build(blob, address);
    this.release();
    this.#address = address;
    fill(this.element, content);
  }

  release() {
    if (this.#address) URL.revokeObjectURL(this.#address);
    this.#address = null;
  }

  async #build(blob, src) {
    if (this.kind === "sound") return h("audio", { src, controls: true, "aria-label": this.description });
    if (this.kind === "motion") return trace(JSON.parse(await blob.text()));
    if (this.kind !== "picture") return h("p", { dir: "auto" }, await blob.text());
    const picture = h("img", { src, alt: this.description, draggable: "false" });
    await picture.decode();
    return picture;
  }
}
