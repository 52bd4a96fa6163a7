// Relays a port to a local server, and holds what the client sends for a millisecond: PORT SERVER_PORT.
import { connect, createServer } from "node:net";

const [port, serverPort] = process.argv.slice(2).map(Number);

createServer({ noDelay: true }, (near) => {
  const far = connect({ port: serverPort, host: "127.0.0.1", noDelay: true });
  for (const [socket, other] of [
    [near, far],
    [far, near],
  ])
    socket.on("error", () => {}).on("close", () => other.destroy());
  near.on("data", (bytes) => setTimeout(() => far.write(bytes), 1));
  far.pipe(near);
}).listen(port, "127.0.0.1");
