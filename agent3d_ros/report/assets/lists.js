// The lists beside the 3D view, and the filter on the objects.
const rowOf = new Map([...document.querySelectorAll("#objects tbody tr")].map((row) => [Number(row.dataset.id), row]));
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim();

// Returns a test of whether a thing has that id, is of that kind, or has a word that starts so.
function matcher(typed) {
  const meant = new Set(data.words.filter(([word]) => word === typed || (typed.length > 2 && word.startsWith(typed))).flatMap(([, labels]) => labels));
  return (thing) => {
    const own = [thing.label, thing.guess, thing.name, thing.description], room = rooms.get(thing.room);
    if (/^\d+$/.test(typed)) return thing.id === Number(typed) || ` ${plain(thing.name ?? "")} `.includes(` ${typed} `);
    const isInRoom = room && ` ${plain(room.title)} `.includes(` ${typed} `);  // whole words, or "bed" would list the bedroom
    return meant.has(thing.guess ?? thing.label) || isInRoom || ` ${plain(own.join(" "))}`.includes(` ${typed}`);
  };
}

function filterObjects() {
  const typed = plain(byId("filter").value), asOne = matcher(typed), byWord = typed.split(" ").map(matcher);
  const fits = (thing) => !typed || asOne(thing) || byWord.every((test) => test(thing));
  const isListed = (thing) => thing.seen <= state.now && (state.room === null || thing.room === state.room) && fits(thing);
  const listed = new Set(data.objects.filter(isListed));
  for (const thing of data.objects) rowOf.get(thing.id).hidden = !listed.has(thing);
  const limits = [typed && `for “${byId("filter").value.trim()}”`, state.room !== null && `in ${rooms.get(state.room).title}`, state.now < Infinity && "so far"].filter(Boolean);
  byId("matches").textContent = limits.length ? `${listed.size ? `${listed.size} of ${things.size} objects` : "No object"} ${limits.join(" ")}.` : "";
}

function markInLists(entry) {
  document.querySelectorAll("#lists .selected").forEach((each) => each.classList.remove("selected"));
  const room = document.querySelector(`#room-list [data-room="${state.room}"]`);
  for (const each of [entry, room, ...[...state.ids].map((id) => rowOf.get(id))]) each?.classList.add("selected");
}

function showTab(chosen) {
  for (const tab of document.querySelectorAll("[role=tab]")) {
    tab.setAttribute("aria-selected", tab === chosen);
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
}

const answerCount = document.querySelectorAll("#answers tr").length;
if (answerCount) document.querySelector("[aria-controls=answer-list]").append(` (${answerCount})`);
document.querySelector("[role=tablist]").onclick = ({ target }) => target.matches("[role=tab]") && showTab(target);
showTab(document.querySelector("[role=tab]"));
byId("filter").oninput = filterObjects;
