/** How every token of a plane begins: its fixed JOSE header. */
export const TOKEN_START = `${Buffer.from('{"alg":"EdDSA","typ":"outturn+jwt"}').toString("base64url")}.`;

export const holdsToken = (text: string): boolean => text.includes(TOKEN_START);
