import { withInspector } from '../base/process/inspector.ts';
import type { AttachDebugger, ConnectOptions } from '../mcp/types.ts';

/** One start under a debugger. `onDetach` is for the server's own process, and not for a child of it. */
export function underDebugger(options: ConnectOptions, attach: AttachDebugger, onDetach: () => void): ConnectOptions {
  let announced = 0;
  return {
    ...options,
    launch: withInspector(options.launch),
    // With time standing still, the probe for the modern era would wait for ever on a server that ignores it.
    hints: { era: 'legacy', ...options.hints },
    async attach(address) {
      const own = announced++ === 0;
      await attach(address);
      if (own) onDetach();
    },
  };
}
