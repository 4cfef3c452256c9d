// Playing a recording back. A long pause, such as the night between two visits, is played as a short one.
const LONGEST_PAUSE_S = 2, TICK_MS = 100, PLAY_S = [4, 60];  // a whole replay takes at least and at most this long
const times = [0, ...data.trajectory.map((row) => row[0])], played = [0];
times.slice(1).forEach((time, i) => played.push(played[i] + Math.min(Math.max(time - times[i], 0), LONGEST_PAUSE_S)));
let timer = null;

function poseOf([, px, py, pz, x, y, z, w]) {
  return [
    [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), px],
    [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), py],
    [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), pz],
  ];
}

function timeAt(share) {
  const wanted = share * played.at(-1), i = played.findLastIndex((each) => each <= wanted);
  return times[i] + wanted - played[i];
}

function seek(position) {
  const isAtEnd = position >= 1000;
  byId("time").value = position;
  byId("clock").value = `${(isAtEnd ? times.at(-1) : timeAt(position / 1000)).toFixed(1)} s`;
  state.now = isAtEnd ? Infinity : timeAt(position / 1000);
  if (chosenThings().some((thing) => thing.seen > state.now)) chooseNothing();
  if (!state.ids.size && state.room === null && !state.change) isAtEnd ? showHelp() : showMoment();
  filterObjects();
  redraw();
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  const seconds = Math.min(Math.max(played.at(-1), PLAY_S[0]), PLAY_S[1]);
  let position = byId("time").value % 1000;
  chooseNothing();
  seek(position);
  byId("play").textContent = "Pause";
  timer = setInterval(() => {
    seek((position += TICK_MS / seconds));
    if (position >= 1000) pause();
  }, TICK_MS);
}

function endReplay() {
  if (!byId("time")) return;
  pause();
  seek(1000);
}

if (byId("time")) {
  byId("play").onclick = () => (timer ? pause() : play());
  byId("time").oninput = () => { pause(); seek(Number(byId("time").value)); };
}
