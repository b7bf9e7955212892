/*
 * holder.c
 *	  Makes and compares holders.  They are stored in idgen_leases and the state
 *	  file, so what goes into each hash must never change.
 *
 * Pure C.
 */
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "snowflake/holder.h"
#include "util/bytes.h"

#define HASH_DIGITS 16

/* Folds some bytes into a hash, so that facts can be chained. */
static uint64_t
mix_bytes(uint64_t hash, const void *bytes, size_t length)
{
	uint8_t key[crypto_generichash_KEYBYTES_MIN] = {0};
	uint8_t digest[crypto_generichash_BYTES_MIN];

	bytes_put64(key, hash);
	crypto_generichash(digest, sizeof(digest), bytes, length, key, sizeof(key));
	return bytes_get64(digest);
}

static uint64_t
mix_text(uint64_t hash, const char *text)
{
	return mix_bytes(hash, text, strlen(text));
}

static uint64_t
mix_number(uint64_t hash, uint64_t number)
{
	uint8_t bytes[8];

	bytes_put64(bytes, number);
	return mix_bytes(hash, bytes, sizeof(bytes));
}

Holder
holder_from_facts(const HolderFacts *facts)
{
	uint64_t host = mix_text(0, facts->host);
	Holder holder;

	/*
	 * Hosts that are set up alike have the same inode numbers, so add the
	 * creation time or, failing that, the host.
	 */
	holder.directory = mix_number(
		facts->created_ns != 0 ? facts->created_ns : host, facts->inode);
	holder.host_path = mix_text(host, facts->path);

	holder.server = mix_number(holder.host_path, holder.directory);
	holder.server = mix_number(holder.server, facts->system_identifier);
	holder.server = mix_number(holder.server, facts->timeline);

	/*
	 * The address tells clones of one disk apart.  It stays out of the other
	 * two hashes, so that a server with a new network card is still its own
	 * successor.  Without an address, the holder is the one that 0.1.0 made.
	 */
	if (facts->hardware_address != 0)
		holder.server = mix_number(holder.server, facts->hardware_address);
	return holder;
}

uint64_t
holder_boot(const Holder *holder, const char *boot_id, uint64_t device)
{
	return mix_number(mix_text(holder->directory, boot_id), device) | 1;
}

HolderMatch
holder_match(const Holder *a, const Holder *b)
{
	if (holder_equal(a, b))
		return HOLDER_SELF;
	if (a->directory == b->directory || a->host_path == b->host_path)
		return HOLDER_PREDECESSOR;
	return HOLDER_OTHER;
}

uint32_t
holder_digest(const Holder *holder)
{
	return (uint32_t) (holder->directory << 16 | (holder->host_path & 0xffff));
}

bool
holder_digest_is_other(const Holder *self, uint32_t digest)
{
	uint32_t difference = holder_digest(self) ^ digest;

	return difference >> 16 != 0 && (difference & 0xffff) != 0;
}

Holder
holder_from_digest(uint32_t digest)
{
	return (Holder){.server = digest,
					.directory = digest >> 16,
					.host_path = digest & 0xffff};
}

void
holder_format(const Holder *holder, char text[HOLDER_TEXT_SIZE])
{
	(void) snprintf(text, HOLDER_TEXT_SIZE,
					"%016" PRIx64 "-%016" PRIx64 "-%016" PRIx64, holder->server,
					holder->directory, holder->host_path);
}

/* Not sodium_hex2bin(), which is slow so as to take constant time. */
static bool
read_hash(const char *text, char terminator, uint64_t *hash)
{
	static const uint8_t value_plus_one[UINT8_MAX + 1] = {
		['0'] = 1,	['1'] = 2,	['2'] = 3,	['3'] = 4,	['4'] = 5,	['5'] = 6,
		['6'] = 7,	['7'] = 8,	['8'] = 9,	['9'] = 10, ['a'] = 11, ['b'] = 12,
		['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16};
	uint64_t value = 0;

	for (int i = 0; i < HASH_DIGITS; i++)
	{
		unsigned entry = value_plus_one[(uint8_t) text[i]];

		if (entry == 0)
			return false;
		value = value << 4 | (entry - 1);
	}
	*hash = value;
	return text[HASH_DIGITS] == terminator;
}

Holder
holder_from_text(const char *text)
{
	Holder holder;

	if (!read_hash(text, '-', &holder.server) ||
		!read_hash(text + HASH_DIGITS + 1, '-', &holder.directory) ||
		!read_hash(text + HASH_DIGITS + 1 + HASH_DIGITS + 1, '\0',
				   &holder.host_path) ||
		holder_is_nobody(&holder))
		holder.server = holder.directory = holder.host_path = mix_text(0, text);
	return holder;
}
