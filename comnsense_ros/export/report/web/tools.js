// What a tap or a drag on the plan does: pick, measure, draw a line, merge or move.

const REACH = { mouse: 10, touch: 18 }; // pixels within which a point snaps
const CORNERS = "set the opposite corner, or each corner in turn. Set the last one again to finish.";
const HINTS = {
  select: [""],
  measure: ["Measure: set the first point.", "Measure: set the second point."],
  wall: ["Wall: set one end.", "Wall: set the other end."],
  walls: ["Walls: set the first end.", "Walls: set each corner in turn. Set the last one again to finish."],
  door: ["Door: set one side of the opening.", "Door: set the other side."],
  opening: ["Opening: set one side.", "Opening: set the other side."],
  window: ["Window: set one side.", "Window: set the other side."],
  split: ["Split: start a line across a space.", "Split: end the line."],
  room: ["Room: set a corner.", `Room: ${CORNERS}`],
  column: ["Column: set a corner.", `Column: ${CORNERS}`],
  stairs: ["Stairs: set a corner.", `Stairs: ${CORNERS}`],
  lift: ["Lift: set a corner of its cabin.", `Lift: ${CORNERS}`],
  keepout: ["Keep-out zone: set a corner.", `Keep-out zone: ${CORNERS}`],
  charger: ["Charger: set where a robot stands.", "Charger: set a point that it faces."],
  parking: ["Parking place: set where a robot stands.", "Parking place: set a point that it faces."],
  locate: ["Locate: set a point that you can find on a map.", "Locate: set another, far from the first."],
  merge: ["Merge: pick the other space."],
  place: [""],
};
const OF_MANY_POINTS = ["walls", "room", "column", "stairs", "lift", "keepout"];

class Tools {
  constructor(page) {
    Object.assign(this, { page, name: "select", points: [] });
  }

  get isDrawing() {
    return HINTS[this.name].length > 1;
  }

  // The point from which the line under the pointer starts, if any.
  get previous() {
    return this.isFinished ? null : this.points.at(-1);
  }

  use(name, placing = null) {
    const isPanelChanged = placing || this.placing;
    Object.assign(this, { name, placing, points: [], isFinished: false, cursor: null, snapping: null });
    for (const node of document.querySelectorAll("[data-tool]")) node.setAttribute("aria-pressed", node.dataset.tool === name);
    byId("more").value = byId("more").querySelector(`[value=${name}]`) ? name : "";
    byId("map").classList.toggle("drawing", name !== "select" && !placing);
    tell(HINTS[name][0]);
    if (isPanelChanged) this.page.pick();
    placing?.begin();
    this.draw();
  }

  planChanged() {
    this.snapping = null;
    const isAside = (one) => one.recording === this.placing.aside.recording;
    if (this.placing && !this.page.data.session.unplaced.some(isAside)) this.use("select");
  }

  snaps(event) {
    return byId("snap").checked && !event.altKey;
  }

  snapped(point, event) {
    if (!this.snaps(event)) return { at: point };
    const inAWall = { door: centreLinesOf, opening: centreLinesOf, window: centreLinesOf };
    this.snapping ??= new Snapping(this.page.floor, { measure: facesOf, ...inAWall }[this.name] ?? centresAndOutlinesOf);
    return this.snapping.snap(point, this.reach(event), this.previous);
  }

  reach(event) {
    return (REACH[event.pointerType] ?? REACH.mouse) * this.page.viewport.pixel;
  }

  hover(point, event) {
    if (this.name === "select" || this.placing) return;
    this.cursor = { raw: point, ...(this.isDrawing ? this.snapped(point, event) : { at: point }) };
    this.draw();
  }

  // The keyboard's pointer starts on the selection, and takes the view along.
  nudge(right, down, event) {
    const { viewport, floor } = this.page;
    if (this.placing) return this.placing.moveTo(along(this.placing.at, [right, down], viewport.pixel * (event.shiftKey ? 1 : 10)));
    const box = floor.outlined;
    const start = box ? [box.x + box.width / 2, box.y + box.height / 2] : [viewport.x, viewport.y];
    const [x, y] = along(this.cursor?.raw ?? start, [right, down], viewport.pixel * (event.shiftKey ? 1 : 10));
    viewport.reveal({ x, y, width: 0, height: 0 }, Infinity);
    this.hover([x, y], event);
    tell(`${HINTS[this.name][this.previous ? 1 : 0]}${this.cursor.name ? ` On ${this.cursor.name}.` : ""}`);
  }

