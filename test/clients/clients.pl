# Runs each real client, directly and through PgBouncer, and compares what it
# read and wrote with what psql shows.
#
# A client gets samples as arguments: "id,customer,token,link". It inserts each
# as an order, finds it by each of the four values, and prints what it finds as
# psql -At would. Then it inserts a customer and an order for it, with keys from
# the defaults, and prints that order. Last, it prints a batch of 1000 IDs.
use strict;
use warnings;

use Files;
use IdgenNode;
use Manual;
use PgBouncer;
use PostgreSQL::Test::Utils;
use Test::More;

my $PYTHON = $ENV{CLIENT_PYTHON} // 'python3';
my @OUTBOX = ($PYTHON, '-B', 'test/clients/outbox.py');
my @JAVA = (
	qw(java -XX:-UsePerfData -XX:TieredStopAtLevel=1 -cp),
	$ENV{JDBC_JAR} // '/usr/share/java/postgresql.jar');

# By their headings in docs/clients.md, but for those in %elsewhere.
my %clients = (
	'node-postgres' => [ 'node', 'test/clients/node_postgres.js' ],
	'Drizzle' => [ 'node', 'test/clients/drizzle.js' ],
	'psycopg 3' => [ $PYTHON, '-B', 'test/clients/with_psycopg.py' ],
	'asyncpg' => [ $PYTHON, '-B', 'test/clients/with_asyncpg.py' ],
	'SQLAlchemy' => [ $PYTHON, '-B', 'test/clients/with_sqlalchemy.py' ],
	'JDBC' => [ @JAVA, 'test/clients/Jdbc.java' ]);
my %elsewhere = (Drizzle => 'Queries in Drizzle');

# Each side of the limits of 16, 32, 53 and 63 bits, and enough of them for
# drivers to prepare their statements.
my @IDS = qw(0 1 32767 32768 2147483647 2147483648 9007199254740992 9007199254740993
  175928847299117063 175928847299117064 1000000000000000001 4611686018427387905
  9223372036854775806 9223372036854775807);

my $node = IdgenNode->create('main',
	conf => "listen_addresses = '127.0.0.1'\nidgen.key_file = 'keys'");
my $password = $node->sql('SELECT gen_random_uuid()');

# Only the private socket is trusted, as any user can reach a loopback port.
replace_file($node->data_dir . '/pg_hba.conf',
	"local all all trust\nhost all app 127.0.0.1/32 scram-sha-256\n");
replace_file($node->data_dir . '/keys', 'c0ffee42' x 8);
chmod oct 600, $node->data_dir . '/keys';
$node->reload_and_wait;
$node->sql(examples('clients', 'Drivers')
	  . "CREATE ROLE app LOGIN PASSWORD '$password'; GRANT ALL ON customers, orders, parcels TO app;"
	  . 'GRANT SET ON PARAMETER idgen.key_file TO app');

my @samples = map {
	my ($id, $customer) = @IDS[ $_, -1 - $_ ];
	my ($token, $link) = split /\|/, $node->sql("SELECT uuid_v4_opaque(), snowflake_mask($id, 'orders')");

	{ argument => "$id,$customer,$token,$link", row => "$id|$customer|$token|{$id,$customer}" };
} 0 .. $#IDS;

sub url_of
{
	my ($port) = @_;
	return "postgresql://app:$password\@127.0.0.1:$port/postgres";
}

# Returns the lines that it printed.
sub run_client
{
	my ($name, $port, @command) = @_;
	my ($output, $errors);

	local $ENV{DATABASE_URL} = url_of($port);
	local $ENV{JDBC_URL} = "jdbc:postgresql://127.0.0.1:$port/postgres?user=app&password=$password";
	ok( IPC::Run::run(
			\@command,
			'<' => \undef, '>' => \$output, '2>' => \$errors,
			IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default)),
		"$name: it runs") or diag $errors;
	return split /\n/, $output;
}

sub check_client
{
	my ($name, $port, @command) = @_;

	$node->sql('TRUNCATE customers, orders, parcels');
	my @found = run_client($name, $port, @command, map { $_->{argument} } @samples);
	my @batch = split ' ', pop(@found) // '';
	my $defaulted = pop @found;

	is( $node->sql('SELECT * FROM orders WHERE related IS NOT NULL ORDER BY id'),
		join("\n", map { $_->{row} } @samples),
		"$name: it writes every digit");
	is_deeply(\@found, [ map { ($_->{row}) x 4 } @samples ], "$name: it finds and reads each row");
	is( $defaulted,
		$node->sql('SELECT orders.* FROM orders JOIN customers ON customers.id = customer'),
		"$name: it gets keys from defaults");
	is( $node->sql(
			'SELECT count(DISTINCT id), max(id) = (SELECT last_id FROM idgen_status) FROM unnest('
			  . "'{" . join(',', @batch) . "}'::bigint[]) id"),
		'1000|t', "$name: it gets a batch");
	return;
}

# Every paragraph of code in the manual is in the program, but for indentation.
my %pooler_options = section('clients', 'PgBouncer') =~ /^\| (.*?) \| `(.*?)`/mg;
is(join(',', sort keys %pooler_options), 'JDBC,asyncpg,psycopg 3', 'three need an option for PgBouncer');
for my $name (sort keys %clients)
{
	my $program = slurp_file($clients{$name}[-1]) =~ s/^ +//mgr;
	my @examples = examples('clients', $elsewhere{$name} // $name);
	my @paragraphs = map { split /\n\n+/, s/^ +//mgr } @examples;

	is_deeply([ grep { index($program, $_) < 0 } @paragraphs, $pooler_options{$name} // () ],
		[], "$name: the manual's lines are the program's");
}

check_client($_, $node->port, @{ $clients{$_} }) for sort keys %clients;
note run_client('JSON in Node.js', $node->port, 'node', 'test/clients/json.js');
run_client("npm's ID packages", $node->port, 'node', 'test/clients/schemes.js');
run_client('masks in Python', $node->port, $PYTHON, '-B', 'test/clients/masking.py');

my ($outbox_sql) = examples('snowflakes', 'Following a table');
my ($consumers_sql, $consumer) = examples('snowflakes', 'An outbox consumer');
$node->sql($outbox_sql . $consumers_sql
	  . 'GRANT SELECT, INSERT, DELETE ON outbox TO app; GRANT SELECT, UPDATE ON consumers TO app');
ok(index(slurp_file($OUTBOX[-1]), $consumer) >= 0, "the manual's outbox consumer is the program's");
run_client('the outbox consumer', $node->port, @OUTBOX);

# Each transaction gets the next of three backends, so no client can lean on a
# session of its own.
my $bouncer = PgBouncer->start($node, 'app', $password,
	examples('clients', 'PgBouncer') . 'server_round_robin = 1');
my @holders =
  map { $node->background_psql('postgres', extra_params => [ '-d', url_of($bouncer->port) ]) } 1 .. 3;
$_->query_safe('BEGIN; SELECT 1;') for @holders;
$_->query_safe('COMMIT;') for @holders;
my %backends = map { $holders[0]->query_safe('SELECT pg_backend_pid();') => 1 } 1 .. 3;
is(scalar keys %backends, 3, 'PgBouncer moves a client from backend to backend');
$_->quit for @holders;

local $ENV{POOLED} = 1;
check_client("$_ through PgBouncer", $bouncer->port, @{ $clients{$_} }) for sort keys %clients;
run_client('the outbox consumer through PgBouncer', $bouncer->port, @OUTBOX);

done_testing();
