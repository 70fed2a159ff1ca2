#include "capture/syscalls/call_plan.h"

#include <sys/socket.h>

enum { SHOWN_DATA = 32 };

static uint16_t size_of_members(const struct parameter *parameter)
{
	uint16_t size = 0;
	vector_for_each(member, &parameter->members)
		size = MAX(size, member->offset + member->size);
	return size;
}

static struct argument_plan plan_argument(const struct parameter *parameter)
{
	switch (parameter->role) {
	case ROLE_DESCRIPTOR:
		return (struct argument_plan){ READ_FILE };
	case ROLE_PATH:
		return (struct argument_plan){ READ_PATH, MAX_DETAIL };
	case ROLE_STRING:
		return (struct argument_plan){ READ_STRING, MAX_DETAIL };
	case ROLE_WORDS:
		return (struct argument_plan){ READ_WORDS };
	case ROLE_SENT:
		return (struct argument_plan){ READ_COUNTED, SHOWN_DATA };
	case ROLE_RECEIVED:
		return (struct argument_plan){ READ_FILLED_TO_RESULT, SHOWN_DATA };
	case ROLE_RECEIVED_TEXT:
		return (struct argument_plan){ READ_FILLED_TO_RESULT, MAX_DETAIL };
	case ROLE_ADDRESS:
		return (struct argument_plan){ READ_ADDRESS, sizeof(struct sockaddr_storage) };
	case ROLE_RECEIVED_ADDRESS:
		return (struct argument_plan){ READ_FILLED_COUNTED,
					       sizeof(struct sockaddr_storage) };
	case ROLE_STRUCT:
		return (struct argument_plan){ READ_FIXED, size_of_members(parameter) };
	case ROLE_GROWING_STRUCT:
		return (struct argument_plan){ READ_COUNTED, size_of_members(parameter) };
	case ROLE_DESCRIPTOR_PAIR:
		return (struct argument_plan){ READ_FILLED, 2 * sizeof(int) };
	default:
		return (struct argument_plan){ READ_NOTHING };
	}
}

static bool may_read(const struct syscall_settings *settings, enum parameter_role role)
{
	switch (role) {
	case ROLE_SENT:
	case ROLE_RECEIVED:
		return settings->with_data;
	case ROLE_WORDS:
		return !settings->no_arguments && !settings->no_paths;
	case ROLE_STRUCT:
	case ROLE_GROWING_STRUCT:
	case ROLE_DESCRIPTOR_PAIR:
		return true;
	default:
		return !settings->no_paths;
	}
}

struct call_plan call_plan_make(const struct syscall_settings *settings, int64_t number)
{
	struct call_plan plan = {
		.is_selected = syscall_selection_has_number(&settings->selection, settings->catalog,
							    number),
		.address = NO_ARGUMENT,
		.path = NO_ARGUMENT,
		.descriptor = NO_ARGUMENT,
	};
	bool needs_arguments = settings->lists || settings->mode >= SUMMARY_FILE;
	const struct signature *signature =
		plan.is_selected && needs_arguments ?
			syscall_catalog_signature(settings->catalog, number) :
			NULL;
	if (!signature)
		return plan;
	plan.returns_file = !settings->no_paths && (signature->result == RESULT_OPENED ||
						    signature->result == RESULT_ACCEPTED);
	for (size_t i = signature->parameters.count; i-- > 0;) {
		const struct parameter *parameter = &signature->parameters.items[i];
		plan.replaces_memory |= parameter->role == ROLE_WORDS;
		if (!may_read(settings, parameter->role))
			continue;
		plan.arguments[i] = plan_argument(parameter);
		if (parameter->role == ROLE_ADDRESS)
			plan.address = i;
		else if (parameter->role == ROLE_PATH && settings->mode != SUMMARY_PEER)
			plan.path = i;
		else if (parameter->role == ROLE_DESCRIPTOR)
			plan.descriptor = i;
	}
	return plan;
}
