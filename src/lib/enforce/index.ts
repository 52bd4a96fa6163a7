/** What `import … from "outturn"` gives. Nothing here may load oclif or the plane. */

export { type ErrorCode, Refusal } from "../base/errors.ts";
export { type VerifiedReceipt, verifyReceipt } from "../protocol/formats/receipt.ts";
export { createDelegate, type Delegate, type DelegatedToken, type DelegateOptions } from "./delegate.ts";
export { type GuardedCallOptions, type GuardOptions, guard } from "./guard.ts";
export { createVerifier, type Delegated, type Verified, type VerifierOptions } from "./verifier.ts";
