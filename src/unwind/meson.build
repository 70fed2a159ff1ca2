sources += files(
  'cache.c', 'cfi.c', 'expression.c', 'go.c', 'go_table.c', 'infer.c', 'rule_compiler.c', 'table.c',
  'unwind.c',
  'arch/arm64.c', 'arch/path.c', 'arch/x86_64.c', 'arch/x86_decode.c', 'arch/x86_fields.c',
)
