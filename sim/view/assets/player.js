// Moving through the recording: buttons, keys, the scrubber and the address bar.

const LINK_DELAY = 200; // milliseconds; browsers rate-limit changes to the URL
const FIGURES = ["datapath", "states", "screen"];
const THEMES = ["light", "dark"];

class Player {
  constructor(recording) {
    this.recording = recording;
    this.index = 0;
    const datapath = new Datapath(recording);
    const panels = [Diagram, InstructionPanel, RegisterPanel, MemoryPanel, ConsolePanel, SourcePanel];
    this.panels = [
      datapath,
      new ControlWordPanel(recording, datapath),
      ...panels.map((Panel) => new Panel(recording, this)),
    ];
    this.showExtent();
  }

  showExtent() {
    const { recording } = this;
    const last = recording.first + recording.length - 1;
    for (const input of [getElement("scrubber"), getElement("cycle")]) {
      Object.assign(input, { min: recording.first, max: last });
    }
    getElement("cycle").style.width = `${String(last).length + 2}ch`;
    setText(getElement("last-cycle"), last.toLocaleString("en"));
    setText(getElement("summary"), recording.summary);
    getElement("summary").classList.toggle("unfinished", recording.unfinished);
  }

  showCycle(index) {
    const { recording } = this;
    this.index = clamp(index, 0, recording.length - 1);
    const [signals, step] = [recording.getSignals(this.index), recording.getStep(this.index)];
    for (const panel of this.panels) panel.showCycle(this.index, signals, step);
    getElement("scrubber").value = getElement("cycle").value = recording.first + this.index;
    if (this.isZoomed) this.scrollToActivePart();
    clearTimeout(this.linkTimer);
    this.linkTimer = setTimeout(() => this.writeLink(), LINK_DELAY);
  }

  // Stops playing and goes to an index, unless a search found none.
  jumpTo(index, notFoundNotice = "Not in this recording") {
    this.pause();
    if (index === null) this.showNotice(notFoundNotice);
    else this.showCycle(index);
  }

  // Goes to a cycle by its number, which may be outside the recording or NaN.
  jumpToCycle(cycle) {
    const { first, length } = this.recording;
    this.jumpTo(Number.isNaN(cycle) ? this.index : cycle - first);
    if (cycle === first + this.index) return;
    const [from, to] = [first, first + length - 1].map((number) => number.toLocaleString("en"));
    this.showNotice(`This recording has cycles ${from} to ${to}`);
  }

  isSkipped(step) {
    return step.system && getElement("skip").checked;
  }

  // The nearest cycle from `index` on, in a direction, that is not to be skipped; or null.
  // The last cycle is never skipped, since it shows the output and registers that the run left.
  findVisibleCycle(index, direction) {
    const last = this.recording.length - 1;
    while (index >= 0 && index <= last) {
      const step = this.recording.getStep(index);
      if (index === last || !this.isSkipped(step)) return index;
      index = direction > 0 ? Math.min(step.end, last) : step.start - 1;
    }
    return null;
  }

  moveByCycle(direction) {
    this.moveTo(this.findVisibleCycle(this.index + direction, direction), direction);
  }

  // Backwards goes first to the start of this instruction, as a music player does.
  moveByInstruction(direction) {
    const { recording } = this;
    const from = direction > 0 ? recording.getStep(this.index).end : this.index - 1;
    const match = this.findVisibleCycle(from, direction);
    const step = match === null ? null : recording.getStep(match);
    this.moveTo(step && !this.isSkipped(step) ? step.start : match, direction);
  }

  // At the end of the recording, shows why it ended.
  moveTo(index, direction) {
    this.jumpTo(index ?? this.index);
    if (index === null && direction > 0) this.showNotice(this.recording.summary);
  }

  moveNear(index) {
    this.jumpTo(this.findVisibleCycle(clamp(index, 0, this.recording.length - 1), 1));
  }

