// What the program has printed: beside the figure, or full size instead of it.

const MAX_OUTPUT_LENGTH = 4000; // bytes
const CLEAR_SCREEN = "\x1b[2J";
// Also matches a sequence that is only partly printed.
const ESCAPE_SEQUENCE = /\x1b(?:\[[0-9;?]*[A-Za-z]|\[[0-9;?]*$|$)/g;

// Returns the text since the last clear-screen, without colours, and with control pictures.
function toPlainText(bytes) {
  const toControlPicture = (control) => String.fromCharCode(0x2400 + control.charCodeAt(0));
  return new TextDecoder().decode(new Uint8Array(bytes))
    .split(CLEAR_SCREEN).at(-1)
    .replace(ESCAPE_SEQUENCE, "")
    .replaceAll("\r\n", "\n")
    .replace(/[\0-\b\v-\x1f]/g, toControlPicture);
}

class ConsolePanel {
  constructor(recording) {
    this.recording = recording;
    this.boxes = [getElement("console"), getElement("screen")];
    for (const box of this.boxes) {
      new ResizeObserver(() => (box.scrollTop = box.scrollHeight)).observe(box);
    }
  }

  showCycle(index) {
    const count = this.recording.countPrinted(index);
    const { output } = this.recording;
    if (count === this.count && output === this.output) return;
    Object.assign(this, { count, output });
    const start = Math.max(count - MAX_OUTPUT_LENGTH, 0);
    const text = toPlainText(output.slice(start, count));
    for (const box of this.boxes) {
      box.textContent = text;
      box.scrollTop = box.scrollHeight;
    }
  }
}
