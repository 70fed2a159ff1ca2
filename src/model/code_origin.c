#include "model/code_origin.h"

#include "base/text.h"
#include "binary/language.h"

// Each list ends in NULL.
static const char *const runtime_binaries[] = {
	"libc.so", "libc-",	"libm.so", "libpthread",    "ld-",
	"libgcc",  "libstdc++", "libc++",  "libasan",	    "libgomp",
	"libomp",  "libstd-",	"[vdso]",  "libdwell-heap", NULL,
};
// C and C++ reserve these for the implementation; the rest are Rust's and the JVM's.
static const char *const runtime_namespaces[] = {
	"__",	  "_IO_",     "_M_",	     "pthread_", "_start", "std::",
	"core::", "alloc::",  "hashbrown::", "java.",	 "javax.", "jdk.",
	"sun.",	  "com.sun.", "kotlin.",     "scala.",	 NULL,
};
// Go's standard library, for binaries without source paths. A "." or "/" follows.
static const char *const go_packages[] = {
	"runtime", "internal", "syscall",  "sync",    "time",	 "os",	   "io",       "net",
	"bufio",   "bytes",    "strings",  "strconv", "sort",	 "slices", "maps",     "fmt",
	"math",	   "reflect",  "encoding", "crypto",  "context", "regexp", "compress", NULL,
};
// Crates that schedule threads and tasks, for binaries without source paths.
static const char *const library_namespaces[] = {
	"parking_lot", "tokio::", "mio::", "futures_", "rayon", "crossbeam", NULL,
};
static const char *const runtime_sources[] = {
	"/include/c++/", "/lib/gcc/", "/lib/clang/", "/rustc/", "/rustlib/", "/sysdeps/", NULL,
};
static const char *const library_sources[] = {
	"/usr/include/", "/usr/local/include/", "/.cargo/",   "/rust/deps/",   "/pkg/mod/",
	"/usr/lib/go",	 "/usr/local/go/",	"/vendor/",   "/third_party/", "/node_modules/",
	"-packages/",	 "/lib/python",		"/lib/ruby/", "/gems/",	       NULL,
};
static const char *const library_folders[] = {
	"/usr/lib", "/lib/", "/lib64/", "/usr/local/lib", "/nix/store/", NULL,
};

static bool starts_with_any(const char *text, const char *const *starts)
{
	while (*starts && !text_starts_with(text, *starts))
		starts++;
	return *starts;
}

static bool contains_any(const char *text, const char *const *parts)
{
	while (*parts && !strstr(text, *parts))
		parts++;
	return *parts;
}

static bool is_in_go_library(const char *name)
{
	size_t length = strcspn(name, "./");
	for (const char *const *package = go_packages; name[length] && *package; package++)
		if (strlen(*package) == length && text_starts_with(name, *package))
			return true;
	return false;
}

// Rust's "<a::Type as b::Trait>::method" is a's code, and "<T as b::Trait>::method" is b's.
static const char *first_path(const char *name)
{
	const char *path = *name == '<' ? strstr(name, "::") : NULL;
	if (!path)
		return name;
	while (!strchr("<&*[( ", path[-1]))
		path--;
	return path;
}

static enum code_origin origin_by_name(const struct code_source *source)
{
	const char *name = first_path(source->function);
	// A JVM's perf map has the type of the result first.
	if (source->kind == FRAME_GENERATED && text_ends_with(name, ")") && strchr(name, ' '))
		name = strchr(name, ' ') + 1;
	// Python's "__init__" is no reserved name.
	bool is_special_method = source->kind != FRAME_NATIVE && *name == '_';
	if ((starts_with_any(name, runtime_namespaces) && !is_special_method) ||
	    (source->kind == FRAME_NATIVE && is_in_go_library(name)))
		return ORIGIN_RUNTIME;
	// The names in perf maps end in their source's path.
	if (starts_with_any(name, library_namespaces) ||
	    (source->kind == FRAME_GENERATED && contains_any(name, library_sources)))
		return ORIGIN_LIBRARY;
	return ORIGIN_OWN;
}

static enum code_origin origin_by_binary(const char *path)
{
	const char *name = text_basename(path);
	if (starts_with_any(name, runtime_binaries))
		return ORIGIN_RUNTIME;
	bool is_installed =
		starts_with_any(path, library_folders) || contains_any(path, library_sources);
	return is_installed && strstr(name, ".so") ? ORIGIN_LIBRARY : ORIGIN_OWN;
}

static enum code_origin origin_by_file(const char *file)
{
	if (contains_any(file, runtime_sources) || text_starts_with(file, "node:") ||
	    text_starts_with(file, "<frozen "))
		return ORIGIN_RUNTIME;
	return contains_any(file, library_sources) ? ORIGIN_LIBRARY : ORIGIN_OWN;
}

enum code_origin code_origin(const struct code_source *source)
{
	if (!source->binary_path || source->kind == FRAME_KERNEL)
		return ORIGIN_NONE;
	enum code_origin by_binary = origin_by_binary(source->binary_path);
	enum code_origin by_name = source->function ? origin_by_name(source) : ORIGIN_OWN;
	enum code_origin by_file = source->file ? origin_by_file(source->file) : ORIGIN_OWN;
	return MIN(by_binary, MIN(by_name, by_file));
}

enum code_origin frame_origin(const struct frame *frame)
{
	const struct symbol *symbol = frame_symbol(frame);
	const struct language_function *function =
		symbol ? binary_language_function(frame->binary, frame->offset) : NULL;
	enum code_origin origin = code_origin(&(struct code_source){
		.file = function ? function->file : NULL,
		.kind = frame_kind(frame),
		.binary_path = frame->binary ? binary_desc(frame->binary)->path : NULL,
		.function = symbol ? binary_symbol_name(frame->binary, symbol) : NULL,
	});
	return function && function->is_library ? MIN(origin, ORIGIN_LIBRARY) : origin;
}
