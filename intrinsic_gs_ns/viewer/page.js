// What viser's widgets cannot do: a long list, clicks that leave orbiting alone, modifier keys and shortcuts.
// Hidden text inputs carry JSON to and from the server. Users' text is only ever set as text.
const MOST_ROWS = 400;
const CLICK_SLOP = 4;

const make = (tag, className, textContent = "") =>
  Object.assign(document.createElement(tag), { className, textContent });
const widget = (name) => {
  let element = [...document.querySelectorAll("label")].find((label) => label.textContent === name);
  while (element && !element.querySelector("input")) element = element.parentElement;
  return element;
};

const told = { segments: [], state: { hidden: {}, selected: {}, tool: "Select" } };
const fields = {};

function send(action) {
  if (!fields.action?.isConnected) return;
  // React notices a value only through the native setter, and viser only if it differs from the last.
  const { set } = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
  set.call(fields.action, JSON.stringify({ ...action, nonce: Math.random() }));
  fields.action.dispatchEvent(new Event("input", { bubbles: true }));
}

// The list

const status = make("div", "igs-status");
const message = make("div", "igs-message");
const filter = Object.assign(make("input", "igs-filter"), { type: "search", oninput: drawList });
const list = make("div", "igs-list");
const mounts = { action: make("div", "igs-mount"), state: make("div", "igs-mount") };
mounts.action.append(status, message);
mounts.state.append(filter, list);

function makeRow() {
  const row = make("div", "igs-row");
  const eye = Object.assign(make("input", ""), { type: "checkbox" });
  row.append(eye, make("span", "igs-swatch"), make("span", "igs-name"), make("span", "igs-size"));
  row.onclick = (event) => {
    const extend = event.shiftKey || event.ctrlKey || event.metaKey;
    const label = Number(row.dataset.label);
    send(event.target === eye ? { kind: "toggle", label } : { kind: "choose", label, extend });
  };
  return row;
}

function drawList() {
  const wanted = filter.value.toLowerCase();
  const matches = told.segments.filter(([, name]) => name.toLowerCase().includes(wanted));
  const later = matches.slice(MOST_ROWS).filter(([label]) => told.state.selected[label]);
  const listed = [...matches.slice(0, MOST_ROWS), ...later.slice(0, MOST_ROWS)];
  const count = told.segments.length;
  filter.placeholder = `Search ${count.toLocaleString()} segments`;
  if (count > MOST_ROWS) filter.placeholder += ` (${MOST_ROWS} listed)`;
  while (list.children.length > listed.length) list.lastChild.remove();
  while (list.children.length < listed.length) list.append(makeRow());
  let fresh;
  listed.forEach(([label, name, colour, size, weak], index) => {
    const [shown, selected] = [size - (told.state.hidden[label] ?? 0), label in told.state.selected];
    const row = list.children[index];
    const [eye, swatch, nameCell, sizeCell] = row.children;
    if (selected && !row.classList.contains("igs-selected")) fresh ??= row;
    row.dataset.label = label;
    row.classList.toggle("igs-selected", selected);
    row.classList.toggle("igs-weak", weak);
    row.title = weak ? `${name}: weakly separated from a neighbour` : name;
    Object.assign(eye, { checked: shown > 0, indeterminate: shown > 0 && shown < size, ariaLabel: `Show ${name}` });
    swatch.style.background = `rgb(${colour})`;
    nameCell.textContent = name;
    sizeCell.textContent = size.toLocaleString();
  });
  const top = fresh ? fresh.offsetTop - list.scrollTop : 0;
  if (top < 0 || top >= list.clientHeight) list.scrollTop += top - list.clientHeight / 2;
}

const texts = {};
function poll() {
  for (const name of ["action", "segments", "state"]) {
    const found = !fields[name]?.isConnected && widget(`intrinsic:${name}`);
    if (!found) continue;
    fields[name] = found.querySelector("input");
    found.style.display = "none";
    if (mounts[name]) found.after(mounts[name]);
    else found.parentElement.style.padding = 0;
  }
  const changed = ["segments", "state"].filter((name) => fields[name]?.value && fields[name].value !== texts[name]);
  for (const name of changed) told[name] = JSON.parse((texts[name] = fields[name].value));
  if (!changed.length) return;
  status.textContent = told.state.status;
  message.textContent = told.state.message;
  drawList();
}

// The pointer

const box = make("div", "igs-box");
let press = null;

function toolOf(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return "Remove";
  return event.shiftKey ? "Add" : told.state.tool;
}

function onDown(event) {
  if (!(event.target instanceof HTMLCanvasElement) || event.button !== 0 || !fields.action?.isConnected) return;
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

function onMove(event) {
  if (!press) return;
  const [left, top, right, bottom] = cornersTo(event);
  if (!press.dragged || press.tool === "Select") return;
  box.style.cssText = `left: ${left}px; top: ${top}px; width: ${right - left}px; height: ${bottom - top}px`;
  document.body.append(box);
}

function onUp(event) {
  if (!press) return;
  const { x, y, width, height } = press.canvas.getBoundingClientRect();
  const corners = cornersTo(event).map((value, index) => (index % 2 ? (value - y) / height : (value - x) / width));
  if (!press.dragged) send({ kind: "click", tool: press.tool, x: corners[0], y: corners[1] });
  else if (press.tool !== "Select") send({ kind: "box", tool: press.tool, corners });
  onCancel();
}

function onCancel() {
  press = null;
  box.remove();
}

function onKey(event) {
  if (event.key === "Enter" && widget("Name")?.contains(event.target)) {
    // viser sends only the last input of each 50 ms, and the name must arrive first.
    setTimeout(send, 120, { kind: "button", name: "Rename" });
  }
  if (event.target.matches("textarea, input:not([type=checkbox])")) return;
  const command = event.ctrlKey || event.metaKey;
  const plain = { Escape: "Clear", Delete: "Delete", "[": "Part", "]": "Parent", f: "Focus", h: "Selection" };
  const commands = { z: event.shiftKey ? "Redo" : "Undo", y: "Redo" };
  const name = command ? commands[event.key.toLowerCase()] : plain[event.key];
  if (!name) return;
  event.preventDefault();
  send({ kind: "button", name });
}

// A page that reconnects runs this script again.
if (!window.intrinsicGs) {
  window.intrinsicGs = true;
  document.head.append(make("style", "", STYLE));
  setInterval(poll, 30);
  const listeners = { pointerdown: onDown, pointermove: onMove, pointerup: onUp, pointercancel: onCancel, keydown: onKey };
  for (const [type, listener] of Object.entries(listeners)) window.addEventListener(type, listener, true);
}
