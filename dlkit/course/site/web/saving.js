// Keeps an open document saved, and says when it is not.

class Saver {
  failed = false;
  #queue = Promise.resolve();

  // `onChange` is called after each attempt to save.
  constructor(context, onChange) {
    this.context = context;
    // One save at a time, Ctrl+S included: Jupyter takes two that overlap for a conflict.
    const save = context.save.bind(context);
    this.save = () => save().then(() => this.#settle(), (error) => this.#settle(error)).then(onChange);
    context.save = () => this.#inTurn(this.save);

    const often = () => this.saveChanges().then(() => setTimeout(often, 500));
    often();
    document.addEventListener("visibilitychange", () => this.saveChanges());
    addEventListener("beforeunload", (event) => context.model.dirty && event.preventDefault());
    addEventListener("focus", () => this.#inTurn(() => this.#catchUp().then(onChange)));
    // Asks the browser not to clear this site's storage by itself.
    context.fileChanged.connect(function once() {
      navigator.storage?.persist?.();
      context.fileChanged.disconnect(once);
    });
  }

  // Each failure opens one of Jupyter's dialogs, so after one, the next try is left to the learner.
  saveChanges() {
    return this.#inTurn(() => this.context.model.dirty && !this.failed && this.save());
  }

  #inTurn(step) {
    return (this.#queue = this.#queue.then(step).catch(console.warn));
  }

  #settle(error) {
    this.failed = Boolean(error);
    if (!error) return dismiss("unsaved");
    const cause = error.name === "ModalCancelError" ? t`Another tab has changed this file.` : t`The browser's storage may be full.`;
    notify("unsaved", t`Your changes here are not being saved. ${cause} Download a copy to be safe.`, { [t`Try again`]: () => this.context.save() });
  }

  // A tab that the learner comes back to takes what another has saved.
  async #catchUp() {
    const { path, model, contentsModel } = this.context;
    const stored = await jupyterapp.serviceManager.contents.get(path, { content: false });
    if (model.dirty || stored.last_modified <= contentsModel.last_modified) return;
    await this.context.revert();
    model.dirty = false;
  }
}
