// Playing a search or an instruction back, stop by stop.
const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const rows = [...document.querySelectorAll("#steps tbody tr")];
const taskRows = [...document.querySelectorAll("#errands tbody tr")];
const last = run.steps.length - 1;
let timer = null;

function place(id, point) {
  byId(id).setAttribute("display", point ? "inline" : "none");
  if (point) ["cx", "cy"].forEach((name, i) => byId(id).setAttribute(name, point[i]));
}

function wedge([x, y], angle) {
  const reach = 1.6 * run.metre;
  const [a, b] = [-0.7, 0.7].map((side) => [x + reach * Math.cos(angle + side), y + reach * Math.sin(angle + side)]);
  return `M${x},${y} L${a} A${reach},${reach} 0 0 1 ${b} Z`;
}

function select(among, index) {
  among.forEach((row, i) => row.classList.toggle("selected", i === index));
  if (among[index]) reveal(among[index]);
}

function show(index) {
  const step = run.steps[index];
  byId("step").value = index;
  byId("path").setAttribute("points", (index === last ? run.path : run.path.slice(0, step.driven)).join(" "));
  byId("looks").setAttribute("d", step.looks.map((angle) => wedge(step.at, angle)).join(" "));
  place("robot", step.at);
  place("goal", step.goal);
  place("found", index === last && run.found);
  select(rows, index);
  select(taskRows, step.task_step - 1);
  document.querySelectorAll(".stop").forEach((stop, i) => (stop.hidden = i !== index));
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

byId("play").onclick = () => {
  if (timer) return pause();
  if (+byId("step").value === last) show(0);
  byId("play").textContent = "Pause";
  timer = setInterval(() => (+byId("step").value < last ? show(+byId("step").value + 1) : pause()), 900);
};
byId("step").oninput = () => show(+byId("step").value);
rows.forEach((row, i) => {
  row.onclick = () => show(i);
  row.onfocus = () => row.matches(":focus-visible") && show(i);  // a mouse must not have the list move under it
});
show(last);
