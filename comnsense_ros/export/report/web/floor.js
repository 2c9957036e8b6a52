// One storey's shapes, in layers that can be switched off and replayed.

const LAYERS = [
  "spaces inferred", "spaces measured", "evidence", "scanning", "marks", "walls inferred", "faces measured",
  "walls measured", "openings inferred", "openings measured", "changes", "hypotheses", "traces",
  "quality", "labels inferred", "labels measured", "picked", "queries", "checks",
];
const PINNED_LAYERS = ["labels inferred", "labels measured", "queries", "checks"];
const DISTANT_PIXEL = 0.08; // m; from there on, numbered pins would hide the rooms

const maskBox = ([x, y, right, bottom]) => ({ x, y, width: right - x, height: bottom - y });

function layerOf(feature) {
  if (feature.kind === "obstacle") return "evidence";
  if (isSpace(feature)) return `spaces ${feature.status}`;
  if ("name" in feature) return "marks";
  if (feature.symbol || feature.kind === "opening") return `openings ${feature.status}`;
  return feature.oneFace && feature.status === "measured" ? "faces measured" : `walls ${feature.status}`;
}

class Floor {
  constructor(root, level, remarks, bounds, colours) {
    Object.assign(this, { root, level, timed: [], pickable: [], labels: [], pins: [], spaces: [] });
    this.layers = Object.fromEntries(LAYERS.map((name) => [name, svg("g", { class: name })]));
    this.layers.seen = svg("mask", { id: "seen", maskUnits: "userSpaceOnUse", ...maskBox(bounds) });
    root.replaceChildren(...Object.values(this.layers));
    this.add("evidence", 0, svg("path", { class: "seen-floor", d: level.seen }));
    level.scans.forEach((scan, index) => this.addScan(scan, index + 1, colours.get(scan.device)));
    for (const feature of level.features) this.addFeature(feature);
    for (const remark of [...remarks].reverse()) this.addRemark(remark);
  }

  add(layer, step, node) {
    this.layers[layer].append(node);
    this.timed.push([step, node]);
  }

  group(item, ...children) {
    return svg("g", { "data-pick": this.pickable.push(item) - 1, class: item.edited ? "edited" : "" }, ...children);
  }

  addScan(scan, step, colour) {
    this.add("evidence", step, svg("path", { class: "surface", d: scan.faces }));
    this.add("traces", step, svg("path", { d: this.level.traces[step - 1] ?? "", style: `--colour: ${colour}` }));
    this.add("seen", step, svg("path", { d: scan.free }));
    this.add("hypotheses", step, svg("path", { d: this.level.hypotheses[step - 1] }));
  }

  addFeature(feature) {
    const { kind, status, step } = feature;
    const layer = layerOf(feature);
    const oneFace = layer === "faces measured";
    const line = feature.ends && pathThrough(feature.ends);
    const group = this.group(feature, svg("path", { class: oneFace ? "wall one-face" : kind, d: feature.path }));
    if (oneFace) group.append(svg("path", { class: "face", d: line }));
    if (feature.symbol) group.append(svg("path", { class: "symbol", d: feature.symbol }));
    if (line) group.append(svg("path", { class: "grip", d: line }));
    this.add(layer, step, group);
    if (feature.quality && status === "measured") this.add("quality", step, svg("path", { class: feature.quality, d: line }));
    if (!isSpace(feature)) return;
    this.labels.push(new Label(feature));
    this.add(`labels ${status}`, step, this.labels.at(-1).node);
    this.spaces.push([feature, group]);
  }

  // For a plan in which only the names of spaces changed.
  rename() {
    this.spaces.forEach(([space, group], k) => {
      group.classList.toggle("edited", space.edited);
      if (this.labels[k].name !== space.name) this.labels[k].setText(space);
    });
  }

  addRemark(remark) {
    const layer = { query: "queries", check: "checks", change: "changes" }[remark.kind];
    if (!layer) return;
    const group = this.group(remark, svg("path", { class: `${remark.kind} ${remark.change ?? ""}`, d: remark.path }));
    if (remark.at) {
      this.pins.unshift(new Pin(remark));
      group.append(this.pins[0].node);
    }
    this.add(layer, Infinity, group);
  }

  // Pins and labels keep their size on the screen.
  scaleTo(pixel) {
    for (const name of PINNED_LAYERS) this.layers[name].style.setProperty("--pixel", pixel);
    this.root.classList.toggle("distant", pixel > DISTANT_PIXEL);
    for (const label of this.labels) label.fit(pixel);
    const taken = new Taken();
    for (const label of this.labels) if (label.layout) taken.add(label.box(pixel));
    for (const pin of this.pins) pin.place(taken, pixel, pixel > DISTANT_PIXEL ? 0.55 : 1);
  }

  shows(layer) {
    return !this.layers[layer].classList.contains("off");
  }

  // Returns whether the layer has anything to show.
  showLayer(name, shown) {
    const layers = Object.values(this.layers).filter((layer) => layer.classList.contains(name));
    for (const layer of layers) layer.classList.toggle("off", !shown);
    return layers.some((layer) => layer.querySelector("path[d^=M]"));
  }

  // Infinity shows the finished plan. Before that, it is masked to the floor seen so far.
  showUpTo(step) {
    this.root.classList.toggle("growing", step < Infinity);
    for (const [first, node] of this.timed) node.classList.toggle("later", first > step);
    const scan = this.level.scans[step - 1];
    this.layers.scanning.replaceChildren(...(scan ? [svg("path", { d: scan.free })] : []));
  }

  itemAt(node) {
    return this.pickable[node.closest("[data-pick]")?.dataset.pick];
  }

  // The space that holds a point, whatever is drawn over it.
  spaceAt(point) {
    return this.level.features.find((one) => isSpace(one) && ruler.isPointInPath(new Path2D(one.path), ...point));
  }

  // Only what was measured gets a solid outline.
  outline(item) {
    for (const pin of this.pins) pin.node.classList.toggle("chosen", pin.remark === item);
    const d = item?.at ? `${item.path}${pathThrough(item.at, item.at)}` : item?.path;
    const unmeasured = item?.status === "inferred" || item?.kind === "query" || item?.change === "removed";
    this.layers.picked.replaceChildren(...(d ? [svg("path", { d, class: unmeasured ? "unmeasured" : "" })] : []));
  }

  get outlined() {
    return this.layers.picked.firstChild?.getBBox();
  }
}
