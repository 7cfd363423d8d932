// The open files: tabs, saving, changes on disk, and keeping unsaved text safe.
// Unsaved text goes to the server at every edit, and to localStorage if the server may lack it.

import { isConnected, listen, request } from "./socket.js";
import { createButton, createIconButton, renderList, showDialog, showNotice } from "./widgets.js";

const DISK_POLL_INTERVAL = 1500; // milliseconds
const LONG_TEXT_LENGTH = 400_000; // characters, above which edits are sent in batches
const BATCH_DELAY = 300; // milliseconds
const TEMPLATES = {
  bin: "0011 0000 0000 0000  ; the origin, x3000\n1111 0000 0010 0101  ; HALT\n",
  hex: "3000  ; the origin\nF025  ; HALT\n",
  asm: "        .ORIG x3000\n        \n        HALT\n        .END\n",
};

class OpenFile {
  // `version` identifies the content on disk that the text came from, or is null if there is none.
  constructor({ name, version = null, isReadOnly = false, isSystem = false }, state) {
    Object.assign(this, { name, version, diskVersion: version, isReadOnly, isSystem, state });
    this.key = crypto.randomUUID();
    this.savedDoc = state.doc;
    this.sentDoc = this.storedDoc = null; // the last sent to the server, and the last in a draft
  }

  get text() { return this.state.doc.toString(); }
  get isModified() { return !this.savedDoc?.eq(this.state.doc); }
  get hasConflict() { return this.diskVersion !== null && this.diskVersion !== this.version; }
}

export class Documents {
  // `onChange` is called when the active file, or the set of files, changes.
  constructor(editor, onChange) {
    Object.assign(this, { editor, onChange, files: [], active: null, isPickerShown: false });
    listen("request", () => this.sendEdits());
    listen("close", () => this.storeLocally());
    addEventListener("pagehide", () => {
      this.sendEdits();
      this.storeLocally();
    });
    addEventListener("beforeunload", (event) => this.storeLocally() || event.preventDefault());
  }

  get names() { return this.files.map(({ name }) => name); }
  get activeName() { return this.active?.isSystem === false ? this.active.name : null; }
  getFile(name) { return this.files.find((file) => file.name === name); }

  // Opens what this tab had open before a reload, or else the command's programs, and all drafts.
  async start() {
    const { directory, programs } = await request("get_workspace");
    this.storagePrefix = `draft ${JSON.stringify(directory)} `;
    setText(getElement("directory"), `in ${directory}`);
    const { tabs, activeName } = JSON.parse(sessionStorage.getItem(`${location.pathname}tabs`))
      ?? { tabs: programs.map((name) => ({ name })) };
    for (const { name, text } of tabs) {
      if (text) this.addFile({ name, text });
      else await request("read_file", { name }).then((file) => this.addFile(file), (error) => showNotice(error.message, true));
    }
    await this.recoverDrafts();
    const first = this.getFile(activeName) ?? this.files[0];
    if (first) this.activate(first);
    else await this.showPicker();
    setInterval(() => document.hidden || this.checkDisk(), DISK_POLL_INTERVAL);
    addEventListener("focus", () => this.checkDisk());
  }

  async recoverDrafts() {
    const drafts = await request("claim_drafts");
    for (const item of Object.keys(localStorage).filter((item) => item.startsWith(this.storagePrefix))) {
      drafts[item.slice(this.storagePrefix.length)] = JSON.parse(localStorage.getItem(item));
    }
    const recoveredNames = [];
    for (const [key, { name, text, version }] of Object.entries(drafts)) {
      const onDisk = await request("read_file", { name }).catch(() => null);
      if (text !== onDisk?.text && !(this.getFile(name)?.isModified && this.getFile(name).text === text)) {
        let file = this.getFile(name) ?? (onDisk && this.addFile(onDisk));
        if (file && !file.isModified && !file.isReadOnly) file.version = version;
        else file = this.addFile({ name: await request("find_unused_name", { name, open_names: this.names }), text: "" });
        file.state = this.editor.createState(text, false);
        if (file.version !== file.diskVersion || !onDisk) file.savedDoc = null;
        await this.sendEdit(file);
        recoveredNames.push(file.name);
      }
      await request("delete_draft", { key });
      localStorage.removeItem(this.storagePrefix + key);
    }
    this.storeLocally();
    if (recoveredNames.length) showNotice(`Restored the unsaved text of ${recoveredNames.join(", ")}`);
  }

