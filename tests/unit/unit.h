// What every unit test includes. Tests run in the folder tests/.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define assert_succeeds(call)                                 \
	do {                                                  \
		struct error *failure_ = (call);              \
		if (failure_)                                 \
			fail_msg("%s", error_text(failure_)); \
	} while (0)

// The call fails, and its message or hint holds `words`.
#define assert_fails_with(call, words) check_failure(call, words)

static inline void check_failure(struct error *failure, const char *words)
{
	SCOPED(error_release) struct error *err = failure;
	SCOPED(memory_release) char *text = err ? error_text(err) : string_copy("no error");
	if (!err || !strstr(text, words))
		fail_msg("expected an error with '%s', got: %s", words, text);
}
