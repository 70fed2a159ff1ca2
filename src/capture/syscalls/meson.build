sources += files('call_object.c', 'call_plan.c', 'syscall_tracer.c')
