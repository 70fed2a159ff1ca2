#include "kernel/syscalls/parameters.h"

#include <fnmatch.h>

#include "base/text.h"
#include "format/tracing/tracepoint.h"
#include "kernel/syscalls/constants.h"

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static bool is_pointer(const char *declaration)
{
	return strchr(declaration, '*') || strstr(declaration, "cap_user_");
}

static bool is_address(const char *name)
{
	return matches("@(*addr|start|brk|newsp|tls|stack|*_tid|off|arg|arg[2-5]|data|val3|ip)",
		       name);
}

struct parameter parameter_from_declaration(struct type_index *types, const char *declaration)
{
	const char *space = strrchr(declaration, ' '), *name = space ? space + 1 : declaration;
	SCOPED(memory_release) char *whole_type = string_copy_n(declaration, name - declaration);
	const char *type = whole_type + (text_starts_with(whole_type, "const ") ? 6 : 0);
	bool is_wide = is_pointer(type) || matches("*@(long|size_t|off_t|64|aio_context_t)*", type);
	struct parameter parameter = {
		.name = string_copy_n(name, strcspn(name, "[")),
		.role = is_pointer(type) || is_address(name) ? ROLE_HEX :
			text_starts_with(type, "umode_t")    ? ROLE_OCTAL :
							       ROLE_NUMBER,
		.size = is_wide ? 8 : 4,
		.is_signed = !matches("@(?(__)u@(nsigned|[0-9]|int)|size_t)*", type),
	};
	if (types && !is_pointer(type))
		type_index_name_values(types, type, &parameter);
	return parameter;
}

// The first that matches a parameter's declaration, and that of the next one, gives its role.
static const struct {
	const char *declaration, *next;
	enum parameter_role role;
} pointer_rules[] = {
	{ "* argv", "*", ROLE_WORDS },
	{ "int \\* @(fildes|usockvec)", "*", ROLE_DESCRIPTOR_PAIR },
	{ "struct sockaddr *", "int \\* *", ROLE_RECEIVED_ADDRESS },
	{ "struct sockaddr *", "int *", ROLE_ADDRESS },
	{ "?(const )char \\* @(*@(file|path|old|new|dir_)name|path|special*|new_root|put_old)", "*",
	  ROLE_PATH },
	{ "@(const char|void) \\* @(buf|buff|u_msg_ptr)", "size_t *", ROLE_SENT },
	{ "@(char \\* @(buf|u_msg_ptr)|void \\* ubuf)", "size_t *", ROLE_RECEIVED },
	{ "char \\* buf", "* @(bufsiz|size)", ROLE_RECEIVED_TEXT },
	{ "@(const char \\* *|char \\* @(dev_name|type))", "*", ROLE_STRING },
	// Of other structs nothing says whether the call reads or fills them, or how many there
	// are.
	{ "struct @(clone_args|open_how|mount_attr) *", "size_t *", ROLE_GROWING_STRUCT },
	{ "const struct @(landlock_ruleset_attr|xattr_args) *", "*size_t *", ROLE_GROWING_STRUCT },
	{ "const struct @(iovec|mnt_id_req) *", "*", ROLE_HEX },
	{ "@(const struct *|struct * @(rqtp|tsp|tvp|timeout|event))", "*", ROLE_STRUCT },
};

static void describe_pointer(struct type_index *types, const char *call, const char *declaration,
			     const char *next, struct parameter *parameter)
{
	for (size_t i = 0; i < ARRAY_SIZE(pointer_rules); i++) {
		if (matches(pointer_rules[i].declaration, declaration) &&
		    matches(pointer_rules[i].next, next)) {
			parameter->role = pointer_rules[i].role;
			break;
		}
	}
	if (parameter->role != ROLE_STRUCT && parameter->role != ROLE_GROWING_STRUCT)
		return;
	type_index_list_members(types, declaration, parameter);
	vector_for_each(member, &parameter->members) {
		constants_name_values(call, member);
		if (is_address(member->name))
			member->role = ROLE_HEX;
	}
	if (!parameter->members.count)
		parameter->role = ROLE_HEX;
}

static void describe_number(const char *call, struct parameter *parameter)
{
	// Whatever type they are declared with, the kernel takes descriptors as an int.
	if (matches("!(max_fd)", parameter->name) &&
	    matches("@(*fd|fd_*|fdin|fdout|fildes|mqdes)", parameter->name))
		*parameter = (struct parameter){ parameter->name, ROLE_DESCRIPTOR, sizeof(int),
						 .is_signed = true, .names = parameter->names };
	if (!parameter->names.count)
		constants_name_values(call, parameter);
}

static enum result_role result_of(const char *call)
{
	static const char *const patterns[] = {
		[RESULT_ADDRESS] = "@(brk|mmap|mremap|shmat)",
		[RESULT_OPENED] = "@(creat|open|openat|openat2)",
		[RESULT_ACCEPTED] = "accept?(4)",
		[RESULT_CHILD] = "@(clone?(3)|?(v)fork)",
		[RESULT_NONE] = "exit?(_group)",
	};
	for (enum result_role role = RESULT_ADDRESS; role < ARRAY_SIZE(patterns); role++)
		if (matches(patterns[role], call))
			return role;
	return RESULT_NUMBER;
}

void parameters_describe_call(struct type_index *types, const char *format, struct signature *call)
{
	SCOPED(string_vector_deinit) string_vector fields = { 0 };
	tracepoint_list_fields(format, true, &fields);
	call->result = result_of(call->name);
	call->is_described = fields.count;
	// The first is the call's number, and newer kernels end in copies of its strings.
	for (size_t i = 1; i < MIN(fields.count, (size_t)CALL_ARGUMENTS + 1); i++) {
		const char *declaration = fields.items[i];
		if (text_starts_with(declaration, "__data_loc"))
			break;
		struct parameter parameter = parameter_from_declaration(types, declaration);
		if (is_pointer(declaration))
			describe_pointer(types, call->name, declaration,
					 i + 1 < fields.count ? fields.items[i + 1] : "",
					 &parameter);
		else
			describe_number(call->name, &parameter);
		vector_push(&call->parameters, parameter);
	}
}
