// The question at hand, and the keys that answer it.
const POLL_MS = 2000, MOST_CHOICES = 6, MERGE_M = 1;
const stepsKey = `steps ${start.token}`, steps = JSON.parse(sessionStorage.getItem(stepsKey) ?? "[]");
// A task is an entry of the queue, or a thing or a room that was chosen. `mode` is "split" or "merge" while one is under way.
let task = { kind: "none", objects: [], labels: [] }, keys = new Map(), isBusy = false, isFollowing = false;

const subject = () => things.get(task.objects[0]);
const isOnPlan = () => ["room", "places"].includes(task.kind);
const withoutPlaces = (words) => words.replace(/ --(at|view|choice) [-\d.,e]+|( -?[\d.]+,[-\d.,]*\d){3,}/g, "");
const likelyLabels = (thing) => [...new Set([thing.guess ?? thing.label, ...thing.chances.map(([name]) => name)])];

function say(words, hasFailed = false) {
  Object.assign(byId("said"), { textContent: words, className: hasFailed ? "failed" : "" });
}

function begin(entry, view) {
  task = { kind: "none", objects: [], labels: [], ...entry, known: [], mode: null, click: null, partner: null };
  const thing = subject();
  if (!byId("typing").hidden) endTyping();
  isFollowing = true;
  if (thing) chooseThing(thing.id);
  else if (task.kind === "room") state.room === task.room ? showRoom(rooms.get(task.room)) : chooseRoom(task.room);
  else chooseNothing();
  isFollowing = false;
  if (task.kind === "double") highlight(task.objects.map((id) => things.get(id)));
  if (task.kind === "missed") showPlace(task);
  showQueue(task.key);
  if (entryRows.has(task.key)) reveal(entryRows.get(task.key));
  const own = thing ? heldCrops(thing)[0]?.view : Object.keys(data.photos).map(Number)[0];
  showView(isOnPlan() ? undefined : view ?? task.crop?.view ?? own);
  if (task.crop) point(task.crop.box);
}

function showPlace({ center, crop }) {
  byId("storey").value = Math.max(0, data.floors.findLastIndex((z) => z < center[2] + 0.3));
  highlight([], null, { after: center });
  lookAt([center]);
  showDetails("No object is here", crop.view in data.photos && strip([closeUp(crop, `view ${crop.view}`)]), hint("The green ring in the 3D view marks the place."));
}

const beginWith = (id, view) => begin(review.queue.find((entry) => entry.key === `name ${id}`) ?? { kind: "name", objects: [id] }, view);

function showView(view) {
  Object.assign(task, { view, known: [], click: null });
  render();
  lookAgain();
}

async function lookAgain() {
  const own = task, { view } = task;
  if (!(view in data.photos)) return;
  const { objects } = await ask(`look/${view}`).catch(() => ({ objects: [] }));
  if (task !== own || task.view !== view || JSON.stringify(objects) === JSON.stringify(task.known)) return;
  task.known = objects;
  render();
}

// The subject's own photos come first.
function stepPhoto(step) {
  const own = subject() ? heldCrops(subject()).map((crop) => crop.view) : [];
  const views = [...new Set([...own, ...Object.keys(data.photos).map(Number)])];
  if (task.kind === "missed") task = { ...task, kind: "none", key: undefined, crop: null, labels: [] };
  if (views.length && !isOnPlan()) showView(views.at((views.indexOf(task.view) + step) % views.length));
}

// Asks what a click or a box in the photo may mean.
function point(points) {
  const isSplit = task.mode === "split" || task.kind === "fused";
  const request = { action: isSplit ? "split" : "add", target: isSplit ? task.objects[0] : -1, view: task.view, photo: data.photos[task.view].id, points };
  const click = { request, masks: null, choice: 0, isOwn: points !== task.crop?.box };
  // Held arrow keys pass many entries, and only the one at which they stop needs its masks.
  const pause = new Promise((done) => setTimeout(done, click.isOwn ? 0 : 150));
  click.ready = pause.then(() => task.click === click && ask("masks", request)).then((reply) => (click.masks = reply.masks ?? null), (error) => {
    if (task.click !== click) return;
    task.click = null;
    if (click.isOwn) say(error.message, true);
  }).then(() => (task.click === click || !task.click) && render());
  task.click = click;
  render();
}

// Keys that come while the server works are dropped, since they would answer a question that was not seen.
async function busyWith(work) {
  if (isBusy) return;
  isBusy = true;
  document.body.classList.add("busy");
  try {
    await work();
  } catch (error) {
    say(error.message, true);
  }
  isBusy = false;
  document.body.classList.remove("busy");
  sessionStorage.setItem(stepsKey, JSON.stringify(steps));
  byId("undo").disabled = !steps.length;
}

