export { patchPaths } from '../../base/patch/parse.ts';
