// A recording that was kept aside, shown over the plan so that it can be moved, turned and placed.

const HANDLE_PIXELS = 70;

const turned = ([x, y], angle) => [x * Math.cos(angle) - y * Math.sin(angle), x * Math.sin(angle) + y * Math.cos(angle)];

// Its state is the page point of the recording's middle, and its heading and height in the plan.
class Placing {
  constructor(page, aside) {
    Object.assign(this, { page, aside, fit: -1, heading: 0, z: page.data.session.storeys[page.floor.level.index + 1] - aside.floor });
    const ends = aside.faces.flat();
    this.middle = [0, 1].map((axis) => ends.reduce((sum, end) => sum + end[axis], 0) / ends.length);
    this.at = [page.viewport.x, page.viewport.y];
    // Browsers draw in single precision, so its lines are relative to its middle.
    const d = aside.faces.map((face) => pathThrough(...face.map((end) => minus(end, this.middle)))).join("");
    this.lines = svg("path", { class: "aside", d });
    this.degrees = html("input", { type: "number", step: "any", "aria-label": "Heading in degrees" });
    this.degrees.addEventListener("input", () => this.turnTo(((this.degrees.valueAsNumber || 0) * Math.PI) / 180, true));
    this.storey = html("select", { "aria-label": "The storey on which it begins" });
    this.storey.addEventListener("change", () => this.sendTo(Number(this.storey.value)));
    const last = page.data.session.storeys.length - 1;
    offer(this.storey, page.data.session.storeys.map((_, index) =>
      [String(index), { 0: "A new storey below", [last]: "A new storey above" }[index] ?? `Level ${index - 1}`]));
    this.fits = button("fit", () => this.nextFit());
    this.panel = [
      html("h2", {}, html("span", {}, "Placing ", isolated(aside.device))),
      note("Drag its walls onto the plan's, and turn it by the ring. A metre and ten degrees are close enough."),
      html("div", { class: "row" }, html("label", {}, "Heading"), this.degrees, button("quarter", () => this.turnTo(this.heading + Math.PI / 2), "+90°")),
      html("div", { class: "row wrap" }, this.storey, ...(aside.candidates.length ? [this.fits] : [])),
      html("div", { class: "row" }, filled(button("accept", () => this.accept(), "Place it here"), { class: "primary" }, []), button("cancel", () => page.tools.use("select"), "Cancel")),
    ];
  }

  begin() {
    if (this.aside.candidates.length) this.nextFit();
    else this.showStorey();
  }

  nextFit() {
    const { candidates } = this.aside;
    this.fit = (this.fit + 1) % candidates.length;
    const [x, y, heading, z] = candidates[this.fit];
    const [right, up, yaw] = this.page.data.pose;
    const onPage = along([right, up], turned(along([x, y], turned(this.middle, heading), 1), yaw), 1);
    Object.assign(this, { heading, z, at: [onPage[0], -onPage[1]] });
    this.fits.textContent = candidates.length > 1 ? `Fit ${this.fit + 1} of ${candidates.length}: next` : "Back to its fit";
    this.showStorey();
  }

  sendTo(storey) {
    this.z = this.page.data.session.storeys[storey] - this.aside.floor;
    this.showStorey();
  }

  // A new storey is shown over its neighbour.
  showStorey() {
    const { data, viewport } = this.page;
    const gaps = data.session.storeys.map((height) => Math.abs(height - this.z - this.aside.floor));
    const storey = gaps.indexOf(Math.min(...gaps));
    this.storey.value = storey;
    this.page.showLevel(Math.min(Math.max(storey - 1, 0), data.levels.length - 1));
    this.turnTo(this.heading);
    const reach = this.aside.faces.flat().reduce((most, end) => Math.max(most, apart(end, this.middle)), 0);
    // Some of the plan stays in view, however far off the recording lies.
    const nearest = this.at.map((part, axis) => Math.min(Math.max(part, data.bounds[axis] + reach), data.bounds[axis + 2] - reach));
    const [x, y] = this.at.map((part, axis) => Math.min(part, nearest[axis]) - reach);
    const [width, height] = minus(this.at, nearest).map((part) => Math.abs(part) + 2 * reach);
    viewport.reveal({ x, y, width, height }, Infinity);
  }

  turnTo(heading, isTyped = false) {
    this.heading = Math.atan2(Math.sin(heading), Math.cos(heading));
    if (!isTyped) this.degrees.value = +((this.heading * 180) / Math.PI).toFixed(1);
    this.page.tools.draw();
  }

  moveTo(point) {
    this.at = point;
    this.page.tools.draw();
  }

  // Of the recording's x axis on the page, where y points down.
  get angle() {
    return -(this.heading + this.page.data.pose[2]);
  }

  // A drag that begins away from it pans the plan, as always.
  grab(from, reach) {
    const { at, heading } = this;
    const cancel = () => {
      this.at = at;
      this.turnTo(heading);
    };
    const ring = along(at, turned([HANDLE_PIXELS, 0], this.angle), this.page.viewport.pixel);
    if (apart(from, ring) < 2 * reach) {
      const move = (to) => this.turnTo(-Math.atan2(...minus(to, at).reverse()) - this.page.data.pose[2]);
      return { move, drop: () => {}, cancel };
    }
    const [x, y] = turned(minus(from, at), -this.angle);
    const box = this.lines.getBBox();
    const isOnIt = x > box.x - reach && x < box.x + box.width + reach && -y > box.y - reach && -y < box.y + box.height + reach;
    return isOnIt ? { move: (to) => this.moveTo(along(at, minus(to, from), 1)), drop: () => {}, cancel } : null;
  }

  marks() {
    const rotation = `rotate(${(this.angle * 180) / Math.PI})`;
    const handle = [svg("path", { d: `M0 0H${HANDLE_PIXELS}` }), svg("circle", { r: 4 }), svg("circle", { cx: HANDLE_PIXELS, r: 9 })];
    return [
      svg("g", { transform: `translate(${this.at.join(" ")}) ${rotation} scale(1 -1)` }, this.lines),
      pinned(this.at, svg("g", { transform: rotation }, ...handle)),
    ];
  }

  async accept() {
    const { session } = this.page;
    const origin = minus(session.planPoint(this.at).split(",").map(Number), turned(this.middle, this.heading));
    await session.edit("place", this.aside.recording, [...origin, (this.heading * 180) / Math.PI, this.z].join(","));
  }
}
