# A superuser's DDL on idgen's tables does not crash the server, and stops at most
# that database.
use strict;
use warnings;

use Scenario;
use Test::More;

my $ALTERED = qr/has been altered/;
my $CLAIMS = 'idgen_catalog.claims';

# Sessions read the tables again only after a restart, or when rows change.
sub altered
{
	my ($node, $sql) = @_;

	$node->sql($sql);
	return $node->restart;
}

automatic_scenario 'another table in its place' => sub {
	my $node = server('main');
	my $first = $node->draw;
	my $like = 'LIKE idgen_catalog.aside';

	# From 17 on it can name an access method, though it has no storage.
	my %tables = (
		partitioned => "TABLE $CLAIMS ($like) PARTITION BY HASH (machine_id)"
		  . ($node->pg_version >= 17 ? ' USING heap' : ''),
		unlogged => "UNLOGGED TABLE $CLAIMS ($like)",
		generated => "TABLE $CLAIMS (LIKE head, kind text GENERATED ALWAYS AS ('member') STORED)",
		retyped => "TABLE $CLAIMS (LIKE head, kind integer)",
		narrower => "TABLE $CLAIMS (LIKE head)");

	$node->sql("CREATE TABLE head (LIKE $CLAIMS); ALTER TABLE head DROP kind");
	for my $kind (sort keys %tables)
	{
		altered($node, "ALTER TABLE $CLAIMS RENAME TO aside; CREATE $tables{$kind}");
		$node->refuses('55000', $ALTERED, $kind);
		$node->sql("DROP TABLE $CLAIMS; ALTER TABLE idgen_catalog.aside RENAME TO claims");
	}
	cmp_ok($node->draw, '>', $first, 'IDs flow once the table is back');
};

automatic_scenario 'a null in a column that claims to have none' => sub {
	my $node = server('main');
	my $first = $node->draw;

	$node->sql(
		"ALTER TABLE $CLAIMS ALTER holder DROP NOT NULL;
		 INSERT INTO $CLAIMS SELECT machine_id, NULL, label, layout, valid_from, valid_until,
			displaces, holder_term, layout_term, kind FROM $CLAIMS");
	$node->fails("ALTER TABLE $CLAIMS ALTER holder SET NOT NULL, ADD CHECK (snowflake_next() > 0)",
		'55000', $ALTERED, 'while NOT NULL is verified');

	$node->sql("ALTER TABLE $CLAIMS ADD NOT NULL holder NOT VALID") if $node->pg_version >= 18;
	$node->refuses('55000', $ALTERED, 'afterwards');
	$node->sql('DELETE FROM idgen_leases WHERE holder IS NULL');
	cmp_ok($node->draw, '>', $first, 'IDs flow once the row is gone');
};

automatic_scenario 'a column more' => sub {
	my $node = server('main');

	$node->sql("ALTER TABLE $CLAIMS ADD tenant integer NOT NULL");
	$node->fails('SELECT snowflake_next()', '55000', $ALTERED, 'one that idgen would have to fill');
	$node->sql("ALTER TABLE $CLAIMS ALTER tenant DROP NOT NULL");
	is($node->machine_id_of($node->draw), $node->sql('SELECT machine_id FROM idgen_leases'), 'any other is passed over');
};

automatic_scenario 'REPACK' => sub {
	my $node = server('main');
	my $first = $node->draw;

	# It would miss the rows that come meanwhile, as idgen keeps them from logical decoding.
	like($node->messages_of("REPACK (CONCURRENTLY) $CLAIMS"),
		qr/ERROR: .*cannot .* "claims".*identity/is, 'the server refuses to repack concurrently')
	  if $node->pg_version->major >= 19;
	altered($node, $node->pg_version->major >= 19 ? "REPACK $CLAIMS" : "VACUUM FULL $CLAIMS");
	is($node->sql('SELECT count(*) FROM idgen_leases'), 1, 'a plain rewrite keeps the row');
	cmp_ok($node->draw, '>', $first, 'and IDs flow');
};

automatic_scenario 'its trigger on a view' => sub {
	my $node = server('main');

	$node->draw;
	$node->fails(
		'CREATE VIEW v AS SELECT 1 AS a;
		CREATE TRIGGER t INSTEAD OF INSERT ON v FOR EACH ROW EXECUTE FUNCTION idgen_leases_receive();
		INSERT INTO v VALUES (1)', '39P01', qr/only for a trigger on idgen's tables/, 'an insert');
};

done_testing();
