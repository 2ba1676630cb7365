// Watches over a notebook's Python: its start, each cell on its way there, and the stop button.

const SLOW_START = 60_000; // milliseconds
const CANNOT_INTERRUPT =
  t`A browser can stop a cell only by restarting Python. Your text and points stay. Afterwards, run your cells again from the top.`;

class Python {
  state = "starting"; // or "failed", "idle" or "busy"

  // `beforeRun` is given each request to run a cell, which waits for the promise that it returns.
  constructor(session, beforeRun, onChange) {
    const extended = new WeakSet();
    let slow;
    const enter = (state) => {
      if (state !== this.state && state !== "busy") dismiss("python");
      this.state = state;
      if (state === "starting") slow ??= setTimeout(notify, SLOW_START, "python", t`Python is slow to start. The first visit downloads about 25 MB.`, RELOAD);
      else slow = clearTimeout(slow);
      onChange();
    };
    const update = () => {
      const kernel = session.session?.kernel;
      if (kernel && !extended.has(kernel)) this.#extend(kernel, session, beforeRun, extended);
      const isUp = kernel?.status === "idle" || (kernel?.status === "busy" && this.state !== "starting");
      if (isUp || this.state !== "failed") enter(isUp ? kernel.status : "starting");
    };
    session.statusChanged.connect(update);
    session.kernelChanged.connect(update);
    queueMicrotask(update);

    // JupyterLite's only sign of a kernel that did not start: it rejects a promise with a string.
    addEventListener("unhandledrejection", ({ reason }) => {
      if (this.state !== "starting" || typeof reason !== "string") return;
      enter("failed");
      notify("python", t`Python did not download, so cells cannot run. Check your connection.`, RELOAD);
    });
  }

  #extend(kernel, session, beforeRun, extended) {
    extended.add(kernel);
    // Jupyter has no public way to make a request wait. Without `queue`, one is being sent again.
    const send = kernel._sendMessage.bind(kernel);
    kernel._sendMessage = (message, queue = true) => {
      if (message.header.msg_type !== "execute_request" || !queue) return send(message, queue);
      beforeRun(message).then(() => kernel._futures.has(message.header.msg_id) && send(message));
    };
    // JupyterLite's interrupt cancels the cells that are waiting, and leaves the running one.
    const interrupt = kernel.interrupt.bind(kernel);
    kernel.interrupt = () => {
      const actions = { [t`Restart Python`]: () => session.restartKernel(), [t`Let it run`]: () => dismiss("python") };
      if (this.state === "busy") notify("python", CANNOT_INTERRUPT, actions);
      return interrupt();
    };
  }
}
