// Small helpers. The scripts are joined in the order that page.py lists, and share one scope.

const getElement = (id) => document.getElementById(id);
const formatHex = (word, digits = 4) => `x${word.toString(16).toUpperCase().padStart(digits, "0")}`;
const formatBinary = (value, digits) => value.toString(2).padStart(digits, "0");
const toSigned = (word) => (word ^ 0x8000) - 0x8000;
const getBit = (word, number) => (word >> number) & 1;
const clamp = (value, minimum, maximum) => Math.min(Math.max(value, minimum), maximum);

// Strings among the children become text nodes, so that nothing from a program is ever markup.
function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const createHtml = (tag, attributes = {}, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

const createSvg = (tag, attributes = {}, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Leaves unchanged text alone, which spares the browser laying it out again.
function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

const MAX_CLICK_DISTANCE = 8; // pixels between press and release

// Calls `listener` with the `data-NAME` number of the element that is clicked inside `container`.
// Playing replaces or scrolls elements between press and release, and the browser then sends no
// click event, so this takes the element at the press.
function addClickListener(container, name, listener) {
  const getValue = ({ target }) => target.closest(`[data-${name}]`)?.dataset[name];
  let press = null;
  container.addEventListener("pointerdown", (event) => {
    press = event.button === 0 ? { value: getValue(event), x: event.clientX, y: event.clientY } : null;
  });
  document.addEventListener("pointercancel", () => (press = null));
  document.addEventListener("pointerup", ({ clientX, clientY }) => {
    const { value, x, y } = press ?? {};
    press = null;
    if (value && Math.hypot(clientX - x, clientY - y) <= MAX_CLICK_DISTANCE) listener(Number(value));
  });
  // A screen reader's click has no pointer events.
  container.addEventListener("click", (event) => {
    if (!event.detail && getValue(event)) listener(Number(getValue(event)));
  });
}

// How many of the ascending `values` are at most `limit`.
function countUpTo(values, limit) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
