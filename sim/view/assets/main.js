// Opens the recording that the page holds.

const recording = await Recording.open();
const player = new Player(recording);
bindControls(player, recording);
player.followLink();
document.body.classList.add("ready");