  play() {
    if (this.findVisibleCycle(this.index + 1, 1) === null) this.moveNear(0);
    let [previousTime, pendingCycles] = [performance.now(), 1];
    const drawFrame = (time) => {
      // The elapsed time is capped, since a hidden tab gets no frames.
      pendingCycles += (clamp(time - previousTime, 0, 250) / 1000) * Number(getElement("speed").value);
      previousTime = time;
      let [index, next] = [this.index, this.index];
      while (pendingCycles >= 1 && (next = this.findVisibleCycle(index + 1, 1)) !== null) {
        index = next;
        pendingCycles--;
      }
      if (index !== this.index) this.showCycle(index);
      if (next === null) this.moveTo(null, 1);
      else this.setPlaying(requestAnimationFrame(drawFrame));
    };
    this.setPlaying(requestAnimationFrame(drawFrame));
  }

  pause() {
    cancelAnimationFrame(this.playing);
    this.setPlaying(0);
  }

  setPlaying(request) {
    this.playing = request;
    setText(getElement("play"), request ? "Pause" : "Play");
    getElement("play").setAttribute("aria-pressed", Boolean(request));
  }

  showFigure(name) {
    document.body.dataset.figure = name;
    for (const figure of FIGURES) {
      getElement(`show-${figure}`).setAttribute("aria-pressed", figure === name);
    }
    this.showCycle(this.index);
  }

  get isSlide() {
    return document.body.classList.contains("slide");
  }

  showSlide(on) {
    getElement("slide").setAttribute("aria-pressed", document.body.classList.toggle("slide", on));
    this.showCycle(this.index);
  }

  get isZoomed() {
    return document.body.classList.contains("zoomed");
  }

  showZoomed(on) {
    getElement("zoom").setAttribute("aria-pressed", document.body.classList.toggle("zoomed", on));
    this.showCycle(this.index);
  }

  // Centres the enlarged figure on the current state, or on a register that loads.
  scrollToActivePart() {
    const main = document.querySelector("main");
    const selectors = document.body.dataset.figure === "states"
      ? ["#states .node.current"]
      : ["#register-rows .loading", ".registers .loading", "#memory.lit", "#control"];
    const part = selectors.map((selector) => main.querySelector(selector)).find(Boolean);
    const [inner, outer] = [part, main].map((element) => element.getBoundingClientRect());
    main.scrollBy(inner.x - outer.x + (inner.width - outer.width) / 2,
      inner.y - outer.y + (inner.height - outer.height) / 2);
  }

  get isDark() {
    return getComputedStyle(document.documentElement).colorScheme === "dark";
  }

  switchTheme() {
    document.documentElement.dataset.theme = this.isDark ? "light" : "dark";
    this.writeLink();
  }

  // Without a `theme`, the link opens in the theme of the reader's system.
  writeLink(theme = document.documentElement.dataset.theme) {
    clearTimeout(this.linkTimer);
    const link = new URLSearchParams({ cycle: this.recording.first + this.index });
    const { figure } = document.body.dataset;
    if (figure !== FIGURES[0]) link.set("figure", figure);
    if (this.isSlide) link.set("layout", "slide");
    if (getElement("skip").checked) link.set("os", "skip");
    if (theme) link.set("theme", theme);
    history.replaceState(null, "", `#${link}`);
  }

  followLink() {
    const link = new URLSearchParams(location.hash.slice(1));
    const theme = THEMES.find((name) => name === link.get("theme"));
    if (theme) document.documentElement.dataset.theme = theme;
    getElement("skip").checked = link.get("os") === "skip";
    this.jumpToCycle(link.has("cycle") ? parseInt(link.get("cycle"), 10) : this.recording.first);
    this.showFigure(FIGURES.find((name) => name === link.get("figure")) ?? FIGURES[0]);
    this.showSlide(link.get("layout") === "slide");
  }

  async copyLink() {
    this.writeLink(this.isDark ? "dark" : undefined);
    try {
      await navigator.clipboard.writeText(location.href);
      this.showNotice("Link copied");
    } catch {
      this.showNotice("The link is in the address bar");
    }
  }

  showNotice(text) {
    document.querySelector(".note")?.remove();
    const note = document.body.appendChild(createHtml("div", { class: "note", role: "status" }, text));
    note.addEventListener("animationend", () => note.remove());
  }
}
