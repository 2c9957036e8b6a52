// Joins the plan, the controls and the lists.

const data = JSON.parse(byId("data").textContent);
const colours = new Map(data.devices.map((device, index) => [device.name, deviceColour(index)]));
const slider = byId("step");
const lastStep = data.steps.length;
const REPLAY_MS = 10000;
const viewport = new Viewport(byId("map"), data.bounds, (node) => pick(floor.itemAt(node)));
let floor, picked, timer;

function pick(item) {
  picked = item;
  showDetails(item, () => {
    pick();
    byId("map").focus({ preventScroll: true });
  });
  return floor.outline(item);
}

function visit(item) {
  viewport.reveal(pick(item));
  byId("stage").scrollIntoView({ block: "nearest" });
}

function visitNext(kinds, direction) {
  const items = floor.level.features.filter((feature) => kinds.includes(feature.kind));
  const index = items.indexOf(picked);
  if (items.length) visit(items.at((Math.max(index, direction > 0 ? -1 : 0) + direction) % items.length));
}

function showLayers() {
  for (const box of byId("layers").elements) floor.showLayer(box.name, box.checked);
  byId("quality-key").hidden = !byId("layers").elements.quality.checked;
}

function showStep() {
  const step = slider.valueAsNumber;
  const done = step === lastStep;
  floor.showUpTo(done ? Infinity : step);
  const text = done ? `All ${counted(step, "scan")}` : `${step} of ${lastStep}${step ? `: ${data.steps[step - 1]}` : ""}`;
  byId("step-text").textContent = text;
  slider.setAttribute("aria-valuetext", text);
}

function showLevel(position) {
  byId("level").selectedIndex = position;
  const level = data.levels[position];
  floor = new Floor(byId("floor"), level, data.bounds, colours);
  floor.layers.queries.style.setProperty("--pixel", viewport.pixel);
  showSummary(level);
  showQueries(level, visit);
  showSpaces(level, visit);
  showLayers();
  showStep();
  pick();
}

// The replay follows the walkers up and down the stairs.
function goToStep(step) {
  slider.value = step;
  const position = data.levels.findIndex((level) => level.scans.some((scan) => scan.step === step));
  if (position >= 0 && data.levels[position] !== floor.level) showLevel(position);
  else showStep();
}

function pause() {
  timer = clearInterval(timer);
  byId("play").textContent = "Replay";
}

function play() {
  if (slider.valueAsNumber === lastStep) goToStep(0);
  byId("play").textContent = "Pause";
  const stride = Math.ceil(lastStep / 100);
  timer = setInterval(() => {
    goToStep(Math.min(lastStep, slider.valueAsNumber + stride));
    if (slider.valueAsNumber === lastStep) pause();
  }, Math.min(500, (REPLAY_MS * stride) / lastStep));
}

const KEYS = {
  arrowleft: () => viewport.pan(-60, 0),
  arrowright: () => viewport.pan(60, 0),
  arrowup: () => viewport.pan(0, -60),
  arrowdown: () => viewport.pan(0, 60),
  "+": () => viewport.zoom(1.5),
  "=": () => viewport.zoom(1.5),
  "-": () => viewport.zoom(1 / 1.5),
  0: () => viewport.fit(),
  n: () => visitNext(["room", "hallway"], 1),
  p: () => visitNext(["room", "hallway"], -1),
  w: () => visitNext(["wall"], 1),
  q: () => visitNext(["wall"], -1),
  d: () => visitNext(["door"], 1),
  s: () => visitNext(["door"], -1),
  escape: () => pick(),
};

byId("map").addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
byId("zoom-in").addEventListener("click", KEYS["+"]);
byId("zoom-out").addEventListener("click", KEYS["-"]);
byId("fit").addEventListener("click", KEYS[0]);
byId("layers").addEventListener("change", showLayers);
byId("level").addEventListener("change", (event) => showLevel(event.target.selectedIndex));
byId("play").addEventListener("click", () => (timer ? pause() : play()));
slider.addEventListener("input", () => {
  pause();
  goToStep(slider.valueAsNumber);
});

byId("level").append(...data.levels.map((level) => html("option", {}, `Level ${level.index}`)));
byId("level").hidden = data.levels.length < 2;
byId("replay").hidden = !lastStep;
slider.max = lastStep;
slider.value = lastStep;
byId("axes").setAttribute("transform", `rotate(${-data.turn})`);
for (const [name, place] of [["x", "19 0"], ["y", "0 -19"]]) {
  byId("axes").append(svg("text", { dy: 3, transform: `translate(${place}) rotate(${data.turn})` }, name));
}
showDevices(data.devices, colours);
showGrammar(data.rules);
showAside(data.aside);
showLevel(0);
