// Joins the panels, and binds the commands to buttons and keys.

import { DatapathView } from "./datapath.js";
import { Documents } from "./documents.js";
import { Editor } from "./editor.js";
import { MemoryPanel } from "./memory.js";
import { BreakpointPanel, RegisterPanel, StackPanels, WatchPanel } from "./panels.js";
import { showProgramChooser, showSettings } from "./settings.js";
import { acknowledgeFrame, connect, listen, request } from "./socket.js";
import { ConsolePanel } from "./terminal.js";
import { bindSplitter, capitalize, clearNotice, downloadFile, formatCount, showDialog, showNotice, updateProperties } from "./widgets.js";

const ACTIVITY_MESSAGES = {
  running: "Running",
  animating: "Running step by step",
  waiting: "Waiting for a key: type in the console",
  searching: "Searching the history",
};
const STALE_MESSAGE = "The source has changed: Run or a step assembles it and starts again";

let frame = null; // the machine, as the server last described it
let answer = null; // to "who last wrote this?", until the next stop
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
const connection = connect();

const breakpoints = new BreakpointPanel();
const editor = new Editor({
  onEdit: () => documents.handleEdit(),
  onGutterClick: (line) => breakpoints.toggleAtLine(editor.name, line),
  onGutterMenu: (line) => breakpoints.editAtLine(editor.name, line),
});
const documents = new Documents(editor, handleFileChange);
const handlers = {
  showPosition,
  findLastWrite,
  showAddress: (address) => memory.jumpTo(address),
  toggleBreakpoint: (address) => breakpoints.toggleAtAddress(address, false),
  toggleWatchpoint: (address) => breakpoints.toggleAtAddress(address, true),
};
const [memory, consolePanel] = [new MemoryPanel(handlers), new ConsolePanel()];
const datapath = new DatapathView({ handleKey, switchTheme, onHide: showCurrentLine });
const panels = [consolePanel, new RegisterPanel(handlers), memory, new StackPanels(handlers), new WatchPanel(), breakpoints, datapath];

async function showPosition([name, line]) {
  if (name !== editor.name || documents.isPickerShown) await documents.openFile(name);
  editor.revealLine(line);
}

async function findLastWrite(location) {
  const { message, isFound, position } = await request("find_last_write", { location });
  const action = { label: "Go back to it", run: () => request("return_to_last_write", { location }) };
  if (!isFound || !position || frame.isStale) return showNotice(message);
  answer = { position, className: "answer", message, action };
  await showPosition(position);
  updateEditor();
}

// Until a run begins, the machine holds whichever file is shown.
function handleFileChange() {
  const name = documents.activeName;
  if (frame?.stop.kind === "entry" && frame.activity === "stopped" && frame.names.length < 2 && name && name !== frame.names[0]) {
    request("load_program", { names: [name] }).catch(() => {}); // the status bar has any error
  }
  updateEditor();
}

function updateEditor() {
  if (!frame) return;
  const { position, stop, isStale, activity, names } = frame;
  const isHere = (position) => position?.[0] === editor.name;
  const problem = activity === "stopped" && !isStale && stop.problem && { ...stop.problem, className: "error" };
  const message = [answer, problem].find((item) => isHere(item?.position));
  editor.showMachine(
    isHere(position) ? position[1] : null,
    frame.breakpoints.filter((item) => isHere(item.position)),
    message && { ...message, line: message.position[1] },
  );
  const name = documents.activeName;
  getElement("not-loaded").hidden = !name || names.includes(name) || documents.isPickerShown || (names.length < 2 && !frame.isInProgress);
}

function updateStatus(activity) {
  const { stop, loadError, isStale, names, note } = frame;
  let [kind, message] = [stop.kind, stop.kind === "entry" && note ? `${stop.message}: ${note}` : stop.message];
  if (activity !== "stopped") [kind, message] = [activity, ACTIVITY_MESSAGES[activity]];
  else if (!names.length) [kind, message] = ["entry", "Open a file or an example"];
  else if (loadError) [kind, message] = ["error", loadError.message];
  else if (isStale && stop.kind !== "entry") [kind, message] = ["stale", STALE_MESSAGE];
  const status = getElement("status");
  setText(status, message);
  updateProperties(status, { title: message, className: kind });
  getElement("pause").disabled = activity === "stopped";
  setText(getElement("instruction-count"), `${formatCount(frame.instructionCount)} instruction${frame.instructionCount === 1 ? "" : "s"}`);
  setText(getElement("choose-program"), `Program: ${names.join(" + ") || "none"}`);
}

