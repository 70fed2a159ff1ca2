sources += files(
  'calls.c', 'description.c', 'findings.c', 'held.c', 'latency.c', 'moments.c', 'page.c', 'stacks.c',
)

sources += custom_target('page template',
  input: ['embed.py', 'page.html'],
  output: 'template.c',
  depfile: 'template.d',
  command: [find_program('python3'), '@INPUT0@', '@OUTPUT@', '@DEPFILE@', '@INPUT1@'],
)