  addFile(description) {
    if (this.getFile(description.name)) return this.getFile(description.name);
    const file = new OpenFile(description, this.editor.createState(description.text, Boolean(description.isReadOnly)));
    this.files.push(file);
    return file;
  }

  async openFile(name) {
    if (!this.getFile(name) && name.startsWith("<os>/")) {
      this.addFile({ name, text: await request("read_system_source", { name }), isReadOnly: true, isSystem: true });
    }
    const file = this.getFile(name) ?? this.addFile(await request("read_file", { name }));
    this.activate(file);
    return file;
  }

  // An example is written to the directory only when the user saves it.
  async openExample({ name, text }) {
    const file = this.getFile(name) ?? await request("read_file", { name }).catch(() => null);
    if (file?.text === text) await this.openFile(name);
    else this.activate(this.addFile({ name: await request("find_unused_name", { name, open_names: this.names }), text }));
    await request("load_program", { names: [this.active.name] });
  }

  activate(file) {
    const { editor, active } = this;
    this.isPickerShown = false;
    if (active) Object.assign(active, { state: editor.view.state, scrollPosition: editor.view.scrollSnapshot() });
    this.active = file;
    this.render();
    if (file !== active) editor.showFile(file.name, file.state, file.scrollPosition);
    this.onChange();
  }

  async showPicker() {
    const { files, examples } = await request("list_files");
    const createEntry = (name, summary, open) => createButton({}, async () => {
      await open();
      this.editor.view.focus();
    }, createHtml("b", {}, name), summary);
    getElement("example-list").replaceChildren(...examples.map((item) => createEntry(item.name, item.summary, () => this.openExample(item))));
    getElement("file-list").replaceChildren(...files.map((name) => createEntry(name, "", () => this.openFile(name))));
    this.isPickerShown = true;
    this.render();
    getElement("file-picker").querySelector(files.length ? "#file-list button" : "button")?.focus();
  }

  render() {
    const { active, files, isPickerShown } = this;
    const tabs = files.map((file) => [file.name, file.isModified, file.version, file === active && !isPickerShown]);
    const hasChanged = renderList(getElement("tabs"), tabs, () => tabs.map(([name, isModified, version, isActive], index) =>
      createHtml("div", { class: `tab${isActive ? " active" : ""}${isModified ? " modified" : ""}` },
        createButton({ "aria-current": isActive, title: isModified || !version ? "Not saved" : name }, () => {
          this.activate(files[index]);
          this.editor.view.focus();
        }, name),
        createIconButton("close", `Close ${name}`, () => this.closeFile(files[index])))));
    if (hasChanged) getElement("tabs").querySelector(".active")?.scrollIntoView({ block: "nearest" });
    getElement("file-picker").hidden = !isPickerShown;
    getElement("editor").hidden = getElement("problems").hidden = isPickerShown;
    getElement("conflict").hidden = isPickerShown || !(active?.hasConflict && active.isModified);
    getElement("save-file").disabled = getElement("format-file").disabled = isPickerShown || !active || active.isReadOnly;
    document.title = active ? `${active.isModified ? "• " : ""}${active.name} · lc3hw` : "lc3hw";
  }

  handleEdit() {
    this.active.state = this.editor.view.state;
    this.render();
    clearTimeout(this.sendTimer);
    if (!isConnected()) this.storeLocally();
    else if (this.active.state.doc.length < LONG_TEXT_LENGTH) this.sendEdits();
    else this.sendTimer = setTimeout(() => this.sendEdits(), BATCH_DELAY);
  }

  sendEdits() {
    for (const file of this.files) if (file.sentDoc !== file.state.doc) this.sendEdit(file);
  }

  async sendEdit(file) {
    const { name, text, key, version, isModified } = file;
    const doc = (file.sentDoc = file.state.doc);
    if (await request("edit_file", { name, text, key, version, is_modified: isModified }).catch(() => false)) {
      file.storedDoc = doc;
      localStorage.removeItem(this.storagePrefix + key);
    }
  }

