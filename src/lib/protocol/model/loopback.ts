/** Whether a name or an address, as it is written, means this machine. Nothing is resolved. */
export const isLoopbackHost = (host: string): boolean =>
  /^(localhost|(::ffff:)?127(\.\d+){3}|::1|\[::1\])$/i.test(host);
