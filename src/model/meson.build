sources += files(
  'address_space.c', 'call_stack.c', 'machine.c', 'mapped_binary.c', 'mapping_tree.c', 'threads.c',
)
