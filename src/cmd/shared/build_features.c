#include "cmd/shared/build_features.h"

#include <stdio.h>

const struct build_feature build_features[] = {
	{ "dwarf", "HAVE_LIBDW_SUPPORT", true },
	{ "dwarf_getlocations", "HAVE_LIBDW_SUPPORT", true },
	{ "dwarf-unwind", "HAVE_DWARF_UNWIND_SUPPORT", true },
	{ "libelf", "HAVE_LIBELF_SUPPORT", true },
	{ "debuginfod", "HAVE_DEBUGINFOD_SUPPORT", true },
	{ "bpf", "HAVE_LIBBPF_SUPPORT", true },
	{ "bpf_skeletons", "HAVE_BPF_SKEL", true },
	{ "libcapstone", "HAVE_LIBCAPSTONE_SUPPORT", true },
	{ "libpfm4", "HAVE_LIBPFM", true },
	{ "libtraceevent", "HAVE_LIBTRACEEVENT", true },
	{ "lzma", "HAVE_LZMA_SUPPORT", true },
	{ "zlib", "HAVE_ZLIB_SUPPORT", true },
	{ "zstd", "HAVE_ZSTD_SUPPORT", true },
	{ "libdw-dwarf-unwind", "HAVE_LIBDW_SUPPORT", true },
	{ "libslang", "HAVE_SLANG_SUPPORT", true }, // It stands for the terminal browser.
	{ "libopencsd", "HAVE_CSTRACE_SUPPORT", false },
	{ "libperl", "HAVE_LIBPERL_SUPPORT", false },
	{ "libpython", "HAVE_LIBPYTHON_SUPPORT", false },
	{ "libunwind", "HAVE_LIBUNWIND_SUPPORT", false },
	{ "aio", "HAVE_AIO_SUPPORT", false },
	{ "babeltrace2-ctf-writer", "HAVE_BABELTRACE2_CTF_WRITER_SUPPORT", false },
	{ "libbfd", "HAVE_LIBBFD_SUPPORT", false },
	{ "libbpf-strings", "HAVE_LIBBPF_STRINGS_SUPPORT", false },
	{ "libLLVM", "HAVE_LIBLLVM_SUPPORT", false },
	{ "libnuma", "HAVE_LIBNUMA_SUPPORT", false },
	{ "numa_num_possible_cpus", "HAVE_LIBNUMA_SUPPORT", false },
	{ "rust", "HAVE_RUST_SUPPORT", false },
	{ 0 },
};

void build_feature_print(const struct build_feature *feature, bool with_macro)
{
	printf("%22s: [ %s ]%s%s\n", feature->name, feature->is_present ? "on " : "OFF",
	       with_macro ? "  # " : "", with_macro ? feature->macro : "");
}
