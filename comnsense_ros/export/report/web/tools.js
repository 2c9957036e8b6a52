// What a tap or a drag on the plan does: pick, measure, draw a line, merge or move.

const REACH = { mouse: 10, touch: 18 }; // pixels within which a point snaps
const HINTS = {
  select: [""],
  measure: ["Measure: set the first point.", "Measure: set the second point."],
  wall: ["Wall: set one end.", "Wall: set the other end."],
  door: ["Door: set one side of the opening.", "Door: set the other side."],
  split: ["Split: start a line across a space.", "Split: end the line."],
  merge: ["Merge: pick the other space."],
  place: [""],
};

const isMovable = (item) => item?.kind === "wall" || item?.kind === "door";

// The way that a positive `move` goes: a wall to its left, and a door along itself.
function moveDirection(item) {
  const [x, y] = towards(...endsOf(item));
  return item.kind === "wall" ? [y, -x] : [x, y];
}

// A tape runs between faces. What is drawn meets a wall on the line that the plan holds.
const facesOf = (feature) => feature.path;
const centreLinesOf = (feature) => (feature.ends ? pathThrough(feature.ends) : "");
const centresAndOutlinesOf = (feature) => centreLinesOf(feature) || feature.path;

class Tools {
  constructor(page) {
    this.page = page;
    this.name = "select";
  }

  get isDrawing() {
    return HINTS[this.name].length > 1;
  }

  use(name, placing = null) {
    const isPanelChanged = placing || this.placing;
    Object.assign(this, { name, placing, first: null, last: null, cursor: null, snapping: null });
    for (const node of document.querySelectorAll("[data-tool]")) node.setAttribute("aria-pressed", node.dataset.tool === name);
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

  snapped(point, event) {
    if (!byId("snap").checked || event.altKey) return { at: point };
    const linesOf = { measure: facesOf, door: centreLinesOf }[this.name] ?? centresAndOutlinesOf;
    this.snapping ??= new Snapping(this.page.floor.level, linesOf);
    return this.snapping.snap(point, this.reach(event), this.last ? null : this.first);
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
    tell(`${HINTS[this.name][this.first && !this.last ? 1 : 0]}${this.cursor.name ? ` On ${this.cursor.name}.` : ""}`);
  }

  tap(point, event, target) {
    const { floor } = this.page;
    if (this.placing) return;
    if (this.isDrawing) return this.place(this.snapped(point, event));
    if (this.name === "merge") return this.mergeWith(floor.spaceAt(point));
    tell("");
    // Furniture covers much of a room, so it takes a second tap.
    const item = floor.itemAt(target);
    const space = item?.kind === "obstacle" && floor.spaceAt(point);
    this.page.pick(space && space !== this.page.picked ? space : item);
  }

  place(point) {
    this.cursor = { raw: this.cursor?.raw, ...point };
    if (!this.first || this.last) {
      [this.first, this.last] = [point, null];
      tell(HINTS[this.name][1]);
    } else if (apart(point.at, this.first.at) >= TAP_SLACK * this.page.viewport.pixel) {
      this.last = point;
      this.finish(this.first.at, point.at);
    }
    this.draw();
  }

  async finish(start, end) {
    const { session, floor } = this.page;
    if (this.name === "measure") return tell(`${apart(start, end).toFixed(2)} m`);
    const points = [start, end].map((point) => session.planPoint(point));
    const space = floor.spaceAt(between(start, end));
    if (this.name !== "split") await session.edit(this.name, ...points);
    else if (space) await session.edit("split", space.id, ...points);
    else tell("The middle of that line lies in no space. Draw it across the space to split.", true);
    if (this.last?.at === end) this.first = this.last = null;
    this.draw();
  }

  mergeWith(other) {
    const { picked, session } = this.page;
    if (!isSpace(other) || other.id === picked.id) return;
    this.use("select");
    session.edit("merge", picked.id, other.id);
  }

  // Only the picked wall or door can be dragged, so that panning never moves one.
  grab(from, event) {
    const { picked: item, session, floor } = this.page;
    if (this.placing) return this.placing.grab(from, this.reach(event));
    if (!session || this.name !== "select" || !isMovable(item)) return null;
    const ends = endsOf(item);
    if (floor.itemAt(event.target) !== item && apart(from, footOn(ends, from)) > this.reach(event)) return null;
    const direction = moveDirection(item);
    const snapping = new Snapping(floor.level, (one) => (one === item ? "" : centreLinesOf(one)));
    let metres = 0;
    return {
      move: (to, event) => {
        metres = dot(minus(to, from), direction);
        if (byId("snap").checked && !event.altKey) {
          metres = item.kind === "wall"
            ? snapping.shift([between(...ends)], direction, metres, this.reach(event), towards(...ends))
            : snapping.shift(ends, direction, metres, this.reach(event));
        }
        const moved = ends.map((end) => along(end, direction, metres));
        byId("sketch").replaceChildren(
          svg("path", { class: "ghost", d: pathThrough(...moved) }),
          pinned(between(...moved), svg("text", { y: -14 }, `${Math.abs(metres).toFixed(2)} m`)),
        );
      },
      drop: async () => {
        if (Math.abs(metres) >= 0.005) await session.edit("move", item.id, metres.toFixed(3));
        this.draw();
      },
      cancel: () => this.draw(),
    };
  }

  draw() {
    const { picked, session } = this.page;
    const end = this.last ?? this.cursor;
    const marks = [this.first, this.last].filter(Boolean).map(({ at }) => pinned(at, svg("circle", { r: 4 })));
    if (this.first && end && apart(this.first.at, end.at)) {
      const length = svg("text", { y: -14 }, `${apart(this.first.at, end.at).toFixed(2)} m`);
      marks.unshift(svg("path", { d: pathThrough(this.first.at, end.at) }));
      marks.push(pinned(between(this.first.at, end.at), length));
    }
    if (this.cursor) {
      const cursor = pinned(this.cursor.at, svg("path", { d: "M-10 0H10M0 -10V10" }), svg("circle", { r: 4 }));
      marks.push(filled(cursor, { class: this.cursor.name ? "snapped" : "" }, []));
    }
    if (session && this.name === "select" && isMovable(picked)) marks.push(moveArrow(picked));
    byId("sketch").replaceChildren(...marks, ...(this.placing?.marks() ?? []));
  }
}

function moveArrow(item) {
  const [x, y] = moveDirection(item);
  const arrow = svg("path", { d: "M0 0H26M19 -6L26 0L19 6", transform: `rotate(${(Math.atan2(y, x) * 180) / Math.PI})` });
  return pinned(between(...endsOf(item)), arrow);
}
