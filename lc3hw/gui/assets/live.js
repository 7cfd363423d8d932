// Takes the place of the datapath page's main.js, in its scope. The recording is one instruction,
// and a move past either end of it moves the debugger, through `host` (see datapath.js).

const MAX_LIVE_SPEED = 100; // cycles a second

class LivePlayer extends Player {
  constructor(recording, host) {
    super(recording);
    this.host = host;
  }

  showInstruction(cycles, keepsCycle) {
    this.recording.loadCycles(cycles, new Uint16Array(cycles.words));
    this.showExtent();
    this.showCycle(keepsCycle ? this.index : 0);
  }

  showActivity(activity) {
    const box = getElement("keys");
    if (activity === "waiting") box.focus();
    else if (box.classList.contains("waiting")) box.blur();
    box.classList.toggle("waiting", activity === "waiting");
  }

  // Returns whether the machine moved. Any stop other than a step ends playing.
  async stepInstruction(direction) {
    const stop = await this.host.stepInstruction(direction < 0, !getElement("skip").checked);
    if (stop?.kind === "step") return true;
    this.pause();
    if (stop) this.showNotice(stop.message);
    return stop?.kind === "breakpoint" || stop?.kind === "watchpoint";
  }

  async advanceCycle(direction) {
    const index = this.index + direction;
    if (index >= 0 && index < this.recording.length) this.showCycle(index);
    else if (await this.stepInstruction(direction) && direction < 0) this.showCycle(Infinity);
  }

  // Keys are served in order, even while the server is still busy with an earlier one.
  queueMove(move) {
    this.pause();
    this.lastMove = Promise.resolve(this.lastMove).then(move).catch(({ message }) => this.showNotice(message));
  }

  moveByCycle(direction) {
    this.queueMove(() => this.advanceCycle(direction));
  }

  moveByInstruction(direction) {
    this.queueMove(() => (direction < 0 && this.index > 0 ? this.showCycle(0) : this.stepInstruction(direction)));
  }

  async play() {
    const run = {};
    this.setPlaying(run);
    while (this.playing === run) {
      const delay = new Promise((resolve) => setTimeout(resolve, 1000 / getElement("speed").value));
      await this.advanceCycle(1).catch(() => this.pause());
      await delay;
    }
  }

  jumpTo(index) {
    super.jumpTo(index, "Not part of this instruction");
  }

  isSkipped() {
    return false; // the debugger does the skipping
  }

  switchTheme() {
    this.host.switchTheme();
  }

  // The link only carries the layout over to the next program's page.
  writeLink() {
    super.writeLink();
    history.replaceState(null, "", location.hash.replace(/cycle=\d+/, ""));
  }

  copyLink() {}
}

window.createPlayer = (data, host) => {
  const recording = new Recording(data, new Uint16Array(data.words));
  const player = new LivePlayer(recording, host);
  for (const option of [...getElement("speed").options]) if (option.value > MAX_LIVE_SPEED) option.remove();

  const keys = createHtml("input", { id: "keys", placeholder: "Keyboard", "aria-label": "Keys for the program", title: "Type here for the program; Escape leaves" });
  keys.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (event.key === "Escape") keys.blur();
    const text = { Enter: "\n", Backspace: "\x7f" }[event.key] ?? event.key;
    if (text.length > 1 || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    host.typeKeys(text);
  });
  const exportButton = createHtml("button", { title: "Save the next cycles as a waveform or a page" }, "Export…");
  exportButton.addEventListener("click", () => {
    player.pause();
    host.showExportDialog();
  });
  getElement("next-interrupt").after(keys, exportButton);

  bindControls(player, recording);
  player.followLink();
  document.body.classList.add("ready");
  return player;
};
