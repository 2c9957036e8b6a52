// Pins step aside from labels and from each other. A line leads back to the place that each marks.

const NUMBERED_PINS = 9;
const PIN_GAP = 2; // pixels
const PIN_CELL = 40; // pixels
// The steps that a pin tries, nearest first, in units of its own width.
const PIN_STEPS = [[0, 0], ...[0.6, 1.2, 1.8, 2.6, 3.6].flatMap((far) =>
  [2, 6, 0, 4, 1, 3, 5, 7].map((eighth) => [Math.cos, Math.sin].map((part) => far * part((eighth * Math.PI) / 4))))];

class Pin {
  constructor(remark) {
    this.remark = remark;
    const isNumbered = remark.number <= NUMBERED_PINS;
    const r = (this.radius = isNumbered ? 9 : 4);
    const head = remark.kind === "query" ? svg("circle", { r }) : svg("rect", { x: -r, y: -r, width: 2 * r, height: 2 * r, rx: 2 });
    this.leader = svg("path", { class: "leader" });
    this.head = svg("g", { class: "head" }, head, svg("text", {}, isNumbered ? String(remark.number) : ""));
    this.node = pinned(remark.at, this.leader, this.head);
  }

  // `scale` is below 1 where the plan is far away.
  place(taken, pixel, scale) {
    const half = this.radius * scale + PIN_GAP;
    const at = this.remark.at.map((part) => part / pixel);
    const boxAt = (step) => [...along(at, step, 2 * half), half, half];
    const step = PIN_STEPS.find((one) => taken.isFree(boxAt(one))) ?? [0, 0];
    taken.add(boxAt(step));
    const shift = along([0, 0], step, 2 * half);
    this.head.setAttribute("transform", `translate(${shift.join(" ")}) scale(${scale})`);
    this.leader.setAttribute("d", pathThrough([0, 0], shift));
  }
}

// Boxes on the screen, each as its middle, half its width and half its height.
class Taken {
  constructor() {
    this.cells = new Map();
  }

  *cellsOf([x, y, across, up]) {
    const cell = (value) => Math.floor(value / PIN_CELL);
    for (let column = cell(x - across); column <= cell(x + across); column++) {
      for (let row = cell(y - up); row <= cell(y + up); row++) yield `${column} ${row}`;
    }
  }

  add(box) {
    for (const key of this.cellsOf(box)) this.cells.set(key, [...(this.cells.get(key) ?? []), box]);
  }

  isFree(box) {
    const overlaps = (other) => [0, 1].every((axis) => Math.abs(box[axis] - other[axis]) < box[axis + 2] + other[axis + 2]);
    return ![...this.cellsOf(box)].some((key) => this.cells.get(key)?.some(overlaps));
  }
}
