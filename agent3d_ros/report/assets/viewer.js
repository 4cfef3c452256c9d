// Choosing things, and the mouse and keys of the 3D view.
const isHighlighted = (id) => state.ids.size === 1 && state.ids.has(id);

function highlight(chosen, entry = null, change = null) {
  if (chosen.some((thing) => thing.seen > state.now)) endReplay();
  Object.assign(state, { ids: new Set(chosen.map((thing) => thing.id)), change });
  if (chosen.length) byId("storey").value = chosen[0].storey;
  filterObjects();
  markInLists(entry);
  recolor();
}

function lookAtThings(chosen) {
  const view = chosen.length === 1 ? chosen[0].crops[0]?.view : undefined;
  if (chosen.length) lookAt(chosen.flatMap(cornersOf), data.cameras[view]?.map((row) => row[3]));
}

function chooseNothing() {
  state.room = null;
  highlight([]);
  state.now < Infinity ? showMoment() : showHelp();
}

function chooseThing(id) {
  const thing = things.get(id);
  if (thing.room !== state.room) state.room = null;
  highlight([thing]);
  lookAtThings([thing]);
  showThing(thing);
  reveal(rowOf.get(id));
  announce({ thing: id });
}

function chooseRoom(id) {
  if (state.room === id) return goHome();
  const room = rooms.get(id);
  state.room = id;
  byId("storey").value = room.storey;
  highlight([]);
  lookAt(room.outline.map((xy) => [...xy, room.floor_z]));
  showRoom(room);
  announce({ room: id });
}

function chooseAnswer(row) {
  const numbers = (name) => [...row.querySelectorAll(`[data-${name}]`)].map((each) => Number(each.dataset[name]));
  const evidence = numbers("id").map((id) => things.get(id)).filter(Boolean);
  state.room = null;
  highlight(evidence, row);
  lookAtThings(evidence);
  showAnswer(row.querySelector("strong").textContent, row.querySelector("p").textContent, evidence, numbers("view"));
}

function chooseChange(row) {
  const change = JSON.parse(row.dataset.change), thing = things.get(change.id), places = [change.before, change.after].filter(Boolean);
  state.room = null;
  highlight(thing ? [thing] : [], row, change);
  if (!thing) byId("storey").value = Math.max(0, data.floors.findLastIndex((z) => z < places[0][2] + 0.3));
  lookAt([...places, ...(thing ? cornersOf(thing) : [])]);
  showChange(row, thing);
}

function goHome() {
  chooseNothing();
  Object.assign(camera, firstView());
}

const redrawing = (act) => (event) => { act(event); redraw(); };
let dragged = 0;
canvas.onpointerdown = (event) => { dragged = 0; canvas.setPointerCapture(event.pointerId); };
canvas.onpointermove = ({ buttons, shiftKey, movementX, movementY }) => {
  if (!buttons) return;
  dragged += Math.abs(movementX) + Math.abs(movementY);
  if (shiftKey || buttons > 1) pan(movementX, movementY);
  else turn(-movementX / 150, movementY / 150);
  redraw();
};
canvas.onclick = ({ offsetX, offsetY }) => {
  if (dragged >= 4) return;
  const id = instance[pointAt[Math.floor(offsetY) * canvas.width + Math.floor(offsetX)]];
  if (!things.has(id)) chooseNothing();
  else if (!isHighlighted(id)) chooseThing(id);
};
canvas.oncontextmenu = (event) => event.preventDefault();
canvas.onkeydown = (event) => {
  const turns = { ArrowLeft: [0.15, 0], ArrowRight: [-0.15, 0], ArrowUp: [0, 0.1], ArrowDown: [0, -0.1] }, zooms = { "+": 0.7, "=": 0.7, "-": 1.4 };
  if (event.ctrlKey || event.metaKey || !(event.key in turns || event.key in zooms)) return;
  event.preventDefault();
  event.key in turns ? turn(...turns[event.key]) : zoom(zooms[event.key]);
  redraw();
};
// A plain wheel scrolls the page. A pinch on a touchpad arrives as a wheel with Ctrl.
byId("stage").addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(Math.exp(Math.max(-0.3, Math.min(0.3, event.deltaY / 100))));
  redraw();
}, { passive: false });
document.onkeydown = ({ key }) => { if (key === "Escape" && !byId("enlarged").open) chooseNothing(); };

byId("home").onclick = goHome;
byId("nearer").onclick = redrawing(() => zoom(0.7));
byId("further").onclick = redrawing(() => zoom(1.4));
byId("storey").onchange = goHome;
byId("coloring").onchange = recolor;
byId("cut").oninput = byId("names").onchange = byId("cameras").onchange = redraw;
new ResizeObserver(redraw).observe(canvas);

rowOf.forEach((row, id) => onChoice(row, () => chooseThing(id)));
byId("room-list").onclick = ({ target }) => target.closest("button") && chooseRoom(Number(target.closest("button").dataset.room));
document.querySelectorAll("#changes [data-change]").forEach((row) => onChoice(row, () => chooseChange(row)));
document.querySelectorAll("#answers tr").forEach((row) => onChoice(row, () => chooseAnswer(row)));
for (const button of document.querySelectorAll("#answers button")) {
  const id = Number(button.dataset.id);
  button.disabled = !things.has(id);
  button.onclick = (event) => { event.stopPropagation(); chooseThing(id); };
}

if (!label.some((value) => value >= 0)) byId("coloring").value = "photo";
endReplay();
chooseNothing();