function showFrame(next) {
  if (next.activity === "searching") {
    updateStatus(next.activity);
    return acknowledgeFrame();
  }
  const previous = frame;
  frame = next;
  const isNewStop = frame.stopCount !== previous?.stopCount;
  if (isNewStop || frame.isStale) answer = null;
  for (const panel of panels) panel.showFrame(frame);
  updateStatus(frame.activity);
  updateEditor();
  if (`${frame.names}` !== `${previous?.names}`) editor.scheduleAnalysis();
  if (JSON.stringify(frame.settings) !== JSON.stringify(previous?.settings)) {
    getElement("speed").value = frame.settings.speed ?? "";
    editor.scheduleAnalysis();
  }
  if (frame.activity !== previous?.activity) {
    if (frame.activity === "stopped") consolePanel.returnFocus();
    else if (frame.activity === "waiting") consolePanel.takeFocus();
  }
  // Loading happens while the user types, so it must not move the cursor.
  const hasMoved = isNewStop && (frame.activity !== "stopped" || !["entry", "assignment"].includes(frame.stop.kind));
  const position = (frame.activity === "stopped" && !frame.isStale && frame.stop.problem?.position) || frame.position;
  if (hasMoved && position && !datapath.isVisible) showPosition(position);
}

const move = (method, parameters) => () => request(method, { ...parameters, active_name: documents.activeName });

async function runProgram(start) {
  consolePanel.takeFocus();
  try {
    await start();
  } catch (error) {
    consolePanel.returnFocus();
    throw error;
  }
  setTimeout(() => frame.activity === "stopped" && consolePanel.returnFocus(), 100);
}

async function restartProgram() {
  await move("restart")();
  await request("pause"); // its reply follows the new frame
  await showCurrentLine();
}

async function showCurrentLine() {
  if (frame.position) await showPosition(frame.position);
}

function switchTheme() {
  const root = document.documentElement;
  localStorage.theme = root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
  datapath.applyTheme();
}

function focusNextPanel() {
  const targets = [".cm-content", "#registers input", "#jump", ".xterm textarea", "#watch", "#add-breakpoint", "#run"]
    .map((selector) => document.querySelector(selector)).filter((target) => target.checkVisibility());
  const index = targets.findIndex((target) => target.closest("section, header").contains(document.activeElement));
  targets[(index + 1) % targets.length].focus();
}

const withFile = (action) => () => documents.active && !documents.isPickerShown && action(documents.active);

