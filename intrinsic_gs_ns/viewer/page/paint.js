// The splats arrive once, in their own colours. Tints and hiding arrive as runs of ink, and are applied here.

const painted = new WeakMap();
let inkOfSplat = new Uint32Array();

function setInkRuns(base64) {
  const runs = new Uint32Array(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)).buffer);
  inkOfSplat = new Uint32Array(runs.at(-2) ?? 0);
  for (let index = 0; index < runs.length; index += 2) inkOfSplat.fill(runs[index + 1], runs[index - 2], runs[index]);
  redrawScene();
}

function paintSplats(material) {
  const splats = splatTexture(material);
  const { data, width } = splats.image;
  if (!painted.has(material)) {
    const height = Math.ceil(data.length / 8 / width);
    const inks = new splats.constructor(new Uint8Array(4 * width * height), width, height);
    splats.addEventListener("dispose", () => inks.dispose());
    useInks(material, inks);
    painted.set(material, { inks });
  }
  const last = painted.get(material);
  if (last.inkOfSplat === inkOfSplat && last.version === splats.version) return;
  Object.assign(last, { inkOfSplat, version: splats.version });
  // The lowest bit of red marks the scene's own splats. They come several times while frames are stored.
  const texels = new Uint32Array(last.inks.image.data.buffer);
  for (let splat = 0, own = 0; 8 * splat < data.length; splat++) {
    texels[splat] = data[8 * splat + 7] & 1 ? inkOfSplat[own++ % inkOfSplat.length] : 0;
  }
  last.inks.needsUpdate = true;
}
