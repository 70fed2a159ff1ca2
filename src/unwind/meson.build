sources += files(
  'arm64.c', 'cache.c', 'cfi.c', 'expression.c', 'go.c', 'go_table.c', 'infer.c',
  'path.c', 'rule_compiler.c', 'table.c', 'unwind.c', 'x86_64.c', 'x86_decode.c', 'x86_fields.c',
)
