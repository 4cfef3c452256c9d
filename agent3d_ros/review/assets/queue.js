// The list of what is most in doubt.
const KINDS = { name: "names", missed: "missed things", fused: "fused things", double: "doubles" }, LISTED = 60;
const kindChoice = element("select", { id: "kinds", ariaLabel: "What to list" }, ...["", ...Object.keys(KINDS)].map((value) => element("option", { value })));
const queueRows = element("tbody"), queueTab = element("button", {}, "Queue");
const queued = () => review.queue.filter((entry) => !kindChoice.value || entry.kind === kindChoice.value);
const percent = (share) => `${Math.round(100 * share)}%`;
let entryRows = new Map();

// Its question, and the reason for it.
function wordsFor({ kind, objects, labels }) {
  const [thing, other] = objects.map((id) => things.get(id));
  if (kind === "missed") return [`Missed: ${labels[0]}?`, "The map has no object here."];
  if (kind === "double") return [`One ${labels[0]}?`, `The map has two here: ${thing.id} and ${other.id}.`];
  if (kind === "fused") return [`More than one ${labels[0]}?`, `The map has one here, ${thing.size[0].toFixed(1)} m long: ${thing.id}.`];
  const name = thing.name ? ` (${thing.name})` : "";
  if (thing.confirmed) return [`${thing.label}${name}`, `Object ${thing.id}, confirmed.`];
  return [`${thing.guess ?? thing.label}?${name}`, `Object ${thing.id}, ${thing.guess ? "with no sure name" : `${percent(thing.confidence)} sure`}.`];
}

function rowFor(entry) {
  const crop = entry.crop ?? heldCrops(things.get(entry.objects[0]))[0], [question, reason] = wordsFor(entry);
  const look = JSON.stringify([question, reason, crop, data.photos[crop?.view]?.id]), old = entryRows.get(entry.key);
  if (old?.dataset.look === look) return old;
  const small = crop && crop.view in data.photos ? closeUp(crop, "").firstChild : "";
  const row = element("tr", { tabIndex: -1 }, element("td", {}, small), element("td", {}, element("strong", {}, question), element("small", {}, reason)));
  Object.assign(row.dataset, { key: entry.key, look });
  row.onclick = () => begin(review.queue.find((each) => each.key === entry.key));
  return row;
}

function showQueue(currentKey) {
  const entries = queued(), place = entries.findIndex((entry) => entry.key === currentKey);
  const total = Object.values(review.left).reduce((sum, count) => sum + count, 0);
  entryRows = new Map(entries.slice(0, Math.max(place, 0) + LISTED).map((entry) => [entry.key, rowFor(entry)]));
  entryRows.forEach((row, key) => row.classList.toggle("current", key === currentKey));
  const rows = [...entryRows.values()];
  if (rows.length !== queueRows.children.length || rows.some((row, i) => row !== queueRows.children[i])) queueRows.replaceChildren(...rows);
  for (const option of kindChoice.options) option.text = option.value ? `Only ${KINDS[option.value]} (${review.left[option.value] ?? 0})` : `All that is in doubt (${total})`;
}

queueTab.setAttribute("role", "tab");
queueTab.setAttribute("aria-controls", "queue-list");
document.querySelector("[role=tablist]").prepend(queueTab);
byId("lists").append(element("div", { id: "queue-list", role: "tabpanel" }, kindChoice, element("div", { className: "scrolls" }, element("table", { id: "queue" }, queueRows))));
showTab(queueTab);
