sources += files('call_summary.c', 'call_trace.c')
