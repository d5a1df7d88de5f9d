// The build puts this in place of the client SDK's `_shims`, which would load a second copy of ajv at every start.

export const CORS_IS_POSSIBLE = false;

/** The host checks schemas, with patterns that run in bounded time. The SDK is never asked to. */
export class DefaultJsonSchemaValidator {
  getValidator(): never {
    throw new Error('The SDK must not compile schemas.');
  }
}
