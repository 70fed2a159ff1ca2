sources += files(
  'address_space.c', 'call_stack.c', 'code_origin.c', 'language_frames.c',
  'machine.c', 'mapped_binary.c', 'mapping_tree.c', 'threads.c', 'variables.c',
)
