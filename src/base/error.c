#include "base/error.h"

#include <errno.h>

struct error *error_create(int errnum, const char *fmt, ...)
{
	struct error *err = NEW(struct error);
	va_list args;
	va_start(args, fmt);
	err->errnum = errnum;
	err->message = string_vprintf(fmt, args);
	va_end(args);
	if (errnum == EMFILE) // Whatever was being opened, the next step is the same.
		err->hint = string_copy("raise the limit on open files (ulimit -n)");
	else if (errnum == ENOMEM)
		err->hint = string_copy(memory_advice());
	return err;
}

struct error *error_wrap(struct error *err, const char *fmt, ...)
{
	if (!err)
		return NULL;
	va_list args;
	va_start(args, fmt);
	SCOPED(memory_release) char *context = string_vprintf(fmt, args);
	va_end(args);
	SCOPED(memory_release) char *inner = err->message;
	err->message = string_printf("%s: %s", context, inner);
	return err;
}

struct error *error_hint(struct error *err, const char *fmt, ...)
{
	if (!err)
		return NULL;
	va_list args;
	va_start(args, fmt);
	char *hint = string_vprintf(fmt, args);
	va_end(args);
	free(err->hint);
	err->hint = hint;
	return err;
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_destroy(second);
	return first;
}

char *error_text(const struct error *err)
{
	return string_printf("%s%s%s%s%s", err->message, err->errnum ? ": " : "",
			     err->errnum ? strerror(err->errnum) : "", err->hint ? "; " : "",
			     err->hint ? err->hint : "");
}

void error_destroy(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->hint);
	free(err);
}
