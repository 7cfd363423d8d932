// Parts that several panels use. The basic helpers, such as createHtml, are the datapath page's.

const NOTICE_DURATION = 6000; // milliseconds
let noticeTimer;

export function showNotice(text, isError = false) {
  const notice = getElement("notice");
  notice.replaceChildren(createHtml("div", { class: isError ? "failure" : "" }, text));
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(clearNotice, NOTICE_DURATION);
}

export const formatCount = new Intl.NumberFormat("en").format;
export const clearNotice = () => getElement("notice").replaceChildren();
export const capitalize = (text) => text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());

export function createButton(attributes, onClick, ...children) {
  const button = createHtml("button", { type: "button", ...attributes }, ...children);
  button.addEventListener("click", onClick);
  return button;
}

export function createIconButton(icon, label, onClick) {
  const image = createSvg("svg", {}, createSvg("use", { href: `#icon-${icon}` }));
  return createButton({ class: `icon ${icon}`, title: label, "aria-label": label }, onClick, image);
}

// Assigning an equal value would still make the browser recompute styles.
export function updateProperties(element, properties) {
  for (const [name, value] of Object.entries(properties)) if (element[name] !== value) element[name] = value;
}

// Replaces the children only if `data` has changed, so that no click is lost during a run.
// Returns whether it has.
export function renderList(element, data, createChildren) {
  const key = JSON.stringify(data);
  if (element.renderedKey === key) return false;
  element.renderedKey = key;
  const getButtons = () => [...element.querySelectorAll("button")];
  const index = getButtons().indexOf(document.activeElement);
  element.replaceChildren(...createChildren());
  if (index >= 0) (getButtons()[index] ?? getButtons().at(-1))?.focus();
  return true;
}

// A value that is edited in place. Enter or leaving the cell assigns, and Escape cancels.
export function createCell(label, className, assign) {
  const cell = createHtml("input", { class: `cell ${className}`, "aria-label": label, spellcheck: "false", autocomplete: "off" });
  const revert = () => {
    cell.isEdited = false;
    cell.removeAttribute("aria-invalid");
    cell.value = cell.defaultValue;
  };
  const commit = async () => {
    if (!cell.isEdited) return;
    cell.isEdited = false;
    try {
      await assign(cell.value);
      revert();
      if (document.activeElement === cell) cell.select();
    } catch (error) {
      if (document.activeElement !== cell) revert();
      else cell.setAttribute("aria-invalid", (cell.isEdited = true));
      throw error;
    }
  };
  cell.addEventListener("input", () => (cell.isEdited = true));
  cell.addEventListener("focus", () => cell.select());
  cell.addEventListener("mousedown", (event) => {
    if (document.activeElement === cell) return;
    event.preventDefault(); // the click would undo the selection
    cell.focus();
  });
  cell.addEventListener("blur", () => (cell.hasAttribute("aria-invalid") ? revert() : commit()));
  cell.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") return commit();
    if (key !== "Escape") return;
    revert();
    cell.select();
  });
  return cell;
}

export function setCell(cell, text) {
  if (cell.defaultValue === String(text)) return;
  const typedText = cell.value;
  cell.defaultValue = text;
  cell.value = cell.isEdited ? typedText : text;
  if (!cell.isEdited && document.activeElement === cell) cell.select();
}

export function markChange(element, oldWord) {
  element.classList.toggle("changed", oldWord !== null);
  updateProperties(element, { title: oldWord === null ? "" : `Was ${formatHex(oldWord)} (${toSigned(oldWord)})` });
}

// Shows a dialog until `submit` succeeds or the user cancels. An error is shown inside it.
export function showDialog(id, submit = () => {}) {
  const dialog = getElement(id);
  const [form, message] = [dialog.querySelector("form"), dialog.querySelector(".error")];
  message?.replaceChildren();
  form.querySelector("[value=cancel]")?.addEventListener("click", () => dialog.close(), { once: true });
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await submit(form.elements, event.submitter?.value);
      dialog.close();
    } catch (error) {
      setText(message, capitalize(error.message));
    }
  };
  dialog.showModal();
  return form.elements;
}

export function downloadFile(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  createHtml("a", { href, download: name.split("/").at(-1) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Lets a separator set the CSS variable `name`, a percentage of the view, by pointer or arrow keys.
export function bindSplitter(id, name, isColumn) {
  const [splitter, view] = [getElement(id), getElement("code-view")];
  const setPosition = (x, y) => {
    const box = view.getBoundingClientRect();
    const share = isColumn ? (x - box.left) / box.width : (box.bottom - y) / box.height;
    view.style.setProperty(name, `${clamp(100 * share, 15, 80)}%`);
  };
  splitter.addEventListener("pointerdown", ({ pointerId }) => splitter.setPointerCapture(pointerId));
  splitter.addEventListener("pointermove", ({ pointerId, x, y }) => {
    if (splitter.hasPointerCapture(pointerId)) setPosition(x, y);
  });
  splitter.addEventListener("keydown", ({ key }) => {
    const offset = { ArrowLeft: -30, ArrowUp: -30, ArrowRight: 30, ArrowDown: 30 }[key];
    const { x, y } = splitter.getBoundingClientRect();
    if (offset) setPosition(x + offset, y + offset);
  });
}
