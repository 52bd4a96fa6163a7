export const MANAGE_PREFIX = "/v1/manage/";

/** The gateway serves this part of the prefix itself, from the endpoint that an owner set. */
export const MODEL_PREFIX = `${MANAGE_PREFIX}model/`;

export const CHAT_PATH = "chat/completions";
