/** The most that one plan takes. `text` is in characters: of a goal, a path or a message. */
export const PLAN_LIMITS = { tools: 50, paths: 100, globs: 10, calls: 1000, minutes: 480, text: 2000 };
