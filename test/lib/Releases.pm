# The releases in test/upgrade/releases, and the database that each one stores.
package Releases;

use strict;
use warnings;

use Exporter 'import';
use File::Basename;
use PostgreSQL::Test::Utils;
use Test::More;
use version;

our @EXPORT = qw(releases release_file rows_of interface_of check_database);

# The oldest first.
sub releases
{
	my @releases = sort { version->parse($a) <=> version->parse($b) }
	  map { basename $_ } glob 'test/upgrade/releases/*';
	return @releases ? @releases : die 'found no release';
}

sub release_file
{
	my ($release, $name) = @_;
	return slurp_file("test/upgrade/releases/$release/$name");
}

sub rows_of
{
	my ($node, $database) = @_;
	return $node->sql(
		'SELECT * FROM keys ORDER BY id; SELECT tableoid::regclass, * FROM events ORDER BY id;
		 SELECT * FROM adopted ORDER BY id; SELECT * FROM summary', $database);
}

sub interface_of
{
	my ($node, $database) = @_;
	return [ split /\n/, $node->sql(slurp_file('sql/interface.sql'), $database) ];
}

# After an upgrade: indexes find the old rows, and the defaults make new ones.
sub check_database
{
	my ($node, $database, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $count = $node->sql('SELECT count(*) FROM keys', $database);

	for my $column (qw(typed ulid version layout))
	{
		is( $node->sql(
				"SET enable_seqscan = off; SELECT count(*) FROM keys wanted
				 WHERE (SELECT true FROM keys WHERE $column = wanted.$column LIMIT 1)", $database),
			$count,
			"$name: an index finds each $column");
	}
	is( $node->sql(
			'CREATE EXTENSION amcheck;
			 SELECT count(bt_index_check(indexrelid, heapallindexed => true)) > 10
			 FROM pg_index JOIN pg_class ON oid = indexrelid
			 WHERE indrelid = \'keys\'::regclass AND pg_indexam_has_property(relam, \'can_unique\')', $database),
		't',
		"$name: the B-trees are sound");
	is( $node->sql(
			'SELECT bool_and(snowflake_from_base62(code) = id AND snowflake_from_base32(short_code) = id) FROM keys',
			$database),
		't',
		"$name: text forms decode");
	is( $node->sql(
			'WITH new AS (INSERT INTO keys SELECT FROM generate_series(1, 500) RETURNING *)
			 SELECT count(*) FROM new WHERE id > (SELECT max(id) FROM keys) AND ticket > (SELECT max(ticket) FROM keys);
			 INSERT INTO events (key_id) SELECT max(id) FROM keys RETURNING tableoid::regclass;
			 INSERT INTO adopted DEFAULT VALUES RETURNING id > 2^32', $database),
		"500\nnew_events\nt",
		"$name: every default works");
	return;
}

1;
