// The page's link to `comnsense view`: it follows the survey, sends corrections and fetches exports.

const POLL_MS = 1000;
const RETRY_MS = 5000;
const MESSAGE_MS = 6000;
const GONE = "comnsense view does not answer, so nothing can be saved. Start it again, and use its new address.";

// Applies what `changes` in changes.py gave.
function patched(old, { members, items, whole }) {
  if (items) return items.flatMap((item) => (Array.isArray(item) ? old.slice(...item) : [item]));
  if (!members) return whole;
  const copy = Array.isArray(old) ? [...old] : { ...old };
  for (const [key, change] of Object.entries(members)) copy[key] = patched(old[key], change);
  return copy;
}

class Session {
  constructor(page) {
    this.page = page;
    // One request at a time, so that corrections keep their order and no older plan comes last.
    this.queue = Promise.resolve();
    this.pending = new Set();
    document.body.classList.add("editable");
    onClick(byId("undo"), () => this.undo());
    onSubmit(byId("project").querySelector("form"), ({ project }) => this.edit("project", project.value.trim()));
    onSubmit(byId("dating"), ({ device, day }) => this.edit("date", device.value, day.value));
    onSubmit(byId("locate-dialog").querySelector("form"), () => byId("locate-dialog").close("located"));
    onClick(byId("locate-cancel"), () => byId("locate-dialog").close());
    this.takeFiles();
    this.offerExports(page.data.session.formats);
    this.poll();
  }

  // Throws an Error with one line for the user.
  async ask(path, body) {
    const [type, content] = body instanceof File ? ["octet-stream", body] : ["json", JSON.stringify(body)];
    const sending = body && { method: "POST", headers: { "Content-Type": `application/${type}` }, body: content };
    const response = await fetch(path, sending).catch(() => Promise.reject(new Error(GONE)));
    if (!response.ok) throw new Error(await response.text());
    return response;
  }

  inTurn(task) {
    return (this.queue = this.queue.then(task, task));
  }

  async refresh() {
    try {
      const response = await this.ask(`survey?known=${encodeURIComponent(this.page.data.session.stamp)}`);
      if (response.status === 200) this.page.show(patched(this.page.data, await response.json()));
      byId("offline").hidden = true;
    } catch (error) {
      if (byId("offline").textContent !== error.message) byId("offline").textContent = error.message;
      byId("offline").hidden = false;
    }
  }

  poll() {
    setTimeout(async () => {
      if (!document.hidden) await this.inTurn(() => this.refresh());
      this.poll();
    }, byId("offline").hidden ? POLL_MS : RETRY_MS);
  }

  // As `comnsense edit` takes a point: X,Y in the plan's frame.
  planPoint([right, down]) {
    const [x, y, yaw] = this.page.data.pose;
    const turned = [right - x, -down - y];
    const axis = [Math.cos(yaw), Math.sin(yaw)];
    return [dot(axis, turned), cross(axis, turned)].map((part) => +part.toFixed(3)).join(",");
  }

  // Resolves to whether it was stored. A correction that is on its way is not sent again.
  async edit(action, ...words) {
    const body = { action, arguments: words, level: this.page.floor.level.index };
    const key = JSON.stringify(body);
    if (this.pending.has(key)) return false;
    this.pending.add(key);
    return this.inTurn(() => this.send("edit", body).finally(() => this.pending.delete(key)));
  }

  locate(first, second) {
    const dialog = byId("locate-dialog");
    dialog.returnValue = "";
    dialog.showModal();
    dialog.onclose = () => {
      const places = dialog.querySelector("form").elements;
      this.page.tools.use("select");
      if (dialog.returnValue) this.edit("locate", first, places.first.value, second, places.second.value);
    };
  }

  // It names the correction that the page shows last, which another person's may have followed.
  undo() {
    return this.inTurn(() => {
      const [last] = this.page.corrections;
      return last ? this.send("edit", { action: "undo", arguments: [String(last.number)], level: 0 }) : tell("There is no correction to undo.");
    });
  }

  takeFiles() {
    const add = (files) => [...files].forEach((file) => this.inTurn(() => this.send(`add?name=${encodeURIComponent(file.name)}`, file)));
    const chooser = byId("adding").querySelector("input");
    onClick(byId("adding").querySelector("button"), () => chooser.click());
    chooser.addEventListener("change", () => {
      add(chooser.files);
      chooser.value = "";
    });
    addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
    addEventListener("drop", (event) => {
      if (event.dataTransfer.files.length) event.preventDefault();
      add(event.dataTransfer.files);
    });
  }

  async send(path, body) {
    document.body.classList.add("busy");
    tell("Saving…");
    try {
      const { done, notes } = await (await this.ask(path, body)).json();
      await this.refresh();
      tell([done, ...notes].join("\n"));
      setTimeout(() => byId("status").textContent === done && tell(""), MESSAGE_MS);
      return true;
    } catch (error) {
      tell(error.message, true);
      return false;
    } finally {
      document.body.classList.remove("busy");
    }
  }

  offerExports(formats) {
    const dialog = byId("export-dialog");
    const form = dialog.querySelector("form");
    const choice = form.elements.format;
    offer(choice, formats);
    const askForPlace = () => (byId("place").hidden = byId("place").disabled = choice.value !== "geojson" || this.page.data.located);
    choice.addEventListener("change", askForPlace);
    byId("export").addEventListener("click", () => {
      askForPlace();
      byId("export-error").textContent = "";
      dialog.showModal();
    });
    byId("export-cancel").addEventListener("click", () => dialog.close());
    onSubmit(form, async ({ latitude, longitude, heading }) => {
      const place = byId("place").disabled ? null : [latitude, longitude, heading].map((input) => input.valueAsNumber);
      document.body.classList.add("busy");
      try {
        await this.inTurn(() => this.download(choice.value, place));
        dialog.close();
      } catch (error) {
        byId("export-error").textContent = error.message;
      }
      document.body.classList.remove("busy");
    });
  }

  async download(format, place) {
    const response = await this.ask("export", { format, place });
    const [, download] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
    const href = URL.createObjectURL(await response.blob());
    html("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }
}
