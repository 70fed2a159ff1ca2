#include "unwind/arch/x86_decode.h"

bool x86_decode(struct cursor *c, struct x86_instruction *out)
{
	struct x86_fields fields;
	if (c->failed || !c->left || !x86_fields_parse(c->next, c->left, &fields))
		return false;
	cursor_take(c, fields.size, 1);
	bool legacy = fields.form == X86_LEGACY;
	unsigned map = !legacy || fields.map > X86_MAP_0F ? X86_OTHER_MAP :
		       fields.map == X86_MAP_0F		  ? X86_AFTER_0F :
							    0;
	bool plain_base = fields.index == X86_NO_REGISTER && fields.base != X86_NO_REGISTER;
	*out = (struct x86_instruction){
		.opcode = map + fields.opcode,
		.wide = legacy && fields.wide,
		.reg = fields.reg & 15,
		.operation = fields.reg & 7,
		.in_memory = fields.in_memory,
		.base = !fields.in_memory ? fields.rm & 15 :
			plain_base	  ? fields.base :
					    X86_NO_BASE,
		.displacement = fields.displacement,
		.immediate = fields.immediate,
	};
	return true;
}
