import type { Shell } from '../host/types.ts';
import { terminalBrowser } from './browser.ts';
import { askLine, hasTerminal } from './terminal.ts';

/** What the CLI can ask. With no terminal it asks nothing, and trust is only ever given by `postern trust`. */
export function terminalShell(): Shell {
  if (!hasTerminal()) return {};
  return {
    approve: async (request, signal) => (await import('./approve.ts')).approveInTerminal(request, signal),
    approvePlan: async (request, signal) => (await import('./approvePlan.ts')).approvePlanInTerminal(request, signal),
    elicit: async (server, params, signal) => (await import('./elicit.ts')).elicitInTerminal(server, params, signal),
    browser: terminalBrowser,
    async askInput(input, server, signal) {
      const choices = input.options ? ` (${input.options.join(', ')})` : '';
      const initial = input.password ? '' : input.default;
      return askLine(`${server} needs ${input.description}${choices}: `, signal, { hidden: input.password, initial });
    },
  };
}

/** The shell for `--yes`, which answers the first question about each call. */
export function answeringOnce(): Shell {
  const shell = terminalShell();
  const answered = new Set<string>();
  return {
    ...shell,
    async approve(request, signal) {
      if (answered.has(request.callId)) {
        return shell.approve?.(request, signal) ?? { choice: 'deny', flag: true };
      }
      answered.add(request.callId);
      return { choice: 'once', flag: true };
    },
  };
}
