#include "binary/demangle.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> // Where Fedora has it.
#endif

#include "base/text.h"

// Back references let a short name stand for an exponentially long one. These demanglers keep their
// state on the stack, so they can be abandoned midway.
struct output {
	struct buffer *text;
	size_t start;
	jmp_buf too_long;
};

static void put(const char *piece, size_t size, void *context)
{
	struct output *output = context;
	if (output->text->size - output->start + size > MAX_DEMANGLED_SIZE)
		longjmp(output->too_long, 1);
	buffer_put(output->text, piece, size);
}

static bool run_demangler(int (*demangler)(const char *, int, demangle_callbackref, void *),
			  const char *name, int options, struct buffer *text)
{
	struct output output = { .text = text, .start = text->size };
	if (!setjmp(output.too_long) && demangler(name, options, put, &output))
		return true;
	text->size = output.start;
	return false;
}

static bool demangle_as(const char *name, int cxx_options, struct buffer *out)
{
	if (!text_starts_with(name, "_Z") && !text_starts_with(name, "_R"))
		return false;
	size_t length = strcspn(name, "@");
	if (length > MAX_MANGLED_SIZE)
		return false;
	SCOPED(memory_release) char *mangled = string_copy_n(name, length);
	// Rust goes first, as its older names are valid C++ too. The C++ demangler's own limit
	// would refuse any name over 1 KB.
	if (!run_demangler(rust_demangle_callback, mangled, DMGL_NO_OPTS, out) &&
	    !run_demangler(cplus_demangle_v3_callback, mangled, DMGL_NO_RECURSE_LIMIT | cxx_options,
			   out))
		return false;
	buffer_put_text(out, name + length);
	return true;
}

bool demangle(const char *name, struct buffer *out)
{
	return demangle_as(name, DMGL_NO_OPTS, out);
}

bool demangle_with_parameters(const char *name, struct buffer *out)
{
	return demangle_as(name, DMGL_PARAMS | DMGL_ANSI, out);
}
