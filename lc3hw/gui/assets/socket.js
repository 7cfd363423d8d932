// The connection to the server: requests with replies, and events. See connection.py.

const RETRY_DELAY = 2000; // milliseconds
const replyHandlers = new Map();
let [socket, lastId] = [null, 0];

// Emits `frame`, `callStack` and `close`, and `request` just before one is sent.
export const server = new EventTarget();
export const isConnected = () => socket?.readyState === WebSocket.OPEN;
export const listen = (name, handler) => server.addEventListener(name, ({ detail }) => handler(detail));
const emit = (name, detail) => server.dispatchEvent(new CustomEvent(name, { detail }));

export class RequestError extends Error {
  constructor({ message, position }) {
    super(message);
    this.position = position;
  }
}

export function request(method, parameters = {}) {
  emit("request");
  return new Promise((resolve, reject) => {
    if (!isConnected()) return reject(new RequestError({ message: "the server has stopped" }));
    replyHandlers.set(++lastId, ({ result, error }) => (error ? reject(new RequestError(error)) : resolve(result)));
    socket.send(JSON.stringify({ id: lastId, method, parameters }));
  });
}

export function acknowledgeFrame() {
  if (isConnected()) socket.send(JSON.stringify({ method: "acknowledge_frame" }));
}

// Reloads the page if the same server answers again, as after a suspend.
async function waitForServer() {
  const response = await fetch(".", { method: "HEAD" }).catch(() => null);
  if (response?.ok) location.reload();
  else if (!response) setTimeout(waitForServer, RETRY_DELAY);
}

export function connect() {
  const key = `${location.pathname}session`;
  const url = new URL(`socket?session=${sessionStorage.getItem(key)}`, location.href);
  url.protocol = "ws:";
  socket = new WebSocket(url);
  socket.addEventListener("message", ({ data }) => {
    const message = JSON.parse(data);
    if (message.event) return emit(message.event, message.data);
    replyHandlers.get(message.id)(message);
    replyHandlers.delete(message.id);
  });
  socket.addEventListener("close", () => {
    emit("close");
    for (const handler of replyHandlers.values()) handler({ error: { message: "the server has stopped" } });
    if (lastId) setTimeout(waitForServer, RETRY_DELAY);
  });
  return new Promise((resolve) => listen("session", (session) => resolve(sessionStorage.setItem(key, session))));
}