const isPossible = (entry) => entry.objects.every((id) => things.has(id)) && (entry.kind !== "room" || rooms.has(entry.room));
const entryOf = ({ kind, key, objects, labels, center, crop, room }) => ({ kind, key, objects, labels, center, crop, room });
const isInQueue = () => task.key && queueTab.getAttribute("aria-selected") === "true";

// On to the entry that followed the one at hand in the list `before`.
function advance(before) {
  const later = before.slice(before.findIndex((entry) => entry.key === task.key) + 1), now = new Map(queued().map((entry) => [entry.key, entry]));
  const isAtTop = before[0]?.key === task.key;
  begin((!isAtTop && later.map((entry) => now.get(entry.key)).find(Boolean)) || queued()[0]);
}

function stay() {
  const { view } = task;
  if (isOnPlan()) begin(isPossible(task) ? entryOf(task) : undefined);
  else if (subject()) beginWith(subject().id, view);
  else begin(undefined, view);
}

async function write(edit) {
  const before = queued(), entry = entryOf(task), isAnswer = edit.action !== "name" && !(task.click?.isOwn && task.kind === "name");
  const shown = edit.action.includes("room") ? null : things.get(edit.target);
  const { words, step } = await synced("edit", { ...edit, shown: shown?.guess ?? shown?.label });
  if (step) steps.push({ step, entry });
  say(`Saved: ${withoutPlaces(words)}${shown && ["label", "remove"].includes(edit.action) ? ` · it was “${shown.guess ?? shown.title}”` : ""}`);
  if (isAnswer && isInQueue() && task.key === entry.key) advance(before);
  else stay();
}

const correct = (edit) => busyWith(() => write(edit));

const finishClick = (text) => busyWith(async () => {
  const { click } = task;
  await click.ready;
  if (task.click === click) await write({ ...click.request, text, choice: click.choice });
});

const skip = () => busyWith(async () => {
  const before = queued(), entry = entryOf(task);
  await synced("skip", { key: entry.key });
  steps.push({ entry });
  say("Skipped. The map is not changed.");
  advance(before);
});

const undo = () => steps.length && busyWith(async () => {
  const { step, entry } = steps.at(-1);
  if (step && start.live && !confirm("This also drops what the mapper has seen since that correction. Take it back?")) return;
  const reply = await (step ? synced("undo", { step }) : synced("skip", { key: entry.key, is_skipped: false }));
  steps.pop();
  say(withoutPlaces(reply.words ?? "It is in the queue again."));
  begin(isPossible(entry) ? entry : queued()[0]);
});

function move(step) {
  const entries = queued(), place = entries.findIndex((entry) => entry.key === task.key);
  showTab(queueTab);
  if (entries.length) begin(entries[Math.min(Math.max(place + step, 0), entries.length - 1)]);
}

function type(prompt, value, isLabel, done) {
  byId("prompt").textContent = prompt;
  byId("labels").replaceChildren(...(isLabel ? data.labels.toSorted() : []).map((name) => element("option", { value: name })));
  byId("typing").hidden = false;
  byId("actions").hidden = true;
  byId("typing").onsubmit = (event) => {
    event.preventDefault();
    if (isBusy || (isLabel && !byId("text").value.trim())) return;
    endTyping();
    done(byId("text").value);
  };
  Object.assign(byId("text"), { value }).setAttribute("list", "labels");
  byId("text").focus();
  byId("text").select();
}

function endTyping() {
  byId("text").blur();
  byId("typing").hidden = true;
  byId("actions").hidden = false;
}

function setMode(mode) {
  Object.assign(task, { mode, click: null, partner: null });
  render();
}

function neighboursOf(thing) {
  const radius = (each) => Math.hypot(...each.size) / 2, apart = (other) => Math.hypot(...other.center.map((value, i) => value - thing.center[i]));
  const cost = (other) => apart(other) * ((other.guess ?? other.label) === (thing.guess ?? thing.label) ? 0.4 : 1);
  return data.objects.filter((other) => other !== thing && apart(other) < radius(thing) + radius(other) + MERGE_M).sort((a, b) => cost(a) - cost(b));
}

