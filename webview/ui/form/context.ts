import { createContext, type FunctionComponent } from 'preact';
import type { FieldError } from '../../../src/base/errors.ts';
import { type Shape, type ShapeOf, shapeReader } from './shape.ts';

export interface ControlProps<Kind extends Shape = Shape> {
  shape: Kind;
  value: unknown;
  /** `undefined` leaves the field out. */
  onChange: (value: unknown) => void;
  /** The JSON Pointer to this field, and the errors at or under it. */
  path: string;
  errors: FieldError[];
  label: string;
  required: boolean;
}

export interface FieldProps extends ControlProps {
  /** Set for an entry of a list or a map. */
  onRemove?: () => void;
}

export type Complete = (name: string, text: string) => Promise<string[]>;

export const FormContext = createContext<{
  shapeOf: ShapeOf;
  /** Lists and objects draw their children with this, which they can't import without a cycle. */
  Field: FunctionComponent<FieldProps>;
  complete?: Complete;
}>({ shapeOf: shapeReader(true), Field: () => null });
