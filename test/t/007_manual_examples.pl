# Runs every block of SQL in the manual, as a reader would: each page in order
# on a new server. No block may raise an error or a warning. Comments on the
# lines right below a statement are its rows, and are compared.
use strict;
use warnings;

use Fleet;
use IdgenNode;
use Manual qw(:DEFAULT pages code_blocks);
use Portable;
use PostgreSQL::Test::Utils;
use Test::More;

# Sections whose SQL needs other software, and the tests that run it instead.
my %RUN_ELSEWHERE = ('docs/snowflakes.md: With pg_partman' => 'test/services/queries.pl');
my %left_out;

# What a section takes for granted. Before its SQL, "sql" is run and "before" is
# called with the server. "edit" changes the SQL in $_, and "after" follows it.
my %FIXTURES = (
	'docs/clients.md: Prisma' => { sql => 'DROP TABLE orders, parcels' },
	'docs/getting-started.md: Schemas and privileges' => { sql => 'DROP EXTENSION idgen CASCADE' },
	'docs/migrating.md: Choosing the epoch' => {
		sql => 'CREATE ROLE shop_owner; CREATE ROLE shop_app; CREATE ROLE shop_reports;'
		  . slurp_file('test/lib/shop.sql')
	},
	'docs/migrating.md: Replacing serial keys' => {
		sql => q{CREATE TABLE reviews (id serial PRIMARY KEY, written_at timestamptz DEFAULT now());
			CREATE TABLE votes (review_id integer REFERENCES reviews);
			INSERT INTO reviews (written_at) VALUES ('2019-05-06'), ('2019-01-02');
			SELECT idgen_adopt('reviews', 'id');
			INSERT INTO reviews DEFAULT VALUES;
			INSERT INTO votes SELECT id FROM reviews},
		after => sub {
			is( $_[0]->sql(
					'SELECT old_id, snowflake_time(id)::date FROM reviews JOIN votes ON review_id = id
					 WHERE old_id IS NOT NULL ORDER BY id'),
				"2|2019-01-02\n1|2019-05-06",
				'only serial keys are replaced, and their references follow');
		}
	},
	'docs/managed.md: As a coordinator' => { before => sub { $_[0]->safe_psql('postgres', 'CREATE ROLE idgen_keeper') } },
	"docs/other-ids.md: The database's keys" => { sql => 'CREATE ROLE web' },
	'docs/other-ids.md: A key file' => { sql => 'DROP SCHEMA idgen_keys CASCADE', before => \&make_key },
	'docs/other-ids.md: Tickets from a coordinator' => { sql => 'CREATE ROLE idgen_keeper; CREATE ROLE app' },
	'docs/other-ids.md: Continuing from imported values' =>
	  { sql => 'CREATE TABLE documents AS SELECT lamport_next() AS version' },
	'docs/running.md: From a database' => {
		sql => 'CREATE TABLE orders (id snowflake PRIMARY KEY DEFAULT snowflake_next(), token uuid DEFAULT uuid_v4_opaque());
			INSERT INTO orders DEFAULT VALUES',
		after => sub {
			is($_[0]->sql('INSERT INTO orders DEFAULT VALUES; SELECT max(id) - min(id), count(token) FROM orders'),
				'1|2', 'without idgen, keys go on above the last Snowflake ID');
		}
	},
	'docs/several-servers.md: Joining a fleet' => {
		edit => sub { s/'host=[^']*'/"'" . conninfo_of($_[0]) . "'"/e },
		after => \&wait_for_lease
	});

my $MARK = 'the rows above:';

sub make_key
{
	my ($node) = @_;
	my ($command) = examples('other-ids', 'A key file');

	return system_or_bail('sh', '-c', "cd \"\$0\" && $command", $node->data_dir);
}

# The block as a script that marks each result that the page shows, and those
# results. Its lines have the numbers that they have in the page.
sub script_of
{
	my ($block) = @_;
	my @results;
	my $script = $block->{code} =~ s{;(?: +--.*)?\n\K(?:-- .*\n)+}{
		my $comments = $&;
		push @results, [ $comments =~ /^-- (.*)/mg ];
		"\\echo $MARK :ROW_COUNT" . "\n" x @{ $results[-1] }
	}ger;

	return "\n" x ($block->{line} - 1) . $script, @results;
}

sub marked_results
{
	my ($output) = @_;
	my @lines = split /\n/, $output;

	return map { $lines[$_] =~ /^$MARK (\d+)/ ? [ @lines[ $_ - $1 .. $_ - 1 ] ] : () } 0 .. $#lines;
}

sub run_block
{
	my ($node, $block, $name) = @_;
	my ($script, @results) = script_of($block);
	my $reloads = $script =~ /pg_reload_conf/;
	my $loaded = $reloads && $node->sql('SELECT pg_conf_load_time()');

	die "$name names a host; give it a fixture that puts the test's own server there"
	  if grep { $_ ne $node->host } $script =~ m{(?:\bhost(?:addr)?=|://)([^\s']+)}g;

	my ($status, $output, $errors) = $node->psql('postgres', $script,
		extra_params => [ '--field-separator', ' | ' ]);

	ok($status == 0 && $errors !~ /WARNING/, "$name runs") or return diag $errors;
	is_deeply([ marked_results($output) ], \@results, "$name gives the rows that it shows")
	  if @results;
	$node->wait_for_sql("SELECT pg_conf_load_time() <> '$loaded'") if $reloads;
	return;
}

sub server_for
{
	my ($page, @blocks) = @_;
	return Portable->create('portable') if $page eq 'docs/managed.md';

	my $node = IdgenNode->create($page =~ s/\W/_/gr, empty => 1);
	$node->start;
	$node->sql('CREATE EXTENSION idgen')
	  if !grep { $_->{code} =~ /^CREATE EXTENSION idgen\b/m } @blocks;
	return $node;
}

sub run_page
{
	my ($page, @blocks) = @_;
	my $node = server_for($page, @blocks);

	for my $block (@blocks)
	{
		my $name = "$page:$block->{line} ($block->{heading})";
		my $fixture = delete $FIXTURES{"$page: $block->{heading}"} // {};

		$node->sql($fixture->{sql}) if $fixture->{sql};
		$fixture->{before}->($node) if $fixture->{before};
		if ($fixture->{edit})
		{
			$fixture->{edit}->($node) or die "the fixture no longer fits $name" for $block->{code};
		}
		run_block($node, $block, $name);
		$fixture->{after}->($node) if $fixture->{after};
	}
	$node->stop('immediate');
	return $node->clean_node;
}

sub is_run_elsewhere
{
	my ($page, $heading) = @_;
	my $test = $RUN_ELSEWHERE{"$page: $heading"} or return 0;

	$left_out{"$page: $heading"} = 1;
	like(slurp_file($test), qr/examples\('[\w-]+', '\Q$heading\E'\)/, "$test runs $page: $heading");
	return 1;
}

for my $page (pages())
{
	my @blocks =
	  grep { $_->{language} eq 'sql' && !is_run_elsewhere($page, $_->{heading}) } code_blocks($page);

	run_page($page, @blocks) if @blocks;
}

is_deeply([ sort keys %left_out ], [ sort keys %RUN_ELSEWHERE ], 'each section that is left to another test has SQL');
is(join(', ', sort keys %FIXTURES), '', 'each fixture is used');

done_testing();
