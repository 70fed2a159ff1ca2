sources += files('locate.c', 'span_timer.c', 'target_files.c')
