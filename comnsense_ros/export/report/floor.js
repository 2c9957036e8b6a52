// One storey's shapes, in layers that can be switched off and replayed.

const LAYERS = [
  "spaces inferred", "spaces measured", "scanning", "walls inferred", "faces measured",
  "walls measured", "hypotheses", "traces", "quality",
  "labels inferred", "labels measured", "picked", "queries",
];
const NUMBERED_QUERIES = 9;
// Browsers round tiny font sizes, so labels are set large and scaled down.
const TEXT_SCALE = 100;

const maskBox = ([x, y, right, bottom]) => ({ x, y, width: right - x, height: bottom - y });

class Floor {
  constructor(root, level, bounds, colours) {
    this.level = level;
    this.layers = Object.fromEntries(LAYERS.map((name) => [name, svg("g", { class: name })]));
    this.timed = [];
    this.pickable = [];
    this.root = root;
    this.layers.seen = svg("mask", { id: "seen", maskUnits: "userSpaceOnUse", ...maskBox(bounds) });
    root.replaceChildren(...Object.values(this.layers));
    for (const feature of level.features) this.addFeature(feature);
    for (const scan of level.scans) {
      this.add("traces", scan.step, svg("path", { d: scan.trace, style: `--colour: ${colours.get(scan.device)}` }));
      this.add("seen", scan.step, svg("path", { d: scan.free }));
      this.add("hypotheses", scan.step, svg("path", { d: scan.hypothesis }));
    }
    for (const query of [...level.queries].reverse()) this.addQuery(query);
  }

  add(layer, step, node) {
    this.layers[layer].append(node);
    this.timed.push([step, node]);
  }

  group(item) {
    return svg("g", { "data-pick": this.pickable.push(item) - 1 });
  }

  addFeature(feature) {
    const { kind, status, step } = feature;
    const group = this.group(feature);
    const oneFace = feature.oneFace && status === "measured";
    group.append(svg("path", { class: oneFace ? "wall one-face" : kind, d: feature.path }));
    if (oneFace) group.append(svg("path", { class: "face", d: feature.line }));
    if (feature.symbol) group.append(svg("path", { class: "symbol", d: feature.symbol }));
    if (feature.line) group.append(svg("path", { class: "grip", d: feature.line }));
    const layer = feature.label ? "spaces" : oneFace ? "faces" : "walls";
    this.add(`${layer} ${status}`, step, group);
    if (feature.quality && status === "measured") {
      this.add("quality", step, svg("path", { class: feature.quality, d: feature.line }));
    }
    if (feature.label) {
      const lines = feature.label.map(([text, x, y, size, angle]) => {
        const transform = `translate(${x} ${y}) rotate(${angle}) scale(${1 / TEXT_SCALE})`;
        return svg("text", { transform, "font-size": size * TEXT_SCALE }, text);
      });
      this.add(`labels ${status}`, step, svg("g", {}, ...lines));
    }
  }

  addQuery(query) {
    const numbered = query.rank <= NUMBERED_QUERIES;
    const pin = svg("g", { class: "pin" }, svg("circle", { r: numbered ? 9 : 4 }));
    if (numbered) pin.append(svg("text", {}, String(query.rank)));
    const group = this.group(query);
    group.append(
      svg("path", { class: "query-area", d: query.path }),
      svg("g", { transform: `translate(${query.at.join(" ")})` }, pin),
    );
    this.add("queries", Infinity, group);
  }

  showLayer(name, shown) {
    for (const layer of Object.values(this.layers)) {
      if (layer.classList.contains(name)) layer.classList.toggle("off", !shown);
    }
  }

  // Infinity shows the finished plan. Before that, it is masked to the floor seen so far.
  showUpTo(step) {
    this.root.classList.toggle("growing", step < Infinity);
    for (const [first, node] of this.timed) node.classList.toggle("later", first > step);
    const scan = this.level.scans.find((scan) => scan.step === step);
    this.layers.scanning.replaceChildren(...(scan ? [svg("path", { d: scan.free })] : []));
  }

  itemAt(node) {
    return this.pickable[node.closest("[data-pick]")?.dataset.pick];
  }

  // Returns the box around what was outlined.
  outline(item) {
    const path = item?.at ? `${item.path}M${item.at.join(" ")}h0.01` : item?.path;
    this.layers.picked.replaceChildren(...(path ? [svg("path", { d: path })] : []));
    return this.layers.picked.getBBox();
  }
}
