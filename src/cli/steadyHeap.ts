import { setFlagsFromString } from 'node:v8';

/** Sets V8 up for a server. Call it late: what loads afterwards can't share its bytecode with other commands. */
export function steadyHeap(): void {
  // After one burst V8 would make each call's objects in the old heap, where they keep the rest of the call alive and
  // lengthen every collection.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // So little survives a collection that waiting for a helper thread takes longer than the work.
  setFlagsFromString('--no-parallel-scavenge');
  // After 8 idle seconds V8 would shrink the heap and drop the optimized code, and agents pause that long between
  // bursts. The launcher's Node may be older, and would print an error for this flag.
  if (parseInt(process.versions.node, 10) >= 26) setFlagsFromString('--memory-reducer-delay-ms=600000');
}
