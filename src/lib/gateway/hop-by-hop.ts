const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade)$/;

/** Whether a header travels past this hop, given the message's `Connection` header. */
export function endToEnd(connection: string | string[] = ""): (name: string) => boolean {
  const listed: string[] =
    connection
      .toString()
      .toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  return (name) => !HOP_BY_HOP.test(name) && !listed.includes(name);
}
