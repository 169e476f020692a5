// Runs on the audio thread, and hands the microphone's samples to the page in blocks.

registerProcessor(
  "recorder",
  class extends AudioWorkletProcessor {
    constructor({ processorOptions }) {
      super();
      this.block = new Float32Array(processorOptions.blockLength);
      this.length = 0;
    }

    process([[samples = []]]) {
      for (const value of samples) {
        this.block[this.length++] = value;
        if (this.length === this.block.length) {
          this.port.postMessage(this.block);
          this.length = 0;
        }
      }
      return true;
    }
  },
);
