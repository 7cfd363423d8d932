// Binds the buttons and keys to the player.

function changeSpeed(steps) {
  const speed = getElement("speed");
  speed.selectedIndex = clamp(speed.selectedIndex + steps, 0, speed.length - 1);
}

function bindCycleBox(player) {
  const box = getElement("cycle");
  box.addEventListener("focus", () => player.pause());
  for (const type of ["focus", "click"]) box.addEventListener(type, () => box.select());
  box.addEventListener("change", () => player.jumpToCycle(Math.round(box.valueAsNumber)));
  box.addEventListener("keydown", (event) => {
    const isEdited = box.valueAsNumber !== player.recording.first + player.index;
    if (event.key === "Escape") {
      player.showCycle(player.index);
      event.stopPropagation();
    }
    // Leaving the box applies its value. The document's handler then takes the key as a shortcut.
    const isShortcut = /^(Enter|Escape| |Page.*|Arrow(Up|Down)|[a-df-z?])$/i.test(event.key)
      || (!isEdited && event.key.startsWith("Arrow"));
    if (isShortcut && !(event.ctrlKey || event.metaKey)) box.blur();
  });
}

function bindControls(player, recording) {
  // Each action has a button, keys, or both.
  const actions = [
    ["previous-instruction", ["ArrowUp", "PageUp"], () => player.moveByInstruction(-1)],
    ["next-instruction", ["ArrowDown", "PageDown"], () => player.moveByInstruction(1)],
    ["previous-cycle", ["ArrowLeft"], () => player.moveByCycle(-1)],
    ["next-cycle", ["ArrowRight"], () => player.moveByCycle(1)],
    ["play", [" "], () => (player.playing ? player.pause() : player.play())],
    ["next-interrupt", ["i"], () => player.jumpTo(
      recording.findNextStep(player.index, (step) => step.interrupt), "No interrupt in this recording")],
    ["show-datapath", ["d"], () => player.showFigure("datapath")],
    ["show-states", ["s"], () => player.showFigure("states")],
    ["show-screen", ["c"], () => player.showFigure("screen")],
    ["slide", ["f"], () => player.showSlide(!player.isSlide)],
    ["zoom", ["z"], () => player.showZoomed(!player.isZoomed)],
    ["link", ["l"], () => player.copyLink()],
    ["theme", ["t"], () => player.switchTheme()],
    ["show-help", ["?"], () => getElement("help").showModal()],
    [null, ["Home"], () => player.moveNear(0)],
    [null, ["End"], () => player.moveNear(recording.length)],
    [null, ["Escape"], () => player.showSlide(false)],
    [null, ["o"], () => getElement("skip").click()],
    [null, ["+", "="], () => changeSpeed(1)],
    [null, ["-"], () => changeSpeed(-1)],
  ];
  for (const [button, , action] of actions) getElement(button)?.addEventListener("click", action);

  // A control keeps its own keys when Tab gave it the focus, and not when a click did.
  let isTabbing = false;
  document.addEventListener("pointerdown", () => (isTabbing = false));
  document.addEventListener("keydown", (event) => {
    const { key } = event;
    const control = document.activeElement;
    isTabbing ||= key === "Tab";
    if (event.ctrlKey || event.metaKey || event.altKey || getElement("help").open) return;
    const isOwnKey = control.matches("#speed") ? /^( |Arrow|Home|End)/.test(key)
      : key === " " && control.matches("button, #skip");
    if (control.matches("#cycle, select:is(:open)") || (isTabbing && isOwnKey)) return;
    const match = actions.find(([, keys]) => keys.includes(key) || keys.includes(key.toLowerCase()));
    if (!match) return;
    event.preventDefault();
    if (!isTabbing) control.blur();
    match[2]();
  });

  bindCycleBox(player);
  getElement("scrubber").addEventListener("input", ({ target }) =>
    player.moveNear(target.valueAsNumber - recording.first));
  getElement("skip").addEventListener("change", () =>
    player.showCycle(player.findVisibleCycle(player.index, 1)));
  window.addEventListener("hashchange", () => player.followLink());
}