// Each of the next functions gives a question, its reason, the numbered choices, and the other keys.
function roomPanel(room) {
  if (task.mode === "merge") {
    const others = [...rooms.values()].filter((each) => each !== room && each.storey === room.storey);
    const apart = (each) => Math.hypot(each.center[0] - room.center[0], each.center[1] - room.center[1]) - 1000 * room.neighbours.includes(each.id);
    const choices = others.sort((a, b) => apart(a) - apart(b)).map((each) => [each.title, () => correct({ action: "join-rooms", target: room.id, other: each.id })]);
    return [`Join which room to ${room.title}?`, "", choices, []];
  }
  const name = () => type("The room's name", room.name ?? "", false, (text) => correct({ action: "name-room", target: room.id, text }));
  return [room.title, `${room.area_m2.toFixed(1)} m². To split it, drag a line across it.`, [], [["N", "Name", name], ["M", "Join with…", () => setMode("merge")]]];
}

function clickPanel({ request, masks, choice, isOwn }) {
  const mask = masks?.[choice], isSplit = request.action === "split";
  const labels = isOwn || choice ? mask?.labels ?? [] : task.labels;
  const [question] = isOwn ? [isSplit ? `Split this off ${nameOf(subject())}?` : "What is this?"] : wordsFor(task);
  const reason = mask ? `${metres(mask.size, " × ")}${mask.is_building ? ". That is mostly wall or floor." : ""}` : "Finding its outline…";
  const cycle = () => { task.click.choice = (choice + 1) % masks.length; render(); };
  return [question, reason, labels.map((name) => [name, () => finishClick(name)]), [
    isSplit ? ["Enter", "Split it off", () => finishClick("")] : labels.length && ["Enter", `Add as ${labels[0]}`, () => finishClick(labels[0])],
    ["L", "Other label…", () => type("It is a", "", true, finishClick)],
    masks?.length > 1 && ["O", `Other outline (${choice + 1} of ${masks.length})`, cycle],
  ]];
}

function thingPanel(thing) {
  const target = thing.id, relabel = (text) => correct({ action: "label", target, text });
  const merge = (other) => correct({ action: "merge", target, other });
  if (task.mode === "split") return [`Which part of ${nameOf(thing)} is another thing?`, "Draw a box round it, or click it.", [], []];
  if (task.mode === "merge") return [`What is part of ${nameOf(thing)}?`, "Point at a choice to see it.", neighboursOf(thing).map((other) => [other.guess ? `${other.guess}? ${other.id}` : nameOf(other), () => merge(other.id), other.id]), []];
  if (task.kind === "double") return [...wordsFor(task), [], [["Enter", "Merge them", () => merge(task.objects[1])]]];
  if (task.kind === "fused") return [wordsFor(task)[0], "Draw a box round one of them.", [], []];
  return [...wordsFor(task), likelyLabels(thing).map((name) => [name, () => relabel(name)]), [
    ["Enter", "Right", () => correct({ action: "confirm", target })],
    ["L", "Label…", () => type("It is a", "", true, relabel)],
    ["N", "Name…", () => type("Its own name", thing.name ?? "", false, (text) => correct({ action: "name", target, text }))],
    ["X", "Remove", () => correct({ action: "remove", target })],
    ["M", "Merge…", () => setMode("merge")],
    task.view in data.photos && ["S", "Split…", () => setMode("split")],
  ]];
}

function panel() {
  if (task.kind === "places") return placesPanel();
  if (task.kind === "room") return roomPanel(rooms.get(task.room));
  if (task.click) return clickPanel(task.click);
  if (subject()) return thingPanel(subject());
  if (task.kind === "missed") return [wordsFor(task)[0], "Draw a box round it.", [], []];
  return [queued().length ? "Is anything missing?" : "Nothing is left in the queue", task.view in data.photos ? "Click a thing that has no box." : "", [], []];
}

function showSheet() {
  const { view, click, known } = task;
  const boxOf = (id) => things.get(id)?.crops.find((crop) => crop.view === view)?.box ?? known.find((each) => each.id === id)?.box;
  let sheet = element("p", {}, Object.keys(data.photos).length ? "No photo shows it well. The 3D view does." : "This map holds no photos, so nothing can be added or split. The 3D view shows each object.");
  if (task.kind === "places") sheet = placesSheet();
  else if (task.kind === "room") sheet = planSheet(rooms.get(task.room), (points) => correct({ action: "split-room", target: task.room, points }));
  else if (view in data.photos) {
    const drawnBox = click?.request.points.length === 4 && !click.masks ? click.request.points : null;
    const ids = click?.request.action === "add" ? [] : task.objects;
    const marked = [ids.length ? boxOf(ids[0]) : drawnBox, boxOf(task.partner ?? ids[1])];
    sheet = photoSheet(view, { known: byId("known").checked ? known : [], own: [...ids, task.partner], marked, outlines: click?.masks?.[click.choice].outlines ?? [] }, (points) => isBusy || point(points));
  }
  byId("sheet").replaceChildren(sheet);
  removeOverlapping(sheet.querySelectorAll(".known text"));
  byId("stepper").style.visibility = isOnPlan() || !Object.keys(data.photos).length ? "hidden" : "";
  byId("guide").textContent = view in data.photos ? `View ${view}. Click a missed thing, or drag a box round it.` : "";
}

