import { isObject } from '../base/json.ts';

export type Test = (value: unknown) => boolean;
export const text: Test = (value) => typeof value === 'string' && /\S/.test(value);
export const word: Test = (value) => typeof value === 'string';
export const flag: Test = (value) => typeof value === 'boolean';
export const listOf =
  (test: Test): Test =>
  (value) =>
    Array.isArray(value) && value.every(test);
export const mapOf =
  (name: RegExp, test: Test): Test =>
  (value) =>
    isObject(value) && Object.entries(value).every(([key, item]) => name.test(key) && test(item));
export const between =
  (least: number, most: number): Test =>
  (value) =>
    Number.isInteger(value) && (value as number) >= least && (value as number) <= most;

export const someOf =
  <T>(fields: Record<keyof T, Test>): Test =>
  (value) =>
    isObject(value) &&
    Object.entries(value).every(([key, item]) => Object.hasOwn(fields, key) && fields[key as keyof T](item));
