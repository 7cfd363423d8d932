// The program's console, on xterm.js, and its pixel display.

import { acknowledgeFrame, request } from "./socket.js";
import { formatCount } from "./widgets.js";
import { FitAddon, Terminal } from "./xterm/index.js";

const FULL_RESET = "\x1bc";
const CANCEL_SEQUENCE = "\x18"; // ends an escape sequence that the old output left unfinished
const THEME = {
  background: "#10151d", foreground: "#e6ebf2", cursor: "#e6ebf2", selectionBackground: "#35507a",
  red: "#ff7b72", green: "#56d364", yellow: "#e3b341", blue: "#6cb6ff", magenta: "#d2a8ff", cyan: "#56d4dd",
};

export class ConsolePanel {
  constructor() {
    const box = getElement("terminal");
    const fit = new FitAddon();
    this.terminal = new Terminal({
      convertEol: true,
      scrollback: 5000,
      theme: THEME,
      fontFamily: getComputedStyle(box).fontFamily,
      minimumContrastRatio: 4.5,
      linkHandler: { activate() {} }, // output cannot open a page
    });
    this.terminal.loadAddon(fit);
    this.terminal.open(box);
    new ResizeObserver(() => {
      if (!box.clientHeight) return;
      this.terminal.options.fontSize = Math.round(parseFloat(getComputedStyle(box).fontSize));
      fit.fit();
    }).observe(box);
    this.redrawCount = 0; // in progress; old output must not have its queries answered again
    this.terminal.onKey(() => (this.hasTakenKey = true));
    this.terminal.onData((text) => {
      if (text === "\x03") request("pause");
      else if (!this.redrawCount || !text.startsWith("\x1b")) request("type_keys", { text });
    });
    // Shift+Tab leaves, and copying and pasting are the browser's.
    this.terminal.attachCustomKeyEventHandler(({ key, shiftKey, ctrlKey }) =>
      !(shiftKey && key === "Tab") && !(ctrlKey && (key === "v" || key === "c" && this.terminal.hasSelection())));
    getElement("screen-panel").addEventListener("click", () => this.terminal.focus());
  }

  // A running program has the keyboard, so that a game's keys never land in its source.
  takeFocus() {
    if (getElement("terminal").contains(document.activeElement)) return;
    Object.assign(this, { previousFocus: document.activeElement, hasTakenKey: false });
    this.terminal.focus();
  }

  returnFocus() {
    if (!this.hasTakenKey && getElement("terminal").contains(document.activeElement)) this.previousFocus?.focus();
    this.previousFocus = null;
  }

  showFrame({ output, activity, keyCount, screen }) {
    const { text, isReset } = output;
    this.redrawCount += isReset;
    if (text || isReset) {
      this.terminal.write(isReset ? CANCEL_SEQUENCE + FULL_RESET + text : text, () => {
        this.redrawCount -= isReset;
        acknowledgeFrame();
      });
    } else acknowledgeFrame();
    const queued = keyCount ? `${formatCount(keyCount)} unread ${keyCount > 1 ? "keys" : "key"}` : "";
    setText(getElement("console-note"), activity === "waiting" ? "waiting for a key" : queued);
    getElement("console-note").classList.toggle("waiting", activity === "waiting");
    getElement("screen-panel").hidden = !screen;
    document.body.classList.toggle("has-screen", Boolean(screen));
    if (screen?.image) getElement("screen").src = `data:image/png;base64,${screen.image}`;
  }
}
