// Buttons, settings and keys, and what the server calls.

const DOUBLE_CLICK_MS = 500;
const FRAME_MS = 125;
const HINTS = {
  Select: "Click an object. Shift-click what also belongs, and Alt-click what does not. Shift-drag or Alt-drag draws a box.",
  Add: "Click what also belongs, or drag a box around strays to add them to the object.",
  Remove: "Click what does not belong, or drag a box around strays to take them out of the object.",
};
const KEYS = { Escape: "clear", Delete: "delete", Backspace: "delete", "[": "part", "]": "parent", f: "focus", h: "hide selection" };
const SETTINGS = ["granularity", "time", "colour", "kind", "fill"];

const button = (kind) => panel.querySelector(`button[value="${kind}"]`);
const valueOf = (name) => {
  const { type, checked, value } = field(name);
  return { checkbox: checked, range: Number(value) }[type] ?? value;
};

let previous = {};
let nameIsTyped = false;

/** Send an action, with what the user saw when they took it. */
function act(kind, details = {}, timeStamp = 0) {
  // The event's own time tells a double click even where the page stalled between its halves.
  const isRepeat = kind === previous.kind && timeStamp - previous.timeStamp < DOUBLE_CLICK_MS;
  previous = { kind, timeStamp };
  if (!setup || (isRepeat && button(kind)?.hasAttribute("data-once"))) return;
  const options = Object.fromEntries(["name", "scope", "format", "exact"].map((name) => [name, valueOf(name)]));
  nameIsTyped = false;
  send(kind, { ...options, ...details, view: currentView(), time: state.time });
}

panel.onclick = ({ target, timeStamp }) => {
  if (target.matches("button")) act(target.value, {}, timeStamp);
};

panel.oninput = ({ target: { name } }) => {
  if (name === "name") nameIsTyped = true;
  else if (name === "time" || name === "play") sendTime();
  else if (name === "search" || SETTINGS.includes(name)) send(name, { value: valueOf(name) });
  drawControls();
};

// viser flies its camera with letters and arrows.
panel.onkeydown = (event) => {
  if (event.target.matches("select, input:not([type=checkbox])")) event.stopPropagation();
};

function onKey(event) {
  const { key, target, timeStamp } = event;
  if (!setup || event.isComposing) return;
  if (target.matches("textarea, input:read-write")) {
    if (key === "Enter" && target === field("search") && state.words === "ready") act("find", {}, timeStamp);
    if (target !== field("name") || (key !== "Enter" && key !== "Escape")) return;
    if (key === "Enter") act("rename", {}, timeStamp);
    target.blur();
    return;
  }
  // AltGr, which types brackets on many keyboards, reports Ctrl and Alt.
  const isCommand = (event.ctrlKey && !event.altKey) || event.metaKey;
  const kind = isCommand ? { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()] : KEYS[key];
  if (!kind) return;
  event.preventDefault();
  act(kind, {}, timeStamp);
}

const sendTime = () => send("time", { value: valueOf("time"), playing: valueOf("play") });

/** The page asks for each frame, so a slow one never falls behind. */
function play() {
  if (!valueOf("play") || pending.length) return;
  if (valueOf("time") < 1) field("time").stepUp();
  else field("time").value = 0;
  sendTime();
}

function drawControls() {
  if (!("done" in state)) return;
  // Until the server has caught up, its values are older than the user's.
  if (!pending.length) {
    for (const name of SETTINGS) field(name)[name === "fill" ? "checked" : "value"] = state[name];
    if (!nameIsTyped) field("name").value = state.name;
  }
  for (const output of panel.querySelectorAll("output")) output.value = valueOf(output.name);
  field("kind").disabled = !Object.keys(state.selected).length;
  field("search").placeholder = `Search ${state.count.toLocaleString()} segments`;
  Object.assign(part("note"), { textContent: state.note, hidden: !state.note });
  button("segment").hidden = !state.turned;
  const download = state.words === "ready" ? "" : " (downloads a model)";
  Object.assign(button("find"), { textContent: `Find by looks${download}`, hidden: !state.words });
  part("status").textContent = state.status;
  showMessage(state.message || HINTS[valueOf("tool")], state.message ? state.tone : "hint");
}

function showMessage(textContent, tone) {
  const message = part("message");
  // Setting the same text again would undo a selection of it, and have a screen reader repeat it.
  if (message.textContent !== textContent) message.textContent = textContent;
  message.className = `igs-message igs-${tone}`;
}

function mount() {
  if (panel.isConnected) return;
  if (!setup.place) {
    document.title = setup.title;
    document.body.classList.add("igs-docked");
    document.body.append(panel);
  } else if (viserWidget(setup.place)) {
    viserWidget(setup.place).style.display = "none";
    viserWidget(setup.place).after(panel);
  }
}

function tick() {
  if (!setup) return;
  mount();
  beforeSplatsDraw(paintSplats);
  if (resendIfLate()) showMessage("Waiting for the server. What you do meanwhile follows in order.", "hint");
  askForThumbnails();
  play();
}

function open(newSetup) {
  const isNew = openStream(newSetup);
  for (const [key, image] of thumbnails) if (isNew || !image) thumbnails.delete(key);
  if (isNew) {
    for (const [name, choices] of Object.entries(setup.choices)) {
      field(name).replaceChildren(...choices.map((choice) => new Option(choice)));
    }
    [field("granularity").min, field("granularity").max] = setup.granularities;
    [field("search").value, field("play").checked, part("time").hidden] = ["", false, !setup.moves];
  }
  tick();
}

function receive(token, changes) {
  if (token !== setup?.token) return;
  if (changes.closed) {
    setup = null;
    return panel.remove();
  }
  takeChanges(changes);
  if (changes.inks) setInkRuns(changes.inks);
  if (changes.up) thumbnails.clear();
  for (const [key, image] of Object.entries(changes.thumbnails ?? {})) {
    if (image === null) thumbnails.delete(key);
    else thumbnails.set(key, image);
  }
  panel.ariaBusy = pending.length > 0;
  drawControls();
  // Drawing the list while toggles are on their way would flip their boxes back.
  if (!pending.some(({ kind }) => kind === "toggle")) drawList();
  if (changes.clicked) scrollListTo(changes.clicked.label);
}

document.head.append(Object.assign(make("style", ""), { textContent: CSS }));
setInterval(tick, FRAME_MS);
const listeners = { pointerdown: onPointerDown, pointermove: onPointerMove, pointerup: onPointerUp, pointercancel: endPress, keydown: onKey };
for (const [type, listener] of Object.entries(listeners)) window.addEventListener(type, listener, true);
