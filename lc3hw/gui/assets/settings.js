// The dialogs that choose the machine, and the files to load into it.

import { request } from "./socket.js";
import { showDialog } from "./widgets.js";

function createCheckbox(value, isChecked) {
  const box = Object.assign(createHtml("input", { type: "checkbox", value }), { checked: isChecked });
  return createHtml("label", { class: "check" }, box, value);
}

export function showSettings(current) {
  const list = getElement("extensions");
  list.replaceChildren(list.firstElementChild, ...Object.entries(current.extensions).map((entry) => createCheckbox(...entry)));
  const readFields = ({ edition, protect, strict, randomize, seed }) => ({
    settings: { edition: Number(edition.value), protect: protect.checked, strict: strict.checked, randomize: randomize.checked ? seed.valueAsNumber : null },
    extensions: [...list.querySelectorAll(":checked")].map(({ value }) => value),
  });
  const fields = showDialog("settings-dialog", async () => {
    if (JSON.stringify(readFields(fields)) !== original) await request("change_settings", readFields(fields));
    await request("set_system_visible", { is_visible: fields.isSystemVisible.checked });
  });
  fields.edition.value = current.edition;
  for (const name of ["protect", "strict", "isSystemVisible"]) fields[name].checked = current[name];
  fields.randomize.checked = current.randomize !== null;
  fields.seed.value = current.randomize ?? fields.seed.value;
  const original = JSON.stringify(readFields(fields));
}

export async function showProgramChooser(loadedNames, openNames) {
  const { files } = await request("list_files");
  const [list, names] = [getElement("program-files"), new Set(loadedNames)];
  list.replaceChildren(...[...new Set([...names, ...openNames, ...files])].map((name) => createCheckbox(name, names.has(name))));
  list.onchange = ({ target }) => (target.checked ? names.add(target.value) : names.delete(target.value));
  showDialog("program-dialog", async () => {
    if (!names.size) throw new Error("tick at least one file");
    await request("load_program", { names: [...names] }).catch(() => {}); // the status bar has any error
  });
}
