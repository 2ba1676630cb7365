// The step-and-play control of a stage.

function inView(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return !document.hidden && bottom > 0 && top < innerHeight;
}

class Player {
  constructor(stage, label) {
    this.stage = stage;
    const button = (name, ariaLabel, onclick) =>
      element("button", { type: "button", className: `live-${name}`, ariaLabel, onclick });
    const move = (to) => () => {
      this.pause();
      stage.go(to());
    };
    this.toggle = button("play", null, () => (this.timer ? this.pause() : this.play()));
    this.scrubber = element("input", { type: "range", min: 0, ariaLabel: label });
    this.scrubber.oninput = move(() => this.scrubber.valueAsNumber);
    this.again = button("again", t`Start again`, () => stage.endless.restart());
    this.again.hidden = true;
    this.node = element("div", { className: "live-player" },
      this.toggle,
      button("back", t`Step back`, move(() => stage.index - 1)),
      button("next", t`Step forward`, move(() => stage.index + 1)),
      this.again,
      element("label", {}, element("span", {}, label), this.scrubber));
    this.pause();
  }

  refresh() {
    const { index, frames, endless, unfinished } = this.stage;
    Object.assign(this.scrubber, { max: frames.length - 1, value: index });
    this.scrubber.ariaValueText = `${index + 1} of ${frames.length}`;
    this.again.hidden = !endless;
    if (index === frames.length - 1 && !unfinished) this.pause();
  }

  play() {
    const { stage } = this;
    this.pause();
    if (stage.index === stage.frames.length - 1 && !stage.unfinished) stage.go(0);
    const wait = () => {
      const interval = stage.endless ? 50 : clamp(18000 / stage.frames.length ** 1.35, 80, 900);
      this.timer = setTimeout(() => {
        wait();
        if (!stage.endless || inView(stage.panels)) stage.go(stage.index + 1); // unwatched, it waits
      }, interval);
    };
    wait();
    this.mark(true);
  }

  pause() {
    this.timer = clearTimeout(this.timer);
    this.stage.wanted = this.stage.index;
    this.mark(false);
  }

  mark(playing) {
    this.toggle.textContent = playing ? t`Pause` : t`Play`;
    this.toggle.classList.toggle("live-playing", playing);
    this.stage.status.ariaLive = playing ? "off" : "polite";
  }

  // A paused reader compares settings at the same step. But runs may share their first picture,
  // and there the control would seem to do nothing, so the new run plays.
  // After an edit to the points, `toEnd` shows where the run ends up.
  carryOver(before, toEnd) {
    const { stage } = this;
    const moving = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    if (stage.endless) {
      stage.go(0);
      return moving && this.play();
    }
    if (toEnd) {
      this.pause();
      return stage.go(Infinity);
    }
    const picture = ([first]) => JSON.stringify(first.filter(({ kind }) => !["Curves", "Status"].includes(kind)));
    const unchanged = stage.index === 0 && picture(before) === picture(stage.frames);
    if (this.timer || (unchanged && moving)) {
      stage.go(0);
      this.play();
    } else {
      stage.go(unchanged || (stage.index > 0 && stage.index === before.length - 1) ? Infinity : stage.index);
    }
  }
}
