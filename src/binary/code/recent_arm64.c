#include "binary/code/recent.h"

#include "base/text.h"
#include "base/units.h"

static bool decode_fixed(uint32_t word, struct instruction *out)
{
	static const struct {
		uint32_t word;
		const char *mnemonic, *operands;
	} known[] = {
		{ 0xd503233f, "paciasp", "" }, { 0xd50323bf, "autiasp", "" },
		{ 0xd503237f, "pacibsp", "" }, { 0xd50323ff, "autibsp", "" },
		{ 0xd50320ff, "xpaclri", "" }, { 0xd65f0bff, "retaa", "" },
		{ 0xd65f0fff, "retab", "" },   { 0xd503241f, "bti", "" },
		{ 0xd503245f, "bti", "c" },    { 0xd503249f, "bti", "j" },
		{ 0xd50324df, "bti", "jc" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i].word == word) {
			text_copy(out->mnemonic, sizeof out->mnemonic, known[i].mnemonic);
			text_copy(out->operands, sizeof out->operands, known[i].operands);
			return true;
		}
	}
	return false;
}

// Register 31 is the zero register or the stack pointer, depending on where it stands.
static struct short_text register_name(uint32_t field, char width, const char *last)
{
	struct short_text name;
	if ((field & 31) == 31)
		snprintf(name.text, sizeof name.text, last, width);
	else
		snprintf(name.text, sizeof name.text, "%c%u", width, field & 31);
	return name;
}

static bool decode_atomic(uint32_t word, struct instruction *out)
{
	static const char *const operations[16] = { "ldadd",  "ldclr",	"ldeor",  "ldset", "ldsmax",
						    "ldsmin", "ldumax", "ldumin", "swp" };
	static const char *const sizes[] = { "b", "h", "", "" };
	bool compares = (word & 0x3fa07c00) == 0x08a07c00;
	bool modifies = (word & 0x3f200c00) == 0x38200000;
	const char *operation = compares ? "cas" : modifies ? operations[word >> 12 & 15] : NULL;
	if (!operation)
		return false;
	bool acquires = word >> (compares ? 22 : 23) & 1;
	bool releases = word >> (compares ? 15 : 22) & 1;
	char width = word >> 30 == 3 ? 'x' : 'w';
	snprintf(out->mnemonic, sizeof out->mnemonic, "%s%s%s%s", operation, acquires ? "a" : "",
		 releases ? "l" : "", sizes[word >> 30]);
	snprintf(out->operands, sizeof out->operands, "%s, %s, [%s]",
		 register_name(word >> 16, width, "%czr").text,
		 register_name(word, width, "%czr").text, register_name(word >> 5, 'x', "sp").text);
	return true;
}

bool recent_arm64_decode(uint32_t word, struct instruction *out)
{
	return decode_fixed(word, out) || decode_atomic(word, out);
}
