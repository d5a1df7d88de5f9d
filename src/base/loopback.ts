/** Whether a URL's `hostname` names this machine. */
export function isLoopbackHost(hostname: string): boolean {
  return /^((.*\.)?localhost|127(\.\d+){3}|\[::1\])$/i.test(hostname);
}
