#include "daemon/sandbox/netns/netns_rules.h"

#include "base/memory.h"
#include "daemon/sandbox/netns/netlink.h"
#include "daemon/sandbox/netns/netns_links.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <stdalign.h>

/* Include the C library's headers first, or the kernel's headers conflict with them. */
#include <libnftnl/chain.h>
#include <libnftnl/expr.h>
#include <libnftnl/rule.h>
#include <libnftnl/table.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter_ipv4.h>

#define TABLE "keymoat"

/* One nftables transaction. It takes less than 2 KiB, and 512 bytes for each forwarded port. */
struct batch {
	alignas(struct nlmsghdr) char room[8192 + 512 * SETTING_FORWARDS_MAX];
	size_t length;
	struct nlmsghdr *last;
};

struct chain {
	const char *name, *type;
	uint32_t hook;
	int32_t priority;
};

static const struct chain divert = {"divert", "nat", NF_INET_LOCAL_OUT, NF_IP_PRI_NAT_DST};
static const struct chain seal = {"seal", "filter", NF_INET_POST_ROUTING, NF_IP_PRI_FILTER};

/* Finishes the last message, and returns the place for the next one. */
static char *batch_next(struct batch *batch)
{
	batch->length += batch->last->nlmsg_len;
	batch->last = (struct nlmsghdr *)(void *)(batch->room + batch->length);
	return batch->room + batch->length;
}

static struct nlmsghdr *batch_add(struct batch *batch, uint16_t type, uint16_t flags)
{
	return nftnl_nlmsg_build_hdr(batch_next(batch), type, NFPROTO_INET, flags, 0);
}

static void put_table(struct batch *batch, uint16_t type, uint16_t flags)
{
	struct nftnl_table *table = memory_require(nftnl_table_alloc());

	nftnl_table_set_str(table, NFTNL_TABLE_NAME, TABLE);
	nftnl_table_nlmsg_build_payload(batch_add(batch, type, flags), table);
	nftnl_table_free(table);
}

static void put_chain(struct batch *batch, const struct chain *wanted)
{
	struct nftnl_chain *chain = memory_require(nftnl_chain_alloc());

	nftnl_chain_set_str(chain, NFTNL_CHAIN_TABLE, TABLE);
	nftnl_chain_set_str(chain, NFTNL_CHAIN_NAME, wanted->name);
	nftnl_chain_set_str(chain, NFTNL_CHAIN_TYPE, wanted->type);
	nftnl_chain_set_u32(chain, NFTNL_CHAIN_HOOKNUM, wanted->hook);
	nftnl_chain_set_s32(chain, NFTNL_CHAIN_PRIO, wanted->priority);
	nftnl_chain_nlmsg_build_payload(batch_add(batch, NFT_MSG_NEWCHAIN, NLM_F_CREATE), chain);
	nftnl_chain_free(chain);
}

/* Takes over `rule`. */
static void put_rule(struct batch *batch, const struct chain *chain, struct nftnl_rule *rule)
{
	nftnl_rule_set_str(rule, NFTNL_RULE_TABLE, TABLE);
	nftnl_rule_set_str(rule, NFTNL_RULE_CHAIN, chain->name);
	nftnl_rule_nlmsg_build_payload(batch_add(batch, NFT_MSG_NEWRULE, NLM_F_CREATE | NLM_F_APPEND),
	                               rule);
	nftnl_rule_free(rule);
}

static struct nftnl_expr *add_step(struct nftnl_rule *rule, const char *kind)
{
	struct nftnl_expr *step = memory_require(nftnl_expr_alloc(kind));

	nftnl_rule_add_expr(rule, step);
	return step;
}

static void load_meta(struct nftnl_rule *rule, enum nft_meta_keys key)
{
	struct nftnl_expr *step = add_step(rule, "meta");

	nftnl_expr_set_u32(step, NFTNL_EXPR_META_KEY, key);
	nftnl_expr_set_u32(step, NFTNL_EXPR_META_DREG, NFT_REG_1);
}

static void load_header(struct nftnl_rule *rule, enum nft_payload_bases header, uint32_t offset,
                        uint32_t length)
{
	struct nftnl_expr *step = add_step(rule, "payload");

	nftnl_expr_set_u32(step, NFTNL_EXPR_PAYLOAD_BASE, header);
	nftnl_expr_set_u32(step, NFTNL_EXPR_PAYLOAD_OFFSET, offset);
	nftnl_expr_set_u32(step, NFTNL_EXPR_PAYLOAD_LEN, length);
	nftnl_expr_set_u32(step, NFTNL_EXPR_PAYLOAD_DREG, NFT_REG_1);
}

static void compare(struct nftnl_rule *rule, enum nft_cmp_ops how, const void *value, uint32_t size)
{
	struct nftnl_expr *step = add_step(rule, "cmp");

	nftnl_expr_set_u32(step, NFTNL_EXPR_CMP_SREG, NFT_REG_1);
	nftnl_expr_set_u32(step, NFTNL_EXPR_CMP_OP, how);
	nftnl_expr_set(step, NFTNL_EXPR_CMP_DATA, value, size);
}

