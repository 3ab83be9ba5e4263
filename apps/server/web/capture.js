// Runs on the audio thread, and posts the microphone as 16-bit samples, 40 ms at a time.
registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    block = new Int16Array(Math.round(sampleRate * 0.04));
    filled = 0;

    /** @param {Float32Array[][]} inputs */
    process([[samples = new Float32Array()]]) {
      for (const sample of samples) {
        this.block[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
        if (this.filled < this.block.length) continue;
        this.port.postMessage(this.block.slice().buffer);
        this.filled = 0;
      }
      return true;
    }
  },
);
