// The slider uncovers the chosen storey, scan by scan.

const REPLAY_MS = 10000;

class Replay {
  constructor() {
    this.slider = byId("step");
    byId("play").addEventListener("click", () => (this.timer ? this.pause() : this.play()));
    this.slider.addEventListener("input", () => {
      this.pause();
      this.goTo(this.slider.valueAsNumber);
    });
  }

  get last() {
    return this.floor.level.scans.length;
  }

  // A new plan of the same storey leaves a replay where it is.
  follow(floor) {
    const midway = this.floor?.level.index === floor.level.index && this.step < this.last;
    this.floor = floor;
    this.slider.max = this.last;
    byId("replay").hidden = !this.last;
    if (!midway) this.pause();
    this.goTo(midway ? this.step : this.last);
  }

  goTo(step) {
    this.slider.value = this.step = Math.min(step, this.last);
    const done = this.step === this.last;
    const scan = this.floor.level.scans[step - 1];
    this.floor.showUpTo(done ? Infinity : step);
    const text = done ? `All ${counted(this.last, "scan")}` : `${step} of ${this.last}${scan ? `: ${scan.device}, scan ${scan.number}` : ""}`;
    byId("step-text").textContent = text;
    this.slider.setAttribute("aria-valuetext", text);
  }

  pause() {
    this.timer = clearInterval(this.timer);
    byId("play").textContent = "Replay";
  }

  play() {
    if (this.step === this.last) this.goTo(0);
    byId("play").textContent = "Pause";
    const stride = Math.ceil(this.last / 100);
    this.timer = setInterval(() => {
      this.goTo(this.step + stride);
      if (this.step === this.last) this.pause();
    }, Math.min(500, (REPLAY_MS * stride) / this.last));
  }
}
