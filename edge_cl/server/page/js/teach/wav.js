// Browsers record WebM or MP4, which the server does not read, so the page sends WAV.

/** Mono samples from -1 to 1, as a 16-bit WAV file. */
export function toWav(samples, rate) {
  const size = 2 * samples.length;
  const view = new DataView(new ArrayBuffer(44 + size));
  const tag = (offset, text) =>
    [...text].forEach((letter, index) => view.setUint8(offset + index, letter.charCodeAt(0)));
  tag(0, "RIFF");
  view.setUint32(4, 36 + size, true);
  tag(8, "WAVEfmt ");
  view.setUint32(16, 16, true); // the size of the format
  view.setUint16(20, 1, true); // PCM
  view.setUint16(22, 1, true); // channels
  view.setUint32(24, rate, true);
  view.setUint32(28, 2 * rate, true); // bytes a second
  view.setUint16(32, 2, true); // bytes a frame
  view.setUint16(34, 16, true); // bits a sample
  tag(36, "data");
  view.setUint32(40, size, true);
  samples.forEach((value, index) =>
    view.setInt16(44 + 2 * index, Math.round(32767 * Math.max(-1, Math.min(1, value))), true),
  );
  return new Blob([view], { type: "audio/wav" });
}

/** Resolves to a file's `AudioBuffer`, or to null if the browser cannot read it. */
export const decoded = (file) =>
  file
    .arrayBuffer()
    .then((bytes) => new OfflineAudioContext(1, 1, 16_000).decodeAudioData(bytes))
    .catch(() => null);

/** A voice memo or a browser's recording, as WAV. Any other file is returned as it is, for the server to judge. */
export async function readable(file) {
  if (!/\.(m4a|mp4|aac|3gp|webm|weba|caf)$/i.test(file.name) || file.size > 20_000_000) return file;
  const sound = await decoded(file);
  if (!sound) return file;
  const mono = new Float32Array(sound.length);
  for (let channel = 0; channel < sound.numberOfChannels; channel++) {
    sound.getChannelData(channel).forEach((value, index) => (mono[index] += value / sound.numberOfChannels));
  }
  return toWav(mono, sound.sampleRate);
}
