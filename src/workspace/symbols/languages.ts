import { extname } from 'node:path';
import type { Node } from '@vscode/tree-sitter-wasm';

/** What a node defines, or nothing where this one is only a use or a local. */
type Kind = string | ((node: Node) => string | undefined);

export interface Syntax {
  /** The grammar's name, as in `tree-sitter-NAME.wasm`. */
  grammar: string;
  extensions: string[];
  /** The types of the nodes that are names. */
  names: string[];
  definitions: Record<string, Kind>;
}

/** A scope that defines no name itself, but lends one to what is in it. */
export const SCOPE_ONLY = 'scope';

const withBody =
  (kind: string): Kind =>
  (node) =>
    node.childForFieldName('body') ? kind : undefined;
const holdsFunction = (node: Node): boolean => /function/.test(node.childForFieldName('value')?.type ?? '');

const JAVASCRIPT: Omit<Syntax, 'grammar' | 'extensions'> = {
  names: [
    'identifier',
    'type_identifier',
    'property_identifier',
    'private_property_identifier',
    'shorthand_property_identifier',
    'shorthand_property_identifier_pattern',
  ],
  definitions: {
    function_declaration: 'function',
    generator_function_declaration: 'function',
    function_signature: 'function',
    class_declaration: 'class',
    abstract_class_declaration: 'class',
    interface_declaration: 'interface',
    type_alias_declaration: 'type',
    enum_declaration: 'enum',
    internal_module: 'namespace',
    method_definition: 'method',
    method_signature: 'method',
    abstract_method_signature: 'method',
    field_definition: 'field',
    public_field_definition: 'field',
    property_signature: (node) => (node.parent?.type === 'interface_body' ? 'field' : undefined),
    pair: (node) => (holdsFunction(node) ? 'method' : undefined),
    assignment_expression: (node) =>
      /function|^class$/.test(node.childForFieldName('right')?.type ?? '') ? 'function' : undefined,
    variable_declarator: (node) => {
      if (holdsFunction(node)) return 'function';
      if (!/^(program|export_statement|ambient_declaration)$/.test(node.parent?.parent?.type ?? '')) return undefined;
      return node.childForFieldName('value')?.text.startsWith('require(') ? undefined : 'variable';
    },
  },
};

export const SYNTAXES: Syntax[] = [
  { grammar: 'typescript', extensions: ['.ts', '.mts', '.cts'], ...JAVASCRIPT },
  { grammar: 'tsx', extensions: ['.tsx'], ...JAVASCRIPT },
  { grammar: 'javascript', extensions: ['.js', '.jsx', '.mjs', '.cjs'], ...JAVASCRIPT },
  {
    grammar: 'python',
    extensions: ['.py', '.pyi'],
    names: ['identifier'],
    definitions: {
      function_definition: 'function',
      class_definition: 'class',
      assignment: (node) => {
        if (node.firstChild?.type !== 'identifier') return undefined;
        const block = node.parent?.parent;
        if (block?.type === 'module') return 'variable';
        return block?.parent?.type === 'class_definition' ? 'field' : undefined;
      },
    },
  },
  {
    grammar: 'go',
    extensions: ['.go'],
    names: ['identifier', 'type_identifier', 'field_identifier'],
    definitions: {
      function_declaration: 'function',
      method_declaration: 'method',
      method_elem: 'method',
      type_spec: 'type',
      type_alias: 'type',
      field_declaration: 'field',
      const_spec: 'constant',
      var_spec: ({ parent }) => {
        const declaration = parent?.type === 'var_spec_list' ? parent.parent : parent;
        return declaration?.parent?.type === 'source_file' ? 'variable' : undefined;
      },
    },
  },
  {
    grammar: 'rust',
    extensions: ['.rs'],
    names: ['identifier', 'type_identifier', 'field_identifier', 'shorthand_field_identifier'],
    definitions: {
      function_item: 'function',
      function_signature_item: 'function',
      struct_item: 'struct',
      union_item: 'union',
      enum_item: 'enum',
      enum_variant: 'constant',
      trait_item: 'trait',
      type_item: 'type',
      const_item: 'constant',
      static_item: 'variable',
      mod_item: 'module',
      macro_definition: 'macro',
      field_declaration: 'field',
      impl_item: SCOPE_ONLY,
    },
  },
  {
    grammar: 'java',
    extensions: ['.java'],
    names: ['identifier', 'type_identifier'],
    definitions: {
      class_declaration: 'class',
      record_declaration: 'class',
      interface_declaration: 'interface',
      annotation_type_declaration: 'interface',
      enum_declaration: 'enum',
      enum_constant: 'constant',
      method_declaration: 'method',
      constructor_declaration: 'constructor',
      variable_declarator: (node) => (/^(field|constant)_decl/.test(node.parent?.type ?? '') ? 'field' : undefined),
    },
  },
  {
    grammar: 'cpp',
    extensions: ['.cpp', '.cc', '.cxx', '.hpp', '.hh', '.hxx', '.h', '.c'],
    names: ['identifier', 'type_identifier', 'field_identifier', 'namespace_identifier'],
    definitions: {
      function_definition: 'function',
      class_specifier: withBody('class'),
      struct_specifier: withBody('struct'),
      union_specifier: withBody('union'),
      enum_specifier: withBody('enum'),
      enumerator: 'constant',
      namespace_definition: 'namespace',
      type_definition: 'type',
      alias_declaration: 'type',
      preproc_def: 'macro',
      preproc_function_def: 'macro',
      field_declaration: 'member',
      declaration: (node) =>
        /^(translation_unit|declaration_list|preproc_|template_)/.test(node.parent?.type ?? '')
          ? 'declaration'
          : undefined,
    },
  },
];

export function syntaxOf(file: string): Syntax | undefined {
  const extension = extname(file).toLowerCase();
  return SYNTAXES.find(({ extensions }) => extensions.includes(extension));
}
