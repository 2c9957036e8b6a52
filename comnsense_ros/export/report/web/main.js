// Joins the plan, the controls and the lists.

const SAME_PLACE = 1.5; // m

const titleOf = (id) => id.charAt(0).toUpperCase() + id.slice(1).replaceAll("_", " ");

class Page {
  constructor(data) {
    this.data = data;
    this.tools = new Tools(this);
    this.replay = new Replay();
    this.viewport = new Viewport(byId("map"), data.bounds, {
      tap: (...given) => this.tools.tap(...given),
      hover: (...given) => this.tools.hover(...given),
      grab: (...given) => this.tools.grab(...given),
      zoomed: (pixel) => this.floor?.scaleTo(pixel),
      resized: () => this.floor.outlined && this.viewport.reveal(this.floor.outlined, this.coarsest),
    });
    if (data.session) this.session = new Session(this);
    this.listen();
    this.show(data);
    this.tools.use("select");
  }

  listen() {
    listenToKeys(this);
    byId("layers").addEventListener("change", () => this.showLayers());
    byId("level").addEventListener("change", (event) => this.showLevel(Number(event.target.value)));
    for (const id of ["search", "order"]) byId(id).addEventListener("input", () => showSpaces(this));
    const use = (tool) => {
      this.tools.use(tool || "select");
      byId("map").focus();
    };
    for (const node of document.querySelectorAll("[data-tool]")) node.addEventListener("click", () => use(node.dataset.tool));
    byId("more").addEventListener("change", (event) => use(event.target.value));
    // After Back, a browser may put earlier values into the controls, and raises no event for it.
    addEventListener("pageshow", () => setTimeout(() => {
      byId("level").value = this.floor.level.index;
      this.replay.goTo(this.replay.step);
      this.showLayers();
    }));
    // A small screen has no room for the layers under the plan.
    const small = matchMedia("(max-width: 800px), (max-height: 500px)");
    const placeControls = () => (small.matches ? byId("devices").before(byId("controls")) : byId("tools").after(byId("controls")));
    small.addEventListener("change", placeControls);
    placeControls();
  }

  get corrections() {
    return [...this.data.corrections];
  }

  // Puts the spaces' names where a text mentions them; see `mention` in facts.py.
  named(text) {
    return text.replace(/\0(.*?)\0/g, (_, id) => this.names.get(id)?.name || titleOf(id));
  }

  // Takes the first plan or a newer one. The view, the storey and the selection stay.
  show(data) {
    const project = byId("project").querySelector("input");
    if (project.value === project.defaultValue || project.value.trim() === data.project) project.form.reset();
    project.defaultValue = data.project ?? "";
    this.data = data;
    this.names = new Map(data.names.map((one) => [one.id, one]));
    data.levels.forEach((level, k) => {
      Object.assign(level, data.evidence[k], { traces: data.traces[k], hypotheses: data.hypotheses[k] });
      for (const feature of level.features) {
        if (isSpace(feature)) Object.assign(feature, this.names.get(feature.id) ?? { name: "", edited: false });
        Object.assign(feature, { level: level.index, title: feature.name || titleOf(feature.id) });
      }
    });
    this.colours = new Map(data.devices.map((device, index) => [device.name, deviceColour(index)]));
    document.title = byId("title").textContent = data.project ?? "Survey report";
    offer(byId("level"), data.levels.map(({ index }) => [String(index), `Level ${index}`]));
    offer(byId("dating").elements.device, data.devices.map(({ name }) => [name, name]));
    byId("level").hidden = data.levels.length < 2;
    showAxes((data.pose[2] * 180) / Math.PI);
    showAside(this);
    showCorrections(this);
    showDevices(data, this.colours);
    showGrammar(data.rules);
    this.showLevel(this.floor?.level.index);
    this.viewport.setBounds(data.bounds);
  }

  showLevel(index) {
    const { levels, corrections, bounds, surveyed } = this.data;
    const level = levels.find((one) => one.index === index) ?? levels[0];
    if (this.floor && level.index !== this.floor.level.index && !this.tools.placing) this.tools.use("select");
    const own = [...level.remarks, ...corrections.filter((one) => (one.level ?? level.index) === level.index)];
    const inputs = [level, level.scans, level.traces, level.hypotheses, bounds, this.data.devices];
    if (inputs.every((one, k) => one === this.drawn?.[k])) this.floor.rename();
    else this.floor = new Floor(byId("floor"), level, own, bounds, this.colours);
    this.drawn = inputs;
    this.floor.scaleTo(this.viewport.pixel);
    this.tools.planChanged();
    this.replay.follow(this.floor);
    byId("level").value = level.index;
    byId("summary").textContent = level.summary + (surveyed && ` Surveyed ${surveyed}.`);
    showRemarks(this);
    showSpaces(this);
    this.showLayers();
    this.pick([...level.features, ...own].find((item) => item.id === this.picked?.id) ?? successorOf(this.picked, own));
  }

  showLayers() {
    for (const box of byId("layers").elements) box.parentNode.hidden = !this.floor.showLayer(box.name, box.checked);
    byId("quality-key").hidden = !byId("layers").elements.quality.checked;
    this.tools.snapping = null;
  }

  pick(item) {
    if (item?.id !== this.picked?.id) {
      saveName(this);
      if (this.tools.name === "merge") this.tools.use("select");
      byId("details").scrollTop = 0;
      this.coarsest = Infinity;
    }
    this.picked = item;
    showDetails(this);
    markPicked(item);
    this.floor.outline(item);
    this.tools.draw();
  }

  // Picks an item from a list or by a key, and brings it into view.
  visit(item) {
    if (this.tools.name === "merge" && isSpace(item)) return this.tools.mergeWith(item);
    if (this.tools.placing) this.tools.use("select");
    if ((item.level ?? this.floor.level.index) !== this.floor.level.index) this.showLevel(item.level);
    this.pick(item);
    this.coarsest = 0.05;
    if (this.floor.outlined) this.viewport.reveal(this.floor.outlined, this.coarsest);
  }

  visitNext(kinds, direction) {
    const items = this.floor.level.features.filter((feature) => kinds.includes(feature.kind));
    const index = items.indexOf(this.picked);
    if (this.tools.name !== "select") this.tools.use("select");
    if (items.length) this.visit(items.at((Math.max(index, direction > 0 ? -1 : 0) + direction) % items.length));
  }

  // Esc takes one step back: from a drag, from half a line, from a tool, from the selection.
  back() {
    const { tools, viewport } = this;
    if (viewport.grabbed) viewport.letGo();
    else if (tools.name !== "select") tools.use(tools.previous ? tools.name : "select");
    else {
      tell("");
      this.pick();
    }
  }
}

// Each new plan outlines its scan requests and checks a little differently.
function successorOf(remark, remarks) {
  if (!remark?.at) return undefined;
  const gap = (other) => apart(other.middle, remark.middle);
  const alike = remarks.filter((one) => one.kind === remark.kind && one.level === remark.level && gap(one) < SAME_PLACE);
  return alike.sort((a, b) => gap(a) - gap(b))[0];
}

function showAxes(turn) {
  const names = [["x", "19 0"], ["y", "0 -19"]].map(([name, place]) =>
    svg("text", { dy: 3, transform: `translate(${place}) rotate(${turn})` }, name));
  byId("axes").setAttribute("transform", `rotate(${-turn})`);
  byId("axes").replaceChildren(svg("path", { d: "M0 -14V0H14" }), ...names);
}

const page = new Page(JSON.parse(byId("data").textContent));