function render() {
  const [question, reason, choices, actions] = panel(), isOpen = task.mode || task.click?.isOwn;
  const button = ([key, words, act]) => element("button", { className: key === "Enter" ? "main" : "", onclick: ({ currentTarget }) => { currentTarget.blur(); act(); } }, element("kbd", {}, key), ` ${words}`);
  const numbered = choices.slice(0, MOST_CHOICES).map(([words, act, partner], i) => [String(i + 1), words, act, partner]);
  const others = [...actions, isOpen ? ["Esc", "Back", () => begin(entryOf(task), task.crop ? undefined : task.view)] : task.key && ["Space", task.kind === "name" ? "Skip" : "No, skip", skip]].filter(Boolean);
  keys = new Map([...numbered, ...others].map(([key, , act]) => [key.toLowerCase(), act]));
  byId("asked").textContent = question;
  byId("why").textContent = reason;
  byId("choices").replaceChildren(...numbered.map((choice) => Object.assign(button(choice), { onpointerenter: () => choice[3] !== undefined && showPartner(choice[3]) })));
  byId("actions").replaceChildren(...others.map(button));
  showSheet();
}

function showPartner(id) {
  task.partner = id;
  highlight([subject(), things.get(id)]);
  showSheet();
}

// Shows what others have done: another tab, a command, or the running mapper.
async function poll() {
  if (!isBusy && !document.hidden) {
    const shown = () => JSON.stringify([task.objects.map((id) => things.get(id)), rooms.get(task.room), data.photos[task.view]?.id, data.places, data.zones]), before = shown();
    const hasFailed = await synced("state").then(() => false, (error) => { say(error.message, true); return true; });
    if (!hasFailed && !isBusy) {
      if (!isPossible(task)) begin(queued()[0]);
      else if (before !== shown() && byId("typing").hidden && !task.click && !task.mode) render();
      showQueue(task.key);
    }
  }
  setTimeout(poll, POLL_MS);
}

const ALWAYS = { u: undo, p: beginPlaces, arrowdown: () => move(1), arrowup: () => move(-1), arrowright: () => stepPhoto(1), arrowleft: () => stepPhoto(-1) };
const OTHER_NAMES = { " ": "space", escape: "esc", delete: "x" };
document.addEventListener("keydown", (event) => {
  const { target } = event, pressed = event.key.toLowerCase(), key = OTHER_NAMES[pressed] ?? pressed;
  if (target === byId("text") && key === "esc") return endTyping();
  const isOwnKey = target.matches("input:not([type=checkbox]), select") || (target === canvas && key.startsWith("arrow"))
    || (["enter", "space"].includes(key) && target.matches(":is(button, a, summary, input):focus-visible"));
  if (isOwnKey || event.defaultPrevented || event.altKey || byId("enlarged").open || !byId("typing").hidden) return;
  const act = event.ctrlKey || event.metaKey ? key === "z" && undo : keys.get(key) ?? ALWAYS[key];
  if (!act || byId("bench").getBoundingClientRect().bottom < 0) return;
  event.preventDefault();
  if (!isBusy && (!event.repeat || key.startsWith("arrow"))) act();
});
document.onkeydown = null;  // here Escape goes back a step, and keeps the choice
// What was clicked with the mouse must not keep Enter and Space for itself.
document.addEventListener("click", ({ detail, target }) => detail && target.closest("button, tr, [type=checkbox]")?.blur());
document.addEventListener("chosen", ({ detail: { thing, room } }) => {
  if (isFollowing) return;
  if (room !== undefined) begin({ kind: "room", room });
  else beginWith(thing, task.known?.some((each) => each.id === thing) ? task.view : undefined);
});
byId("shut").before(element("button", { onclick: () => { byId("enlarged").close(); scrollTo(0, 0); begin(undefined, Number(byId("enlarged").dataset.view)); } }, "Correct in this photo"));
kindChoice.onchange = () => { kindChoice.blur(); begin(queued()[0]); };
byId("undo").onclick = undo;
byId("draw").onclick = beginPlaces;
byId("storey").addEventListener("change", () => task.kind === "places" && beginPlaces());
byId("undo").disabled = !steps.length;
byId("earlier").onclick = () => stepPhoto(-1);
byId("later").onclick = () => stepPhoto(1);
byId("known").onchange = showSheet;
busyWith(() => synced("state").then(() => begin(queued()[0]))).then(() => setTimeout(poll, POLL_MS));
