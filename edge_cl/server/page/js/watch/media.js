// A frame or sound from the server. It is fetched, as an image's own request could not carry the token.

import { send } from "../api.js";
import { h } from "../dom.js";

export class Media {
  constructor(kind, description) {
    this.element =
      kind === "sound" ? h("audio", { controls: true, "aria-label": description }) : h("img", { alt: description });
  }

  get isPlaying() {
    return this.element.paused === false;
  }

  /** Show what is at `path`, and return the response's headers. */
  async load(path, signal) {
    const response = await send("GET", path, { signal });
    const blob = await response.blob();
    this.release();
    this.element.src = URL.createObjectURL(blob);
    return response.headers;
  }

  release() {
    if (this.element.src) URL.revokeObjectURL(this.element.src);
  }
}