// The id of a button, a key, a description and an action. Ctrl stands for Command too.
const COMMANDS = [
  ["run", "F5", "Run, or continue", () => runProgram(move("run"))],
  ["pause", "F6", "Pause", () => request("pause")],
  ["restart", "Ctrl+Shift+F5", "Assemble again and restart", restartProgram],
  ["step-into", "F11", "Step one instruction", move("step", { direction: "into" })],
  ["step-over", "F10", "Step over a call", move("step", { direction: "over" })],
  ["step-out", "Shift+F11", "Run until this call returns", move("step", { direction: "out" })],
  ["run-to-line", "Ctrl+F10", "Run to the cursor's line", withFile(({ name }) => runProgram(() => request("run_to_line", { name, line: editor.cursorLine })))],
  ["step-back", "Shift+F10", "Undo one step", () => request("step_back")],
  ["run-backward", "Shift+F5", "Reverse-continue to a breakpoint", () => request("run_backward")],
  [null, "F9", "Breakpoint at the cursor's line", withFile(({ name }) => breakpoints.toggleAtLine(name, editor.cursorLine))],
  [null, "Shift+F9", "Conditional breakpoint", withFile(({ name }) => breakpoints.editAtLine(name, editor.cursorLine))],
  [null, "F12", "Go to definition (or Ctrl+click)", withFile(() => editor.goToDefinition())],
  [null, "F4", "Go to the next panel", focusNextPanel],
  [null, "F7", "Code or datapath", () => datapath.setVisible(!datapath.isVisible)],
  ["new-file", "Alt+N", "New file", () => documents.createFile()],
  ["open-file", "Ctrl+O", "Open a file or an example", () => (documents.isPickerShown && documents.active ? documents.activate(documents.active) : documents.showPicker())],
  ["save-file", "Ctrl+S", "Save", withFile((file) => documents.saveFile(file))],
  ["save-copy", "Ctrl+Shift+S", "Save under another name", withFile((file) => documents.createFile(file))],
  ["format-file", "Alt+Shift+F", "Format the source", withFile((file) => documents.formatFile(file))],
  ["show-help", "F1", "These keys", () => showDialog("help-dialog")],
  ["show-code", null, "The editor and the machine (F7)", () => datapath.setVisible(false)],
  ["show-datapath", null, "This instruction on the hardware, cycle by cycle (F7)", () => datapath.setVisible(true)],
  ["show-settings", null, "Edition, checks and extensions", () => showSettings(frame.settings)],
  ["switch-theme", null, "Light or dark", switchTheme],
  ["add-breakpoint", null, "Add a breakpoint or watchpoint, with any condition", () => breakpoints.editItem()],
  ["choose-program", null, "Choose the files to load together", () => showProgramChooser(frame.names, documents.files.filter((file) => !file.isSystem).map(({ name }) => name))],
  ["load-alone", null, "Restart with this file alone", withFile(({ name }) => request("load_program", { names: [name] }))],
  ["add-to-program", null, "Restart with this file linked in", withFile(({ name }) => request("load_program", { names: [...frame.names, name] }))],
  ["overwrite-file", null, "Replace the file on disk with this text", withFile((file) => documents.saveFile(file, file.diskVersion))],
  ["reload-file", null, "Show the file on disk; Ctrl+Z brings this text back", withFile((file) => documents.reloadFile(file))],
  ["download", null, "Save this text through the browser", withFile(({ name, text }) => downloadFile(name, text))],
];

function handleKey(event) {
  // With Alt, a Mac keyboard gives another character, so the key's position is used.
  const key = event.altKey ? event.code.replace("Key", "") : event.key?.toUpperCase();
  const modifiers = [(event.ctrlKey || event.metaKey) && "Ctrl", event.altKey && "Alt", event.shiftKey && "Shift"];
  const command = COMMANDS.find(([, keys]) => keys === [...modifiers.filter(Boolean), key].join("+"));
  if (!command) return;
  event.preventDefault();
  event.stopPropagation();
  if (frame && !document.querySelector("dialog[open]")) runCommand(command);
}

function runCommand([, , , action]) {
  clearNotice();
  return action();
}

for (const command of COMMANDS) {
  const [id, keys, description] = command;
  if (keys) getElement("key-list").append(createHtml("dt", {}, createHtml("kbd", {}, keys)), createHtml("dd", {}, description));
  if (!id) continue;
  getElement(id).title = keys ? `${description} (${keys})` : description;
  getElement(id).addEventListener("click", () => frame && runCommand(command));
}
addEventListener("keydown", handleKey, { capture: true });
getElement("speed").addEventListener("change", ({ target }) => request("set_speed", { speed: Number(target.value) || null }));
bindSplitter("column-splitter", "--editor-width", true);
bindSplitter("row-splitter", "--console-height", false);

// Every failed request that nothing else handles ends here.
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  showNotice(capitalize(reason.message), true);
  if (reason.position?.[0]) showPosition(reason.position).then(() => editor.view.focus(), () => {});
  if (!(reason instanceof TypeError || reason instanceof RangeError || reason instanceof ReferenceError)) event.preventDefault();
});
listen("close", () => {
  getElement("offline").hidden = false;
  setText(getElement("status"), "Not connected");
  getElement("status").className = "error";
});

await connection;
await documents.start();
listen("frame", showFrame);
await request("attach_tab");
await request("pause"); // its reply follows the first frame
memory.handleResize();
handleFileChange();
if (documents.active) editor.view.focus();
document.body.classList.add("ready");
