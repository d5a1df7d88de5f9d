// Loaded into a process under test. It tells the live heap, which from outside can't be told from garbage.
const { setFlagsFromString } = require('node:v8');
const { runInNewContext } = require('node:vm');

exports.measure = () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  // The second pass frees the buffers that the first found dead.
  collect();
  collect();
  const { heapUsed, external, rss } = process.memoryUsage();
  return { pid: process.pid, live: heapUsed + external, rss };
};

if (process.env.POSTERN_SOAK_GAUGE) {
  process.on('message', () => process.send(exports.measure()));
  process.channel.unref();
}
