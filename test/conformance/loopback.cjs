// The suite's mock servers name no address, and so would listen on every interface.
const { Server } = require('node:net');

// oxlint-disable-next-line typescript/unbound-method -- it is called with the server below
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  if (typeof port !== 'number' || typeof rest[0] === 'string') return listen.call(this, port, ...rest);
  // With an address Node binds a tick later, after its name lookup, and the suite reads the port at once.
  const done = rest.find((argument) => typeof argument === 'function');
  if (done) this.once('listening', done);
  this._listen2('127.0.0.1', port, 4);
  return this;
};
