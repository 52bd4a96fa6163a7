/** A company whose models an agent program calls. */
export interface ModelProvider {
  /** The name of its starter skill, and of the credential that `setup` seals. */
  name: string;
  title: string;
  host: string;
  /** How the host takes a key. */
  keyForm: { header: string; prefix?: string };
  /** The starter skill for a subscription, whose hosts serve the model and refresh the sign-in. */
  signInSkill: string | undefined;
  tokenUrl: string;
}

export const ANTHROPIC: ModelProvider = {
  name: "anthropic",
  title: "Anthropic",
  host: "api.anthropic.com",
  keyForm: { header: "x-api-key" },
  signInSkill: "claude-sign-in",
  tokenUrl: "https://platform.claude.com/v1/oauth/token",
};

export const OPENAI: ModelProvider = {
  name: "openai",
  title: "OpenAI",
  host: "api.openai.com",
  keyForm: { header: "authorization", prefix: "Bearer " },
  signInSkill: "chatgpt-sign-in",
  tokenUrl: "https://auth.openai.com/oauth/token",
};

export const GOOGLE: ModelProvider = {
  name: "gemini",
  title: "Gemini",
  host: "generativelanguage.googleapis.com",
  keyForm: { header: "x-goog-api-key" },
  signInSkill: "google-sign-in",
  tokenUrl: "https://oauth2.googleapis.com/token",
};
