// t`Run live`: one figure's Python, in a worker of its own. See worker.js and streaming.py.
// A static host cannot share memory with a worker, so the only way to interrupt one is to end it.

const PATIENCE = 5000; // milliseconds that a new setting waits for a computation that it replaces

class Python {
  // `restart` runs the figure from its current settings. `unlock` opens the controls that need Python.
  constructor(spec, stage, card, { restart, unlock }) {
    Object.assign(this, { spec, stage, card, restart, unlock });
    this.button = element("button", { type: "button", className: "live-button live-run" });
    this.button.onclick = () => (this.worker ? this.stop(t`Stopped.`) : restart());
    this.text = element("span");
    this.bar = element("progress", { hidden: true, ariaLabel: t`Python's progress` });
    this.spoken = element("span", { className: "live-spoken", ariaLive: "polite" });
    this.node = element("div", { className: "live-python" }, this.text, this.bar, this.spoken, this.button);
    this.rest(t`Run this figure's Python in your browser (about ${spec.python.megabytes} MB).`);
  }

  start(settings, toEnd) {
    this.send({ request: { start: settings }, toEnd });
  }

  steer(settings) {
    if (this.next?.request.start || this.current?.request.start) this.start(settings);
    else this.send({ request: { steer: settings } });
  }

  more() {
    if (this.worker && !this.current && !this.next) this.send({ request: {} });
  }

  // One request is with the worker at a time, and only the latest waits behind it.
  send(job) {
    this.next = job;
    if (!this.worker) this.launch();
    if (!this.current) this.dispatch();
  }

  dispatch() {
    [this.current, this.next] = [this.next, null];
    this.since = this.computing = null;
    this.worker.postMessage({ name: this.spec.function, request: this.current.request });
  }

  launch() {
    this.unlock();
    this.worker = new Worker(this.spec.python.worker, { type: "module" });
    this.worker.onerror = () => this.receive({ failed: t`worker.js did not load` });
    this.worker.onmessage = ({ data }) => this.receive(data);
    this.clock = setInterval(() => this.tick(), 500);
    this.button.textContent = t`Stop`;
    this.card.dataset.python = "loading";
    this.tell((this.spoken.textContent = t`Loading Python`), 0);
  }

  receive({ progress, computing, reply, failed }) {
    if (failed) return this.stop(t`Python could not run: ${failed}. Check the connection and try again.`);
    this.computing = computing;
    if (computing) return void (this.since = performance.now());
    if (progress) return this.tell(progress.text, progress.share ?? null);

    const { stage, next, current: { request, toEnd } } = this;
    this.current = null;
    this.card.dataset.python = "running";
    this.tell(t`Running live, in your browser. ${this.spec.note}`);
    if (this.spoken.textContent !== this.text.textContent) this.spoken.textContent = this.text.textContent;
    if (next) this.dispatch();
    // An answer to settings that the reader has since changed is worth showing only if it is prompt.
    if (next?.request.start && (reply.problem || stage.stale)) return;
    if (reply.problem) return stage.complain(reply.problem);

    const frames = unpack(reply.packed)[0]();
    const endless = this.spec.steer.length > 0 && { more: () => this.more(), restart: this.restart };
    if (request.start) stage.show(frames, { endless, toEnd, unfinished: !reply.done });
    else if (!next?.request.start) stage.extend(frames, reply.done);
    if (request.steer) stage.steered();
    if (next?.request.start || next?.request.steer) stage.expect();
    if (!endless && !reply.done) this.more();
  }

  tick() {
    const spent = this.computing ? performance.now() - this.since : 0;
    if (spent > PATIENCE && this.next?.request.start) {
      const job = this.next;
      this.end();
      this.send(job);
    } else if (spent > 1000) {
      this.tell(t`Computing: ${Math.round(spent / 1000)} s. ${this.spec.note}`, null);
    }
  }

  // `share` is how far along we are: null when that is unknown, and absent when nothing is awaited.
  tell(text, share) {
    this.text.textContent = text;
    this.bar.hidden = share === undefined;
    share == null ? this.bar.removeAttribute("value") : (this.bar.value = share);
  }

  end() {
    this.worker.onmessage = null;
    this.worker.terminate();
    clearInterval(this.clock);
    this.worker = this.current = this.next = this.computing = null;
  }

  stop(why) {
    this.end();
    this.card.ariaBusy === "true" ? this.stage.complain(t`These settings have not been computed.`) : this.stage.finish();
    this.rest((this.spoken.textContent = why));
  }

  rest(text) {
    this.button.textContent = t`Run live`;
    this.card.dataset.python = "off";
    this.tell(text);
  }
}
