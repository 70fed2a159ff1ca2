sources += files('call_data.c', 'signature.c')
