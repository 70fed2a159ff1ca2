# What `meson install` adds to the program. dwell prints its own man pages and completions, so a
# cross build goes without them.
commands = [
  'run', 'record', 'report', 'script', 'annotate', 'diff', 'top', 'export', 'stat', 'trace',
  'sched', 'lock',
  'list', 'probe', 'inject', 'kvm', 'evlist', 'buildid-list',
  'buildid-cache', 'archive', 'data', 'kallsyms', 'check', 'doctor', 'version', 'help',
]
if meson.can_run_host_binaries()
  custom_target(output: 'dwell.1', command: [dwell, 'help', '--man'], capture: true,
                install: true, install_dir: get_option('mandir') / 'man1')
  foreach name : commands
    custom_target(output: 'dwell-@0@.1'.format(name), command: [dwell, 'help', '--man', name],
                  capture: true, install: true, install_dir: get_option('mandir') / 'man1')
  endforeach
  custom_target(output: 'dwell', command: [dwell, 'help', '--completion', 'bash'], capture: true,
                install: true, install_dir: get_option('datadir') / 'bash-completion/completions')
  # Debian's zsh looks in a different folder under /usr than under /usr/local.
  zsh_folder = get_option('prefix') == '/usr' ? 'zsh/vendor-completions' : 'zsh/site-functions'
  custom_target(output: '_dwell', command: [dwell, 'help', '--completion', 'zsh'], capture: true,
                install: true, install_dir: get_option('datadir') / zsh_folder)
endif

install_data('../README.md', install_dir: get_option('datadir') / 'doc/dwell')
install_subdir('../docs', install_dir: get_option('datadir') / 'doc/dwell')
