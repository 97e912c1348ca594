// Clicks that leave orbiting alone, and boxes.

const CLICK_SLOP = 4;
const box = make("div", "igs-box");
let press = null;

function toolOf({ altKey, ctrlKey, metaKey, shiftKey }) {
  if (altKey || ctrlKey || metaKey) return "Remove";
  return shiftKey ? "Add" : field("tool").value;
}

function onPointerDown(event) {
  if (!(event.target instanceof HTMLCanvasElement) || event.button !== 0 || !setup) return;
  if (!event.isPrimary) return endPress(); // a pinch
  document.activeElement?.blur();
  press = { x: event.clientX, y: event.clientY, tool: toolOf(event), canvas: event.target, dragged: false };
  // With these tools a drag draws a box, so the camera must not hear of it.
  if (press.tool !== "Select") event.stopPropagation();
}

function cornersTo(event) {
  const [left, right] = [press.x, event.clientX].sort((a, b) => a - b);
  const [top, bottom] = [press.y, event.clientY].sort((a, b) => a - b);
  press.dragged ||= Math.max(right - left, bottom - top) > CLICK_SLOP;
  return [left, top, right, bottom];
}

function onPointerMove(event) {
  if (!press) return;
  const [left, top, right, bottom] = cornersTo(event);
  if (!press.dragged || press.tool === "Select") return;
  box.style.cssText = `left: ${left}px; top: ${top}px; width: ${right - left}px; height: ${bottom - top}px`;
  document.body.append(box);
}

function onPointerUp(event) {
  if (!press) return;
  const { x, y, width, height } = press.canvas.getBoundingClientRect();
  const corners = cornersTo(event).map((value, index) => (index % 2 ? (value - y) / height : (value - x) / width));
  const { tool, dragged } = press;
  endPress();
  if (!dragged) act("click", { tool, x: corners[0], y: corners[1] });
  else if (tool !== "Select") act("box", { tool, corners });
}

function endPress() {
  press = null;
  box.remove();
}
