/*
 * migrate.h
 *	  The command pg_idgen migrate.
 */
#ifndef IDGEN_CLI_MIGRATE_MIGRATE_H
#define IDGEN_CLI_MIGRATE_MIGRATE_H

extern int migrate_main(int argc, char **argv);

#endif
