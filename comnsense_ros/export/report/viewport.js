// Pan and zoom by mouse, touch and keys. The view is a centre and a size of pixel, in metres.

// In pixels.
const TAP_SLACK = 6;
const CONTROLS = 50;

class Viewport {
  constructor(map, bounds, onTap) {
    Object.assign(this, { map, bounds, onTap, pointers: new Map(), fitted: true });
    new ResizeObserver(() => (this.fitted ? this.fit() : this.draw())).observe(map);
    map.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    map.addEventListener("pointerdown", (event) => this.press(event));
    map.addEventListener("pointermove", (event) => this.drag(event));
    map.addEventListener("pointerup", (event) => this.release(event));
    map.addEventListener("pointercancel", (event) => this.pointers.delete(event.pointerId));
    this.fit();
  }

  get box() {
    return this.map.getBoundingClientRect();
  }

  fit() {
    const [left, top, right, bottom] = this.bounds;
    const { width, height } = this.box;
    [this.x, this.y] = [(left + right) / 2, (top + bottom) / 2];
    this.pixel = Math.max((right - left) / (width || 1), (bottom - top) / Math.max(1, height - CONTROLS));
    this.widestPixel = 4 * this.pixel;
    this.draw();
    this.fitted = true;
  }

  pan(right, down) {
    this.x += right * this.pixel;
    this.y += down * this.pixel;
    this.draw();
  }

  // The point that is (right, down) pixels from the centre stays where it is.
  zoom(factor, right = 0, down = 0) {
    const pixel = Math.min(Math.max(this.pixel / factor, 0.002), this.widestPixel);
    this.x += right * (this.pixel - pixel);
    this.y += down * (this.pixel - pixel);
    this.pixel = pixel;
    this.draw();
  }

  // Brings a box into view, near enough to read, and leaves the view alone if it already is.
  reveal({ x, y, width, height }) {
    const box = this.box;
    const needed = 1.2 * Math.max(width / box.width, height / box.height);
    const pixel = Math.max(needed, Math.min(this.pixel, 0.05));
    const inside =
      Math.abs(x + width / 2 - this.x) + width / 2 < (box.width * this.pixel) / 2 &&
      Math.abs(y + height / 2 - this.y) + height / 2 < (box.height * this.pixel) / 2;
    if (inside && pixel > this.pixel / 1.5) return;
    Object.assign(this, { x: x + width / 2, y: y + height / 2, pixel });
    this.draw();
  }

  draw() {
    this.fitted = false;
    const [width, height] = [this.box.width * this.pixel, this.box.height * this.pixel];
    this.map.setAttribute("viewBox", [this.x - width / 2, this.y - height / 2, width, height].join(" "));
    this.map.querySelector(".queries")?.style.setProperty("--pixel", this.pixel);
    const decade = 10 ** Math.floor(Math.log10(120 * this.pixel));
    const metres = decade * [5, 2, 1].find((step) => step * decade <= 120.01 * this.pixel);
    byId("scale-bar").textContent = `${+metres.toPrecision(1)} m`;
    byId("scale-bar").style.width = `${metres / this.pixel}px`;
  }

  offset(event) {
    const { left, top, width, height } = this.box;
    return [event.clientX - left - width / 2, event.clientY - top - height / 2];
  }

  wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), ...this.offset(event));
  }

  press(event) {
    if (event.button) return;
    this.tap = this.pointers.size ? null : { target: event.target, travel: 0 };
    this.pointers.set(event.pointerId, this.offset(event));
    this.map.setPointerCapture(event.pointerId);
  }

  drag(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before) return;
    const now = this.offset(event);
    const other = [...this.pointers.values()].find((point) => point !== before);
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    this.pointers.set(event.pointerId, now);
    if (this.tap) this.tap.travel += apart(now, before);
    const share = other ? 0.5 : 1;
    this.pan((before[0] - now[0]) * share, (before[1] - now[1]) * share);
    if (other && apart(before, other)) {
      const middle = [(now[0] + other[0]) / 2, (now[1] + other[1]) / 2];
      this.zoom(apart(now, other) / apart(before, other), ...middle);
    }
  }

  release(event) {
    if (this.pointers.delete(event.pointerId) && this.tap?.travel < TAP_SLACK) {
      this.onTap(this.tap.target);
    }
  }
}
