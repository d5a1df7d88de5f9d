import type { ModelTool } from './types.ts';

/** The start of a call as JSON, in Qwen's or Llama's tags, or in Mistral's. */
const WRITTEN =
  /"name"\s*:\s*"([\w-]{1,64})"\s*,\s*"(?:arguments|parameters)"\s*:|<function=([\w-]{1,64})>|\[TOOL_CALLS\]([\w-]{1,64})/g;

/** `note` is for the model. `why` and `suggestion` are for the user, if it goes on so. */
interface FalseStart {
  note: string;
  why: string;
  suggestion: string;
}

const CUT_OFF: FalseStart = {
  note: 'Your answer reached its length limit. Go on, and be brief.',
  why: 'got only answers that ran into their length limit',
  suggestion: 'Give the model a larger window, or use one that says less.',
};

const WRITTEN_CALL: FalseStart = {
  note: 'You wrote a call as text, so nothing ran. Make it as a tool call. If it was only an example, answer without it.',
  why: 'got calls only as text, which is never run',
  suggestion: 'Use a model that can call tools, and let its server parse them: llama.cpp has --jinja for that.',
};

/** Why an answer that made no call is still not the end of the task, if it is not. */
export function falseStart(text: string, cutOff: boolean, tools: ModelTool[]): FalseStart | undefined {
  if (cutOff) return CUT_OFF;
  // The call is never made from the text, which could be quoting a file.
  for (const [, ...names] of text.matchAll(WRITTEN)) {
    const written = names.find(Boolean)!;
    if (tools.some(({ name }) => name === written || name.endsWith(`__${written}`))) return WRITTEN_CALL;
  }
  return undefined;
}
