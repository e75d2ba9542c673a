// SPDX-License-Identifier: GPL-2.0
/*
 * Only BTF tells what a function takes and returns. clang leaves it to the caller
 * to extend the result, so the bits of r0 above the return type hold anything.
 */
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "signature.h"

/* What the kernel's own hooks pass to their programs. */
static const char *const contexts[] = {
	"__sk_buff", "bpf_cgroup_dev_ctx", "bpf_nf_ctx", "bpf_perf_event_data",
	"bpf_raw_tracepoint_args", "bpf_sk_lookup", "bpf_sock", "bpf_sock_addr", "bpf_sock_ops",
	"bpf_sockopt", "bpf_sysctl", "pt_regs", "sk_buff", "sk_msg_md", "sk_reuseport_md",
	"user_pt_regs", "xdp_buff", "xdp_md",
};

/* Without its typedefs and qualifiers. NULL if it is void or unknown. */
static const struct btf_type *plain_type(const struct btf *btf, u32 id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	/* Damaged BTF may have a cycle. */
	for (u32 steps = btf__type_cnt(btf); type && steps; steps--) {
		if (!btf_is_mod(type) && !btf_is_typedef(type))
			return btf_is_void(type) ? NULL : type;
		type = btf__type_by_id(btf, type->type);
	}
	return NULL;
}

static const char *name_at(const struct btf *btf, u32 offset)
{
	return btf__name_by_offset(btf, offset) ?: "";
}

static bool is_integer(const struct btf_type *type)
{
	return type && (btf_is_int(type) || btf_is_any_enum(type)) && type->size &&
	       type->size <= sizeof(u64);
}

static bool is_pointer(const struct btf_type *type)
{
	return type && btf_is_ptr(type);
}

/* Programs often declare the start of a context themselves, under a name of their own. */
static bool is_context(const struct btf *btf, const struct btf_type *type)
{
	if (!type || !(btf_is_struct(type) || btf_is_fwd(type)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++)
		if (!strcmp(name_at(btf, type->name_off), contexts[i]))
			return true;
	for (int i = 1; btf_is_struct(type) && i < btf_vlen(type); i++)
		if (!strcmp(name_at(btf, btf_members(type)[i - 1].name_off), "data") &&
		    !strcmp(name_at(btf, btf_members(type)[i].name_off), "data_end"))
			return true;
	return false;
}

/* What keeps a function from being a handler, or NULL. */
static const char *flaw_of(const struct btf *btf, const struct btf_type *prototype)
{
	const struct btf_type *result = plain_type(btf, prototype->type);
	const struct btf_param *parameters = btf_params(prototype);
	int count = btf_vlen(prototype);

	if (!result)
		return "returns nothing";
	if (!is_integer(result) && !is_pointer(result))
		return "does not return an integer of at most 64 bits";
	if (count > 2)
		return "has more than two parameters";
	if (count > 0 && !is_pointer(plain_type(btf, parameters[0].type)))
		return "does not take a pointer first";
	if (count > 1 && is_pointer(plain_type(btf, parameters[1].type)))
		return "takes a second pointer, where a handler gets the length";
	if (count > 1 && !is_integer(plain_type(btf, parameters[1].type)))
		return "does not take an integer second";
	return NULL;
}

static int check_prototype(const struct btf *btf, const struct btf_type *prototype,
			   const char *function)
{
	const struct btf_type *first = NULL, *pointee = NULL;
	const char *flaw = flaw_of(btf, prototype);

	if (btf_vlen(prototype))
		first = plain_type(btf, btf_params(prototype)->type);
	if (is_pointer(first))
		pointee = plain_type(btf, first->type);
	if (is_context(btf, pointee))
		return pju_fail(EOPNOTSUPP, "%s() takes the kernel's context, struct %s; %s",
				function, name_at(btf, pointee->name_off), PJU_USE_BOOST);
	if (flaw)
		return pju_fail(EINVAL, "%s() %s; declare it as 'int %s(%s)'", function, flaw,
				function, "unsigned char *packet, unsigned long length");
	return 0;
}

static u8 width_of(const struct btf_type *type)
{
	if (is_pointer(type))
		return 64;
	return btf_is_int(type) && btf_int_encoding(type) & BTF_INT_BOOL ? 1 : 8 * type->size;
}

/* With -gline-tables-only, clang names each function but gives it no prototype. */
static const struct btf_type *prototype_of(const struct btf *btf, const char *function)
{
	int id = btf__find_by_name_kind(btf, function, BTF_KIND_FUNC);
	const struct btf_type *prototype;

	if (id < 0)
		return NULL;
	prototype = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	return prototype && btf_is_func_proto(prototype) ? prototype : NULL;
}

int pju_read_signature(struct pju_bytes bytes, struct pju_program *program)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct btf *btf = btf__new(bytes.data, bytes.size);
	const struct btf_type *prototype;
	int err = 0;

	libbpf_set_print(print);
	if (!btf)
		return pju_fail(errno, "its BTF is damaged, or too new for this libbpf: %m");
	prototype = prototype_of(btf, program->function);
	if (prototype) {
		err = check_prototype(btf, prototype, program->function);
		if (!err)
			pju_set_result_bits(program, width_of(plain_type(btf, prototype->type)));
	}
	btf__free(btf);
	return err;
}
