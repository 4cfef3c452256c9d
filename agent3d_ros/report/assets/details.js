// The panel beside the 3D view: what is known of the chosen thing, room, answer or moment.
function showDetails(title, ...parts) {
  byId("status").textContent = title;
  byId("details").replaceChildren(...parts.filter(Boolean));
}

const hint = (text) => element("p", { className: "hint" }, text);
const strip = (figures) => element("div", { className: "strip" }, ...figures);
const linkTo = (thing) => thing && element("button", { onclick: () => chooseThing(thing.id) }, nameOf(thing));
const metres = (values, between) => `${values.map((value) => value.toFixed(2)).join(between)} m`;

// Each entry is a term and its values. A term with none is left out.
function facts(entries) {
  const known = entries.map(([term, ...values]) => [term, values.filter(Boolean)]).filter(([, values]) => values.length);
  return element("dl", {}, ...known.flatMap(([term, values]) => [element("dt", {}, term), element("dd", {}, ...values)]));
}

function showHelp() {
  showDetails(
    "Nothing is chosen",
    hint("Choose an object in the list, or click it or its name in the 3D view."),
    hint("Drag to turn the view, and shift-drag to move it. To zoom, hold Ctrl and scroll, or use + and −. Escape clears the choice."),
  );
}

function showThing(thing) {
  const crops = heldCrops(thing), [best] = crops, thumbnail = rowOf.get(thing.id).querySelector("img");
  const elsewhere = !Object.keys(data.photos).length ? "This map holds no photos." : thing.crops.length ? `Its best photo is views/${String(thing.crops[0].view).padStart(3, "0")}.jpg in the map's folder.` : "No photo shows it well.";
  showDetails(
    nameOf(thing),
    best ? figure(best.view, [best.box], `${nameOf(thing)} in view ${best.view}`) : element("div", {}, thumbnail?.cloneNode() ?? "", hint(elsewhere)),
    strip(crops.map((crop) => closeUp(crop, `view ${crop.view}`))),
    facts([
      ["label", thing.guess ? `no sure name; perhaps ${thing.guess}` : thing.label, thing.corrected && " (a person corrected it)"],
      ["looks", thing.description],
      ["codes", ...thing.codes.map((code) => element("div", {}, code))],
      ["confidence", `${Math.round(100 * thing.confidence)}%`],
      ["room", rooms.get(thing.room)?.title],
      ["storey", data.floors.length > 1 && String(thing.storey)],
      ["stands on", linkTo(things.get(thing.on))],
      ["inside", linkTo(things.get(thing.inside))],
      ["carries", ...data.objects.filter((other) => other.on === thing.id).map(linkTo)],
      ["x, y, z", metres(thing.center, ", ")],
      ["size", metres(thing.size, " × ")],
      ["history", ...(thing.history.length ? thing.history : ["No change was seen."]).map((line) => element("div", {}, line))],
    ]),
  );
}

function closeUps(some) {
  return strip(some.filter((thing) => heldCrops(thing).length).map((thing) => closeUp(heldCrops(thing)[0], nameOf(thing))));
}

function showRoom(room) {
  const inside = data.objects.filter((thing) => thing.room === room.id);
  showDetails(
    room.title,
    facts([
      ["kind", room.label],
      ["storey", data.floors.length > 1 && String(room.storey)],
      ["area", `${room.area_m2.toFixed(1)} m²`],
      ["leads to", room.neighbours.map((id) => rooms.get(id)?.title).join(", ")],
      ["objects", String(inside.length)],
    ]),
    closeUps(inside),
  );
}

function showAnswer(question, answer, evidence, views) {
  const boxesIn = (view) => evidence.flatMap((thing) => thing.crops).filter((crop) => crop.view === view).map((crop) => crop.box);
  const held = views.filter((view) => view in data.photos);
  showDetails(
    question,
    element("p", {}, answer),
    closeUps(evidence),
    ...held.map((view) => figure(view, boxesIn(view))),
    held.length < views.length && hint(`Not in this report: views ${views.filter((view) => !held.includes(view)).join(", ")}.`),
    !evidence.length && !views.length && hint("It rests on no object and no photo."),
  );
}

function showChange(row, thing) {
  showDetails(
    row.querySelector("strong").textContent,
    element("p", {}, row.querySelector("small").textContent),
    row.querySelector(".pair").cloneNode(true),
    hint("A click enlarges a picture. In the 3D view, a red ring is where it was, and a green one where it came to."),
    thing ? linkTo(thing) : hint("It is no longer in the map."),
  );
}

function showMoment() {
  const timed = Object.entries(data.photos).filter(([, each]) => each.time !== null && each.time <= state.now);
  const [view, latest] = timed.sort(([, a], [, b]) => a.time - b.time).at(-1) ?? [];
  const caption = latest ? `view ${view}, the latest that was kept, at ${latest.time.toFixed(1)} s` : "";
  if (latest && byId("details").querySelector("figcaption")?.firstChild.textContent === caption) return;
  showDetails("Replay", latest ? figure(view, [], caption) : hint("No photo was kept up to this time."), hint("The pink pyramid is the camera."));
}
