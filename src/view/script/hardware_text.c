#include "view/script/hardware_text.h"

#include <inttypes.h>

#include "format/records/registers.h"
#include "view/script/fields.h"
#include "view/script/frame_text.h"
#include "view/text/put.h"

static const char *name_at(const char *const *names, size_t count, size_t index,
			   const char *otherwise)
{
	return index < count && names[index] ? names[index] : otherwise;
}

const char *register_name(enum arch arch, unsigned number)
{
	const char *name = arch_register_name(arch, number);
	return name ? name : "unknown";
}

void registers_put(struct buffer *out, enum arch arch, const struct sample_regs *regs)
{
	if (!regs->values.count)
		return;
	buffer_printf(out, " ABI:%" PRIu64 " ", regs->abi);
	size_t index = 0;
	for (uint64_t left = regs->mask; left; left &= left - 1) {
		put_name(out, register_name(arch, (unsigned)__builtin_ctzll(left)), 5);
		buffer_put_text(out, ":0x");
		put_hex(out, word_at(&regs->values, index++), 0);
		buffer_put_u8(out, ' ');
	}
}

const char *branch_type_name(uint8_t type)
{
	static const char *const names[] = { "",	 "COND", "UNCOND",  "IND",    "CALL",
					     "IND_CALL", "RET",	 "SYSCALL", "SYSRET", "COND_CALL",
					     "COND_RET", "ERET", "IRQ",	    "SERROR", "NO_TX" };
	return name_at(names, ARRAY_SIZE(names), type, "");
}

static void put_branch_end(struct buffer *out, const struct sample *sample, uint64_t address,
			   uint32_t fields)
{
	bool is_plain = fields & FIELD_BRSTACK;
	struct frame frame = { .offset = address };
	if (!is_plain || fields & FIELD_DSO)
		frame = sample_locate(sample, address);
	if (!is_plain && fields & FIELD_BRSTACKSYM) {
		frame_put_function(out, &frame, true);
	} else {
		buffer_put_text(out, "0x");
		put_hex(out, is_plain ? address : frame.offset, 0);
	}
	if (fields & FIELD_DSO)
		frame_put_binary(out, &frame);
}

void branches_put(struct buffer *out, const struct sample *sample, uint32_t fields)
{
	const struct branch_stack *stack = &sample->fields->branches;
	for (size_t i = 0; i < stack->count; i++) {
		struct branch branch = branch_at(stack, i);
		if (fields & FIELD_BRSTACK || !(fields & FIELD_BRSTACKSYM))
			buffer_put_u8(out, ' ');
		put_branch_end(out, sample, branch.from, fields);
		buffer_put_u8(out, '/');
		put_branch_end(out, sample, branch.to, fields);
		buffer_put_text(out, branch.mispredicted ? "/M" : branch.predicted ? "/P" : "/-");
		buffer_put_text(out, branch.in_transaction ? "/X" : "/-");
		buffer_put_text(out, branch.aborted ? "/A/" : "/-/");
		put_decimal(out, branch.cycles, 0);
		buffer_put_u8(out, '/');
		buffer_put_text(out, branch_type_name(branch.type));
		buffer_put_u8(out, ' ');
	}
}

// The names of the set bits, with " or " between. Returns whether there were any.
static bool put_alternatives(struct buffer *out, uint64_t bits, const char *const *names,
			     size_t count)
{
	bool any = false;
	for (size_t i = 0; i < count; i++) {
		if (!(bits >> i & 1) || !names[i])
			continue;
		buffer_printf(out, "%s%s", any ? " or " : "", names[i]);
		any = true;
	}
	return any;
}

static void put_outcome(struct buffer *out, uint64_t bits)
{
	_Static_assert(
		PERF_MEM_LVL_HIT == PERF_MEM_TLB_HIT && PERF_MEM_LVL_MISS == PERF_MEM_TLB_MISS, "");
	buffer_put_text(out, bits & PERF_MEM_LVL_HIT ? " hit" : "");
	buffer_put_text(out, bits & PERF_MEM_LVL_MISS ? " miss" : "");
}

static void put_level(struct buffer *out, union perf_mem_data_src source)
{
	static const char *const levels[] = { "N/A",
					      NULL,
					      NULL,
					      "L1",
					      "LFB/MAB",
					      "L2",
					      "L3",
					      "Local RAM",
					      "Remote RAM (1 hop)",
					      "Remote RAM (2 hops)",
					      "Remote Cache (1 hop)",
					      "Remote Cache (2 hops)",
					      "I/O",
					      "Uncached" };
	static const char *const numbered[] = {
		[1] = "L1",  "L2",	"L3",  "L4",   [9] = "CXL", "I/O",
		"Any cache", "LFB/MAB", "RAM", "PMEM", "N/A"
	};
	buffer_put_text(out, source.mem_remote ? "|LVL Remote " : "|LVL ");
	bool any = put_alternatives(out, source.mem_lvl, levels, ARRAY_SIZE(levels));
	unsigned number = source.mem_lvl_num;
	if (number || !any)
		buffer_printf(out, "%s%s", any ? " or " : "",
			      name_at(numbered, ARRAY_SIZE(numbered), number, "N/A"));
	put_outcome(out, source.mem_lvl);
}

void data_source_put(struct buffer *out, uint64_t data_src)
{
	static const char *const operations[] = { "N/A", "LOAD", "STORE", "PFETCH", "EXEC" };
	static const char *const snoops[] = { "N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer" };
	static const char *const tlbs[] = { "N/A", NULL, NULL, "L1", "L2", "Walker", "Fault" };
	union perf_mem_data_src source = { .val = data_src };
	put_hex(out, data_src, 16);
	buffer_printf(out, " |OP %s", operations[source.mem_op ? __builtin_ctz(source.mem_op) : 0]);
	put_level(out, source);
	buffer_put_text(out, "|SNP ");
	if (!put_alternatives(out, source.mem_snoop | source.mem_snoopx << 5, snoops,
			      ARRAY_SIZE(snoops)))
		buffer_put_text(out, "N/A");
	buffer_put_text(out, "|TLB ");
	if (!put_alternatives(out, source.mem_dtlb, tlbs, ARRAY_SIZE(tlbs)))
		buffer_put_text(out, "N/A");
	put_outcome(out, source.mem_dtlb);
	const char *locked = source.mem_lock & PERF_MEM_LOCK_LOCKED ? "Yes" : "No";
	buffer_printf(out, "|LCK %s|BLK ", source.mem_lock & PERF_MEM_LOCK_NA ? "N/A" : locked);
	if (!source.mem_blk || source.mem_blk & PERF_MEM_BLK_NA)
		buffer_put_text(out, " N/A");
	else
		buffer_printf(out, "%s%s", source.mem_blk & PERF_MEM_BLK_DATA ? " Data" : "",
			      source.mem_blk & PERF_MEM_BLK_ADDR ? " Addr" : "");
}

void page_size_put(struct buffer *out, uint64_t size)
{
	const char *unit = "BKMG";
	for (; size >= 1024 && unit[1]; unit++)
		size /= 1024;
	if (size)
		buffer_printf(out, "%" PRIu64 "%c", size, *unit);
	else
		buffer_put_text(out, "N/A");
}
