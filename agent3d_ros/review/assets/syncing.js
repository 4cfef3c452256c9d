// Asking the server, and bringing the report up to date with its replies.
const start = JSON.parse(byId("start").textContent);
const review = { version: start.version, queue: [], left: {} };
const address = (path) => `${path}?token=${start.token}`;

async function ask(path, body = {}) {
  const response = await fetch(address(path), { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("agent3d review does not answer. All that it confirmed is saved. Start it again.");
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

// Each reply holds what has changed since the one before, so these requests take turns.
let lastTurn = Promise.resolve();
function synced(path, body = {}) {
  const turn = lastTurn.then(async () => {
    const reply = await ask(path, { ...body, since: review.version });
    Object.assign(review, { version: reply.version, queue: reply.queue, left: reply.left });
    if (reply.views) takeViews(reply.views);
    if (reply.update) takeUpdate(reply.update);
    return reply;
  });
  lastTurn = turn.catch(() => {});
  return turn;
}

// The report holds some photos itself. The others are fetched.
function takePhotos(photos) {
  const held = new Map(Object.values(data.photos).map((each) => [each.id, each]));
  const entries = Object.entries(photos).map(([view, each]) => {
    const fetched = { ...each, url: `${address(`photos/${view}`)}&id=${each.id}`, time: null, regions: "[]" };
    return [view, held.get(each.id)?.url.startsWith("data:") ? held.get(each.id) : fetched];
  });
  data.photos = Object.fromEntries(entries);
}

function takeViews({ photos, cameras, visits }) {
  Object.assign(data, { cameras, visits });
  takePhotos(photos);
}

function takeCloud(cloud, isWhole) {
  const pack = (x, y, z) => (x * 65536 + y) * 65536 + z, blocks = new Set(cloud.blocks.map((block) => pack(...block)));
  const cell = (i) => Math.floor((points[i] + cloud.shift) / cloud.side), kept = [];
  for (let i = 0; i < label.length && !isWhole; i++) if (!blocks.has(pack(cell(3 * i), cell(3 * i + 1), cell(3 * i + 2)))) kept.push(i);
  const renewed = (old, text, width) => {
    const added = unpack(text, old.constructor), all = new old.constructor(width * kept.length + added.length);
    for (let i = 0; i < kept.length; i++) for (let c = 0; c < width; c++) all[width * i + c] = old[width * kept[i] + c];
    all.set(added, width * kept.length);
    return all;
  };
  points = renewed(points, cloud.points, 3);
  photo = renewed(photo, cloud.photo, 3);
  label = renewed(label, cloud.label, 1);
  instance = renewed(instance, cloud.instance, 1);
  seen = renewed(seen, cloud.seen, 1);
}

function forget(id) {
  rowOf.get(id)?.remove();
  document.querySelector(`#room-plans [data-id="${id}"]`)?.remove();
  for (const each of [things, rowOf, tags]) each.delete(id);
}

// The rows and the plans are HTML from the report's own templates, which escape all text.
function takeUpdate(update) {
  const ids = new Set(update.ids), rows = element("template", { innerHTML: update.rows }).content;
  data.labels = update.labels;
  if (update.rooms) {
    Object.assign(data, { places: update.places, zones: update.zones });
    rooms.clear();
    update.rooms.forEach((room) => rooms.set(room.id, room));
    byId("room-list").innerHTML = update.room_buttons;
    byId("room-plans").innerHTML = update.room_plans;
    if (!rooms.has(state.room)) state.room = null;
  }
  for (const id of [...things.keys()].filter((each) => !ids.has(each))) forget(id);
  for (const thing of update.objects) {
    forget(thing.id);
    things.set(thing.id, thing);
    tags.set(thing.id, tagOf(thing));
    rowOf.set(thing.id, rows.querySelector(`[data-id="${thing.id}"]`));
    onChoice(rowOf.get(thing.id), () => chooseThing(thing.id));
    const outline = { class: "thing", "data-id": thing.id, points: thing.footprint.map(([x, y]) => `${x},${-y}`).join(" ") };
    document.querySelector(`#room-plans [data-storey="${thing.storey}"] text`)?.before(drawn("polygon", outline, drawn("title", {}, nameOf(thing))));
  }
  data.objects = [...things.values()];
  state.ids = new Set([...state.ids].filter((id) => ids.has(id)));
  byId("count").textContent = things.size;
  if (update.cloud) takeCloud(update.cloud, update.is_whole);
  if (update.objects.length) sortObjects();
  filterObjects();
  recolor();
}

for (const [view, each] of Object.entries(data.photos)) each.id = start.photos[view].id;
takePhotos(start.photos);
