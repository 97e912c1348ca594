// What viser's client keeps private. `compat.py` is the server's half.

const sceneCanvas = () => document.querySelector("canvas[data-engine]");

/** viser's own state, which React hands down to the canvas. Null until the scene is there. */
function viser() {
  const canvas = sceneCanvas() ?? {};
  let fiber = canvas[Object.keys(canvas).find((key) => key.startsWith("__reactFiber"))];
  for (; fiber; fiber = fiber.return) {
    const context = fiber.memoizedProps?.value;
    if (!context?.useSceneTree) continue;
    if (context.mutable) return context.mutable.current;
    const { sceneRef, cameraRef, sendMessageRef, nodeRefFromName } = context;
    return {
      scene: sceneRef.current,
      camera: cameraRef.current,
      sendMessage: sendMessageRef.current,
      nodeRefFromName: nodeRefFromName.current,
    };
  }
  return null;
}

/** viser's widgets send only their latest value, so this goes round them. It is lost if the link is down. */
const sendToServer = (envelope, text) => viser()?.sendMessage({ ...envelope, updates: { text } });

/** The camera as it is at this instant, in viser's world. viser's own reports of it lag. */
function currentView() {
  const { camera, nodeRefFromName } = viser();
  const pose = nodeRefFromName[""].matrixWorld.clone().invert().multiply(camera.matrixWorld);
  return { pose: pose.transpose().toArray(), fov: camera.fov, aspect: camera.aspect };
}

const redrawScene = () => viser()?.requestRender?.();

/** Call `paint(material)` before each frame, with the material that draws all splats. */
function beforeSplatsDraw(paint) {
  const scene = viser()?.scene;
  if (!scene || scene.userData.painted) return;
  scene.userData.painted = true;
  scene.onBeforeRender = () => scene.traverse(({ material }) => material?.uniforms?.textureBuffer && paint(material));
  redrawScene();
}

/** The texture of all splats, eight words each, in the order of the shader's `sortedIndex`. */
const splatTexture = (material) => material.uniforms.textureBuffer.value;

/** Make the shader lay an RGBA texel of `inks` over each splat's colour. An opaque ink hides the splat. */
function useInks(material, inks) {
  material.uniforms.inks = { value: inks };
  material.vertexShader = material.vertexShader.replace(/void main\b/, "uniform sampler2D inks;\n$&").replace(
    "float weightedDeterminant",
    `uint across = uint(textureSize(inks, 0).x);
    vec4 ink = texelFetch(inks, ivec2(sortedIndex % across, sortedIndex / across), 0);
    if (ink.a == 1.0) return;
    vRgba.rgb = mix(vRgba.rgb, ink.rgb, ink.a);
    $&`,
  );
  material.needsUpdate = true;
}

/** The row of the viser text input that has this label. */
function viserWidget(label) {
  let element = [...document.querySelectorAll("label")].find(({ textContent }) => textContent === label);
  while (element && !element.querySelector("input")) element = element.parentElement;
  return element;
}
