// Pan and zoom by mouse, touch and keys. The view is a centre and a size of pixel, in metres.

// In pixels.
const TAP_SLACK = 6;
const CONTROLS = 50;

// The listener hears of `tap`, `hover`, `zoomed` and `resized`. Where its `grab` returns an object,
// a drag goes to that object's `move`, and then `drop` or `cancel`, in place of panning.
class Viewport {
  constructor(map, bounds, listener) {
    Object.assign(this, { map, bounds, listener, pointers: new Map(), fitted: true });
    new ResizeObserver(() => this.resize()).observe(map);
    map.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    map.addEventListener("pointerdown", (event) => this.press(event));
    map.addEventListener("pointermove", (event) => this.drag(event));
    map.addEventListener("pointerup", (event) => this.release(event));
    // A tap would be followed by a click, on whatever has moved under the finger by then.
    map.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
    map.addEventListener("pointercancel", () => this.letGo());
    this.fit();
  }

  resize() {
    if (this.fitted) this.fit();
    else this.draw();
    this.listener.resized();
  }

  // A plan that grows stays in view, until the user has looked elsewhere.
  setBounds(bounds) {
    const grown = bounds.some((side, index) => Math.abs(side - this.bounds[index]) > 1);
    if (!grown) return;
    const { x, y, pixel, fitted } = this;
    this.bounds = bounds;
    this.fit();
    if (fitted) return;
    Object.assign(this, { x, y, pixel });
    this.draw();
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

  // Brings a box into view, at a pixel of `coarsest` metres or less if it fits, and leaves the view
  // alone if it is near enough to that.
  reveal({ x, y, width, height }, coarsest = 0.05) {
    const box = this.box;
    const needed = 1.2 * Math.max(width / box.width, height / box.height);
    const pixel = Math.max(needed, Math.min(this.pixel, coarsest));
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
    if (this.pixel === this.drawnPixel) return;
    this.drawnPixel = this.pixel;
    byId("sketch").style.setProperty("--pixel", this.pixel);
    this.listener.zoomed(this.pixel);
    const decade = 10 ** Math.floor(Math.log10(120 * this.pixel));
    const metres = decade * [5, 2, 1].find((step) => step * decade <= 120.01 * this.pixel);
    byId("scale-bar").textContent = `${+metres.toPrecision(1)} m`;
    byId("scale-bar").style.width = `${metres / this.pixel}px`;
  }

  offset(event) {
    const { left, top, width, height } = this.box;
    return [event.clientX - left - width / 2, event.clientY - top - height / 2];
  }

  pointAt(event) {
    return along([this.x, this.y], this.offset(event), this.pixel);
  }

  wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), ...this.offset(event));
  }

  press(event) {
    if (event.button) return;
    this.grabbed?.cancel();
    const first = !this.pointers.size;
    this.tap = first ? { target: event.target, from: this.offset(event) } : null;
    this.grabbed = first ? this.listener.grab(this.pointAt(event), event) : null;
    this.pointers.set(event.pointerId, this.offset(event));
    this.map.setPointerCapture(event.pointerId);
  }

  drag(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before) return this.listener.hover(this.pointAt(event), event);
    const now = this.offset(event);
    if (this.tap && apart(now, this.tap.from) < TAP_SLACK) return;
    this.tap = null;
    if (this.grabbed) return this.grabbed.move(this.pointAt(event), event);
    const other = [...this.pointers.values()].find((point) => point !== before);
    this.pointers.set(event.pointerId, now);
    const share = other ? 0.5 : 1;
    this.pan((before[0] - now[0]) * share, (before[1] - now[1]) * share);
    if (other && apart(before, other)) this.zoom(apart(now, other) / apart(before, other), ...between(now, other));
  }

  release(event) {
    if (!this.pointers.delete(event.pointerId)) return;
    if (this.tap) this.listener.tap(this.pointAt(event), event, this.tap.target);
    else this.grabbed?.drop();
    this.tap = this.grabbed = null;
  }

  // Ends a drag without its effect.
  letGo() {
    this.grabbed?.cancel();
    this.pointers.clear();
    this.tap = this.grabbed = null;
  }
}