static struct nftnl_rule *rule_for_ipv4(uint8_t protocol)
{
	struct nftnl_rule *rule = memory_require(nftnl_rule_alloc());

	load_meta(rule, NFT_META_NFPROTO);
	compare(rule, NFT_CMP_EQ, &(uint8_t){NFPROTO_IPV4}, 1);
	load_meta(rule, NFT_META_L4PROTO);
	compare(rule, NFT_CMP_EQ, &protocol, 1);
	return rule;
}

static void put_redirect(struct batch *batch, struct nftnl_rule *rule, uint16_t port)
{
	struct nftnl_expr *step = add_step(rule, "immediate");

	nftnl_expr_set_u32(step, NFTNL_EXPR_IMM_DREG, NFT_REG_1);
	nftnl_expr_set_u16(step, NFTNL_EXPR_IMM_DATA, htons(port));
	nftnl_expr_set_u32(add_step(rule, "redir"), NFTNL_EXPR_REDIR_REG_PROTO_MIN, NFT_REG_1);
	put_rule(batch, &divert, rule);
}

static void put_dns_rule(struct batch *batch, uint8_t protocol, uint16_t port)
{
	struct nftnl_rule *rule = rule_for_ipv4(protocol);

	/* The destination port has the same offset in TCP as in UDP. */
	load_header(rule, NFT_PAYLOAD_TRANSPORT_HEADER, offsetof(struct udphdr, uh_dport), 2);
	compare(rule, NFT_CMP_EQ, &(uint16_t){htons(NETNS_DNS_PORT)}, 2);
	put_redirect(batch, rule, port);
}

static void put_transparent_rule(struct batch *batch, uint16_t port)
{
	struct nftnl_rule *rule = rule_for_ipv4(IPPROTO_TCP);

	load_header(rule, NFT_PAYLOAD_NETWORK_HEADER, offsetof(struct iphdr, daddr), 1);
	compare(rule, NFT_CMP_NEQ, &(uint8_t){IN_LOOPBACKNET}, 1);
	put_redirect(batch, rule, port);
}

static void put_forward_rule(struct batch *batch, uint16_t forwarded, uint16_t port)
{
	struct nftnl_rule *rule = rule_for_ipv4(IPPROTO_TCP);

	load_header(rule, NFT_PAYLOAD_NETWORK_HEADER, offsetof(struct iphdr, daddr), 4);
	compare(rule, NFT_CMP_EQ, &(uint32_t){htonl(INADDR_LOOPBACK)}, 4);
	load_header(rule, NFT_PAYLOAD_TRANSPORT_HEADER, offsetof(struct udphdr, uh_dport), 2);
	compare(rule, NFT_CMP_EQ, &(uint16_t){htons(forwarded)}, 2);
	put_redirect(batch, rule, port);
}

static void put_drop_rule(struct batch *batch)
{
	struct nftnl_rule *rule = memory_require(nftnl_rule_alloc());

	load_meta(rule, NFT_META_OIF);
	compare(rule, NFT_CMP_NEQ, &(uint32_t){LOOPBACK_INDEX}, 4);
	struct nftnl_expr *step = add_step(rule, "immediate");
	nftnl_expr_set_u32(step, NFTNL_EXPR_IMM_DREG, NFT_REG_VERDICT);
	nftnl_expr_set_u32(step, NFTNL_EXPR_IMM_VERDICT, NF_DROP);
	put_rule(batch, &seal, rule);
}

static bool commit_table(uint16_t transparent_port, uint16_t dns_port,
                         const struct settings *settings, bool replace)
{
	struct batch batch = {0};

	batch.last = nftnl_batch_begin(batch.room, 0);
	if (replace)
		put_table(&batch, NFT_MSG_DELTABLE, 0);
	put_table(&batch, NFT_MSG_NEWTABLE, NLM_F_EXCL);
	put_chain(&batch, &divert);
	put_dns_rule(&batch, IPPROTO_UDP, dns_port);
	put_dns_rule(&batch, IPPROTO_TCP, dns_port);
	put_transparent_rule(&batch, transparent_port);
	SETTINGS_EACH (forward, settings, SETTING_FORWARD)
		if (settings_forward(settings, setting_ports(forward).inside) == forward)
			put_forward_rule(&batch, setting_ports(forward).inside, transparent_port);
	put_chain(&batch, &seal);
	put_drop_rule(&batch);
	batch.last->nlmsg_flags |= NLM_F_ACK;
	nftnl_batch_end(batch_next(&batch), 0);

	struct slice messages = slice_make(batch.room, batch.length + batch.last->nlmsg_len);
	return netlink_exchange(NETLINK_NETFILTER, messages, NULL, NULL);
}

bool rules_install(uint16_t transparent_port, uint16_t dns_port, const struct settings *settings,
                   struct error *error)
{
	/* A deletion makes the kernel wait for an RCU grace period, so first try without one. */
	return commit_table(transparent_port, dns_port, settings, false) ||
	       (errno == EEXIST && commit_table(transparent_port, dns_port, settings, true)) ||
	       error_set_errno(error, "cannot add the table " TABLE);
}
