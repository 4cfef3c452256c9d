// The map's data, and what is chosen of it.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function unpack(text, Type) {
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return new Type(bytes.buffer);
}

let points = unpack(data.points, Float32Array), photo = unpack(data.photo, Uint8Array);
let label = unpack(data.label, Int16Array), instance = unpack(data.instance, Int32Array);
let seen = unpack(data.seen, Float32Array);
const things = new Map(data.objects.map((thing) => [thing.id, thing]));
const rooms = new Map(data.rooms.map((room) => [room.id, room]));

// `ids` are the highlighted objects. `now` is a replay's time, in seconds.
const state = { ids: new Set(), room: null, change: null, now: Infinity };
const chosenThings = () => [...state.ids].map((id) => things.get(id));
const storey = () => Number(byId("storey").value);
const floor = () => data.floors[storey()];
// Tells a page that is built on the report what has been chosen.
const announce = (detail) => document.dispatchEvent(new CustomEvent("chosen", { detail }));
const nameOf = (thing) => `${thing.title} ${thing.id}`;

function cornersOf(thing) {
  return [-0.5, 0.5].flatMap((side) => thing.footprint.map((xy) => [...xy, thing.center[2] + side * thing.size[2]]));
}

// Strings among the children stay text.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
