// One ordered stream of actions. Each is numbered, and is sent again until the server says that it is done.

const PAGE = String(Math.random());
const RESEND_MS = 2000;

/** What the server said when the panel opened, or null while there is none. */
let setup = null;
/** All that the server has told this page since. */
let state = {};
let pending = [];
let numbered = 0;
let sentAt = 0;

function send(kind, details = {}) {
  if (!setup) return;
  pending.push({ ...details, kind, number: ++numbered });
  panel.ariaBusy = true;
  transmit();
}

function transmit() {
  sentAt = performance.now();
  sendToServer(setup.envelope, JSON.stringify({ page: PAGE, actions: pending }));
}

/** A page that reconnects goes on where it was. Another panel must not get this one's actions. */
function openStream(newSetup) {
  const isNew = newSetup.token !== setup?.token;
  if (isNew) [state, pending, numbered] = [{}, [], 0];
  setup = newSetup;
  transmit();
  return isNew;
}

function takeChanges(changes) {
  Object.assign(state, changes);
  pending = pending.filter(({ number }) => number > state.done);
}

/** Returns whether it had to. */
function resendIfLate() {
  const isLate = (pending.length > 0 || !("done" in state)) && performance.now() - sentAt > RESEND_MS;
  if (isLate) transmit();
  return isLate;
}
