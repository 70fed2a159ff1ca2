#include "format/records/registers.h"

#include "base/text.h"

const char *arch_register_name(enum arch arch, unsigned number)
{
	static const char *const x86[] = {
		"AX", "BX", "CX", "DX", "SI", "DI", "BP",  "SP",  "IP",	 "FLAGS", "CS",	 "SS",
		"DS", "ES", "FS", "GS", "R8", "R9", "R10", "R11", "R12", "R13",	  "R14", "R15"
	};
	static const char *const arm64[] = { "x0",  "x1",  "x2",  "x3",	 "x4",	"x5",  "x6",
					     "x7",  "x8",  "x9",  "x10", "x11", "x12", "x13",
					     "x14", "x15", "x16", "x17", "x18", "x19", "x20",
					     "x21", "x22", "x23", "x24", "x25", "x26", "x27",
					     "x28", "x29", "lr",  "sp",	 "pc" };
	static const char *const arm[] = { "r0", "r1", "r2",  "r3", "r4", "r5", "r6", "r7",
					   "r8", "r9", "r10", "fp", "ip", "sp", "lr", "pc" };
	if (arch == ARCH_ARM)
		return number < ARRAY_SIZE(arm) ? arm[number] : NULL;
	if (arch == ARCH_ARM64)
		return number < ARRAY_SIZE(arm64) ? arm64[number] : NULL;
	bool is_x86 = arch == ARCH_X86_64 || arch == ARCH_X86;
	return is_x86 && number < ARRAY_SIZE(x86) ? x86[number] : NULL;
}

// A 64-bit kernel does not save DS, ES, FS and GS.
static bool can_be_sampled(enum arch arch, unsigned number)
{
	enum { DS = 12, GS = 15 };
	return arch_register_name(arch, number) &&
	       (arch != ARCH_X86_64 || number < DS || number > GS);
}

struct error *registers_parse(enum arch arch, const char *text, uint64_t *mask)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	text_split(text, ',', &names);
	vector_for_each(name, &names) {
		SCOPED(buffer_deinit) struct buffer choices = { 0 };
		uint64_t found = 0;
		for (unsigned number = 0; number < 64; number++) {
			if (!can_be_sampled(arch, number))
				continue;
			buffer_printf(&choices, " %s", arch_register_name(arch, number));
			if (text_equal(*name, "all") ||
			    strcasecmp(*name, arch_register_name(arch, number)) == 0)
				found |= UINT64_C(1) << number;
		}
		if (!found)
			return error_hint(error_create(0, "'%s' is not a register", *name),
					  "choose from%s", buffer_text(&choices));
		*mask |= found;
	}
	return NULL;
}
