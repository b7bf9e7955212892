/*
 * job.h
 *	  What a backfill works on, once it has been checked and locked.
 */
#ifndef IDGEN_BACKFILL_JOB_H
#define IDGEN_BACKFILL_JOB_H

#include "core/layout.h"

typedef struct Job
{
	Oid table;
	Oid root; /* the topmost table that it has the ID column from, or itself */
	const char *id_column;
	const char *time_column;
	Layout layout;
} Job;

/* Keeps other backfills and DDL out, but not the application's writes. */
extern Job job_begin(Oid table, const char *id_column, const char *time_column);

/* Commits the server to the layout, and checks the reserved machine ID. */
extern void job_claim_ids(const Job *job);

#endif
