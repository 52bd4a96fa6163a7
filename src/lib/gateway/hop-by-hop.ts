import { remembered } from "../protocol/remembered.ts";

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade)$/;

const travelsGiven = remembered((connection) => {
  const listed: string[] = connection.toLowerCase().match(/[^\s,]+/g) ?? [];
  return (name: string) => !HOP_BY_HOP.test(name) && !listed.includes(name);
});

/** Whether a header travels past this hop, given the message's `Connection` header. */
export const endToEnd = (connection: string | string[] = ""): ((name: string) => boolean) =>
  travelsGiven(connection.toString());
