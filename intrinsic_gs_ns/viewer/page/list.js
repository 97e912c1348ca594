// The list of objects. Users' text is only ever set as text.

const make = (tag, className) => Object.assign(document.createElement(tag), { className });
const panel = Object.assign(make("div", "igs"), { innerHTML: HTML });
const part = (name) => panel.querySelector(`.igs-${name}`);
const field = (name) => panel.querySelector(`:not(output)[name="${name}"]`);

const list = part("list");
const ROW_HEIGHT = 34;
/** By an entry's key, which stays the same while the object does. Null while one is on its way. */
const thumbnails = new Map();

function makeRow() {
  const row = make("div", "igs-row");
  const eye = Object.assign(make("input", ""), { type: "checkbox" });
  row.append(eye, make("span", "igs-thumbnail"), make("span", "igs-name"), make("span", "igs-size"));
  row.onclick = ({ target, shiftKey, ctrlKey, metaKey }) => {
    const { key } = row.dataset;
    act(target === eye ? "toggle" : "choose", { key, extend: shiftKey || ctrlKey || metaKey });
  };
  return row;
}

function drawList() {
  const entries = state.entries ?? [];
  while (list.children.length > entries.length) list.lastChild.remove();
  while (list.children.length < entries.length) list.append(makeRow());
  entries.forEach(([key, label, name, colour, size, weak], index) => {
    const shown = size - (state.hidden[label] ?? 0);
    const row = list.children[index];
    const [eye, thumbnail, nameCell, sizeCell] = row.children;
    Object.assign(row.dataset, { key, label });
    row.classList.toggle("igs-selected", label in state.selected);
    row.classList.toggle("igs-weak", weak);
    row.title = `${name} (id ${label})${weak ? ": weakly separated from a neighbour" : ""}`;
    Object.assign(eye, { checked: shown > 0, indeterminate: shown > 0 && shown < size, ariaLabel: `Show ${name}` });
    thumbnail.style.borderColor = `rgb(${colour})`;
    thumbnail.style.backgroundImage = thumbnails.get(key) ? `url(${thumbnails.get(key)})` : "";
    nameCell.textContent = name;
    sizeCell.textContent = size.toLocaleString();
  });
}

function scrollListTo(label) {
  const index = state.entries.findIndex((entry) => entry[1] === label);
  const top = index * ROW_HEIGHT - list.scrollTop;
  if (index < 0 || (top >= 0 && top + ROW_HEIGHT <= list.clientHeight)) return;
  list.scrollTop += top - (list.clientHeight - ROW_HEIGHT) / 2;
}

/** Only for the rows in sight, and not while a slider is still moving. */
function askForThumbnails() {
  if (pending.some(({ kind }) => kind !== "time") || !state.entries) return;
  const [first, last] = [list.scrollTop, list.scrollTop + list.clientHeight].map((y) => y / ROW_HEIGHT);
  const inSight = state.entries.slice(Math.floor(first), Math.ceil(last));
  const keys = inSight.map(([key]) => key).filter((key) => !thumbnails.has(key));
  for (const key of keys) thumbnails.set(key, null);
  if (keys.length) send("thumbnails", { keys });
}
