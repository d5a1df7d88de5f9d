// The build puts this in place of the server SDK's `_shims`, which would load a second copy of ajv at every start.
export { default as process } from 'node:process';

/** The SDK would use it only for elicitation, which none of our servers asks for. */
export class DefaultJsonSchemaValidator {
  getValidator(): never {
    throw new Error('The SDK must not compile schemas.');
  }
}
