/*
 * lease_tuple.h
 *	  The columns of idgen_leases, and its rows as heap tuples.
 */
#ifndef IDGEN_LEASE_TUPLE_H
#define IDGEN_LEASE_TUPLE_H

#include "access/htup.h"
#include "access/skey.h"
#include "utils/relcache.h"

#include "core/lease_row.h"

extern void raise_table_altered(void);
extern bool lease_tuple_fits(Relation table);
extern LeaseRow lease_tuple_read(Relation table, HeapTuple tuple);
extern HeapTuple lease_tuple_form(Relation table, const LeaseRow *row);

/* Finds the rows of one machine ID in a scan. */
extern ScanKeyData lease_tuple_key(int32 machine_id);

#endif