  // Returns whether all unsaved text is now in a draft or in localStorage.
  storeLocally() {
    const tabs = this.files.filter((file) => !file.isSystem && (file.version || file.savedDoc))
      .map(({ name, version, savedDoc }) => ({ name, text: version ? null : savedDoc.toString() }));
    try {
      for (const file of this.files) {
        const { name, text, version, key } = file;
        if (!file.isModified) localStorage.removeItem(this.storagePrefix + key);
        else if (file.storedDoc !== file.state.doc) localStorage.setItem(this.storagePrefix + key, JSON.stringify({ name, text, version }));
      }
      if (this.storagePrefix) sessionStorage.setItem(`${location.pathname}tabs`, JSON.stringify({ tabs, activeName: this.activeName }));
      return true;
    } catch {
      showNotice("The browser has no room for the unsaved text: save or download it", true);
      return false;
    }
  }

  // Replaces only what differs, as an edit that can be undone, and keeps the cursor's line.
  replaceText(file, text) {
    const [oldText, isActive] = [file.text, file === this.active];
    let [start, length] = [0, 0];
    const limit = Math.min(text.length, oldText.length);
    while (start < limit && text[start] === oldText[start]) start++;
    while (start + length < limit && text.at(-1 - length) === oldText.at(-1 - length)) length++;
    const changes = { from: start, to: oldText.length - length, insert: text.slice(start, text.length - length) };
    if (!isActive) return void (file.state = file.state.update({ changes }).state);
    const line = this.editor.cursorLine;
    this.editor.view.dispatch({ changes });
    if (line !== this.editor.cursorLine) this.editor.revealLine(line);
  }

  markSaved(file, savedDoc, version) {
    Object.assign(file, { savedDoc, version, diskVersion: version });
    this.sendEdit(file);
    this.render();
  }

  async reloadFile(file) {
    const { doc } = file.state;
    const { text, version } = await request("read_file", { name: file.name });
    if (doc !== file.state.doc) return; // typed into meanwhile
    this.replaceText(file, text);
    this.markSaved(file, file.state.doc, version);
  }

  async checkDisk() {
    const files = this.files.filter((file) => !file.isSystem);
    const versions = await request("get_versions", { names: files.map(({ name }) => name) }).catch(() => []);
    for (const [index, version] of versions.entries()) {
      const file = files[index];
      if (!this.files.includes(file)) continue;
      file.diskVersion = version;
      if (version === null && file.version !== null && !file.isReadOnly) this.markSaved(file, null, null);
      else if (file.hasConflict && !file.isModified) this.reloadFile(file).catch(() => {});
    }
    this.render();
  }

  async saveFile(file, version = file.version) {
    if (file.isReadOnly) return;
    const { doc } = file.state;
    const result = await request("save_file", { name: file.name, text: file.text, version });
    if (result.isSaved) return this.markSaved(file, doc, result.version);
    file.diskVersion = result.version;
    this.render();
    throw new Error(`${file.name} was not saved, because it has changed on disk`);
  }

  // Asks for a name. The new file is a copy of `original`, which then shows what is on disk.
  createFile(original = null) {
    setText(getElement("name-title"), original ? "Save as" : "New file");
    showDialog("name-dialog", async ({ fileName }) => {
      const name = await request("check_new_name", { name: fileName.value.trim(), open_names: this.names });
      const text = original?.text ?? TEMPLATES[name.split(".").at(-1).toLowerCase()] ?? TEMPLATES.asm;
      const { isSaved } = await request("save_file", { name, text, version: null, original_name: original?.name ?? null });
      if (!isSaved) throw new Error(`${name} exists already: choose another name`);
      await this.openFile(name);
      if (original) await this.removeFile(original);
      else this.editor.revealLine(2, Infinity);
      setTimeout(() => this.editor.view.focus());
    }).fileName.value = "";
  }

  closeFile(file) {
    if (!file.isModified) return this.removeFile(file);
    setText(getElement("close-title"), `Save the changes to ${file.name}?`);
    showDialog("close-dialog", async (_, choice) => {
      if (choice === "save") await this.saveFile(file);
      await this.removeFile(file);
    });
  }

  async removeFile(file) {
    await request("close_file", { name: file.name, key: file.key });
    localStorage.removeItem(this.storagePrefix + file.key);
    const index = this.files.indexOf(file);
    if (index >= 0) this.files.splice(index, 1);
    if (this.files.length) return this.activate(file === this.active ? this.files[Math.max(index - 1, 0)] : this.active);
    this.active = this.editor.name = null;
    this.onChange();
    await this.showPicker();
  }

  async formatFile(file) {
    const { doc } = file.state;
    const text = await request("format_file", { name: file.name });
    if (doc === file.state.doc && !file.isReadOnly) this.replaceText(file, text);
  }
}