  tap(point, event, target) {
    const { floor } = this.page;
    if (this.placing) return;
    if (this.isDrawing) return this.place({ raw: point, ...this.snapped(point, event) }, this.reach(event));
    if (this.name === "merge") return this.mergeWith(floor.spaceAt(point));
    tell("");
    // Furniture covers much of a room, so it takes a second tap.
    const item = floor.itemAt(target);
    const space = item?.kind === "obstacle" && floor.spaceAt(point);
    this.page.pick(space && space !== this.page.picked ? space : item);
    // What is typed next is its name, and no shortcut. A finger would only raise a keyboard.
    if (event.pointerType === "mouse") byId("details").querySelector("[name=name]")?.focus({ preventScroll: true });
  }

  place(point, reach) {
    this.cursor = { ...point, raw: this.cursor?.raw };
    const isAt = (other) => Math.min(apart(point.at, other.at), apart(point.raw, other.raw)) < TAP_SLACK * this.page.viewport.pixel;
    const { points, previous } = this;
    const closes = points.length > 2 && apart(point.raw, points[0].at) < reach;
    if (!previous) {
      Object.assign(this, { points: [point], isFinished: false });
      tell(HINTS[this.name][1]);
    } else if (closes || isAt(previous)) {
      if (closes && this.name === "walls") points.push(points[0]);
      if (points.length > 1) this.finish();
    } else {
      points.push(point);
      if (!OF_MANY_POINTS.includes(this.name)) this.finish();
    }
    this.draw();
  }

  async finish() {
    const { points } = this;
    this.isFinished = true;
    if (this.name === "measure") return tell(`${apart(points[0].at, points[1].at).toFixed(2)} m`);
    await this.send(points.map(({ at }) => at));
    if (this.points === points) this.points = [];
    this.draw();
  }

  send(places) {
    const { session, floor, data } = this.page;
    const points = places.map((point) => session.planPoint(point));
    if (this.name === "locate") return session.locate(...points);
    if (this.name === "charger" || this.name === "parking") {
      const [right, down] = minus(places[1], places[0]);
      const heading = (((Math.atan2(-down, right) - data.pose[2]) * 180) / Math.PI) % 360;
      return session.edit(this.name, points[0], heading.toFixed(1));
    }
    if (this.name !== "split") return session.edit(this.name === "walls" ? "wall" : this.name, ...points);
    const space = floor.spaceAt(between(...places));
    if (space) return session.edit("split", space.id, ...points);
    tell("The middle of that line lies in no space. Draw it across the space to split.", true);
  }

  mergeWith(other) {
    const { picked, session } = this.page;
    if (!isSpace(other) || other.id === picked.id) return;
    this.use("select");
    session.edit("merge", picked.id, other.id);
  }

  get canDrag() {
    return this.page.session && this.name === "select" && isMovable(this.page.picked);
  }

  grab(from, event) {
    if (this.placing) return this.placing.grab(from, this.reach(event));
    return this.canDrag ? dragOf(this.page, from, event) : null;
  }

  draw() {
    const places = [...this.points, ...(this.previous && this.cursor ? [this.cursor] : [])].map(({ at }) => at);
    const marks = this.points.map(({ at }) => pinned(at, svg("circle", { r: 4 })));
    if (places.length > 1) marks.unshift(svg("path", { d: pathThrough(...places) }));
    const last = places.slice(-2);
    if (last.length > 1 && apart(...last)) marks.push(pinned(between(...last), svg("text", { y: -14 }, `${apart(...last).toFixed(2)} m`)));
    if (this.cursor) {
      const cursor = pinned(this.cursor.at, svg("path", { d: "M-10 0H10M0 -10V10" }), svg("circle", { r: 4 }));
      marks.push(filled(cursor, { class: this.cursor.name ? "snapped" : "" }, []));
    }
    if (this.canDrag) marks.push(...handlesOf(this.page.picked));
    byId("sketch").replaceChildren(...marks, ...(this.placing?.marks() ?? []));
  }
}
