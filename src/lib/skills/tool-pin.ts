import { hashOf } from "../base/canonical.ts";

/** SHA-256, in hex, of the RFC 8785 form of a whole entry of an MCP server's `tools/list`. */
export const toolPin = (definition: object): string => hashOf(definition);
