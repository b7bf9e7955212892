/*
 * holder.c
 *	  Names servers, and compares the names.  They are stored in idgen_leases
 *	  and the state file, so what goes into each hash must never change.
 */
#include "holder.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "bytes.h"

/* Folds some bytes into a hash, so that facts can be chained. */
static uint64_t
mix_bytes(uint64_t hash, const void *bytes, size_t length)
{
	uint8_t key[crypto_generichash_KEYBYTES_MIN] = {0};
	uint8_t digest[crypto_generichash_BYTES_MIN];
	uint8_t *key_cursor = key;
	const uint8_t *digest_cursor = digest;

	bytes_put(&key_cursor, 8, hash);
	crypto_generichash(digest, sizeof(digest), bytes, length, key, sizeof(key));
	return bytes_get(&digest_cursor, 8);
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
	uint8_t *cursor = bytes;

	bytes_put(&cursor, 8, number);
	return mix_bytes(hash, bytes, sizeof(bytes));
}

Holder
holder_from_facts(const HolderFacts *facts)
{
	uint64_t host = mix_text(0, facts->host);
	Holder holder;

	/* Hosts that are set up alike have the same inode numbers. */
	holder.directory = mix_number(
		facts->created_ns != 0 ? facts->created_ns : host, facts->inode);
	holder.place = mix_text(host, facts->path);

	holder.server = mix_number(holder.place, holder.directory);
	holder.server = mix_number(holder.server, facts->system_identifier);
	holder.server = mix_number(holder.server, facts->timeline);
	return holder;
}

uint64_t
holder_boot(const Holder *holder, const char *boot_id, uint64_t device)
{
	return mix_number(mix_text(holder->directory, boot_id), device) | 1;
}

Kinship
holder_kinship(const Holder *a, const Holder *b)
{
	if (holder_equal(a, b))
		return KIN_SAME_SERVER;
	if (a->directory == b->directory || a->place == b->place)
		return KIN_SAME_PLACE;
	return KIN_STRANGER;
}

void
holder_format(const Holder *holder, char text[HOLDER_TEXT_SIZE])
{
	(void) snprintf(text, HOLDER_TEXT_SIZE,
					"%016" PRIx64 "-%016" PRIx64 "-%016" PRIx64, holder->server,
					holder->directory, holder->place);
}

Holder
holder_from_text(const char *text)
{
	uint8_t bytes[3 * 8];
	const uint8_t *cursor = bytes;
	size_t length;
	Holder holder;

	if (sodium_hex2bin(bytes, sizeof(bytes), text, strlen(text), "-", &length,
					   NULL) != 0 ||
		length != sizeof(bytes) || sodium_is_zero(bytes, 8))
	{
		holder.server = holder.directory = holder.place = mix_text(0, text);
		return holder;
	}
	holder.server = bytes_get(&cursor, 8);
	holder.directory = bytes_get(&cursor, 8);
	holder.place = bytes_get(&cursor, 8);
	return holder;
}
