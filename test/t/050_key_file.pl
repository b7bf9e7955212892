# Masks and slugs under idgen.key_file: the steps in docs/other-ids.md, rotation, and
# files as people save them or get them wrong.
use strict;
use warnings;

use Encode 'encode';
use Errno 'EIO';
use Files;
use IdgenNode;
use Manual;
use POSIX 'mkfifo';
use PostgreSQL::Test::Utils;
use Test::More;
use Wait;

my $node = IdgenNode->create('main', faulty_disk => 1, conf => 'fsync = off');
my $path = $node->data_dir . '/idgen.keys';
my ($OLD, $NEW) = ('5ec2e7' . 'a1' x 29, '5ec2e7' . 'b2' x 29);
my $FOR_SLUGS = '5ec2e7' . 'd4' x 29;
my $MASK = 'SELECT snowflake_mask(7)';
my $SLUG = 'SELECT snowflake_to_slug(7)';

sub save
{
	my ($bytes, $mode) = @_;
	replace_file($path, $bytes);
	chmod $mode // oct 600, $path or die "chmod: $!";
	return;
}

sub mask_under
{
	my ($key) = @_;
	return $node->sql("SELECT snowflake_mask(7, '', '\\x$key')");
}

sub slug_under
{
	my ($key) = @_;
	return $node->sql("SELECT snowflake_to_slug(7, '', '\\x$key')");
}

my ($old_mask, $new_mask) = map { mask_under($_) } $OLD, $NEW;
my $UNMASK = "SELECT snowflake_unmask('$old_mask'), snowflake_unmask('$new_mask')";

# The manual's steps.
$node->fails($_, '55000', qr/without a key/, "no key file: $_") for $MASK, $UNMASK, $SLUG;
my ($make_key, $name_file) = examples('other-ids', 'A key file');
system_or_bail('sh', '-c', "cd \"\$0\" && $make_key", $node->data_dir);
$node->reload_and_wait($name_file);
is($node->sql(join '', map { examples('other-ids', "Using $_") } qw(masks slugs)), "tea\ntea", 'links find their row');
is($node->sql(<<'SQL'), 'tea', 'also in a TypeID');
SELECT typeid_format('order', snowflake_mask(id, 'orders')) AS name FROM orders \gset
SELECT item FROM orders WHERE id = snowflake_unmask(typeid_parse(:'name', 'order'), 'orders');
SQL
is($node->sql($MASK), mask_under(slurp_file($path) =~ /^(\w+)$/m), "a mask is under the file's first key");
is($node->sql($SLUG), slug_under(slurp_file($path) =~ /^slug (\w+)$/m), 'and a slug under its own');

my $link = $node->sql("SELECT snowflake_mask(id::snowflake, 'orders') FROM orders");
my $LOOKUP = 'SELECT item FROM orders WHERE id = snowflake_unmask($1, $2)';
$node->sql('INSERT INTO orders SELECT FROM generate_series(1, 5000); ANALYZE orders');
like(
	$node->sql("SET plan_cache_mode = $_; PREPARE p AS $LOOKUP; EXPLAIN EXECUTE p('$link', 'orders')"),
	qr/^Index Scan using orders_pkey .*\n *Index Cond/, "by the primary key: $_")
  for qw(force_custom_plan force_generic_plan);
like($node->sql("EXPLAIN SELECT item FROM orders WHERE id = snowflake_from_slug('00000000000')"),
	qr/^Index Scan using orders_pkey/, 'as is a slug');
is($node->sql("PREPARE p AS $LOOKUP; EXECUTE p('$link', 'invoices')"), '', 'not in another scope');

save(scalar examples('reference', "The key file's format"));
is($node->sql("SELECT snowflake_unmask('24adda6f-2f42-47d2-9f42-8ea2c860cb9d')"),
	0, "the manual's file is read");

# Rotation, as a session sees it that stays connected and has cached plans.
save("$OLD\n");
my $session = $node->background_psql('postgres', on_error_stop => 0);
$session->query_safe("PREPARE mask AS $MASK; PREPARE unmask AS $UNMASK;");

sub session_sees
{
	return $session->query_safe('EXECUTE mask; EXECUTE unmask;');
}
is(session_sees(), "$old_mask\n7|", 'one key');
for (
	[ "$OLD\n$NEW\n", "$old_mask\n7|7", 'a second key only unmasks' ],
	[ "$NEW\n$OLD\n", "$new_mask\n7|7", 'at the top it masks, and old links work' ],
	[ "$NEW\n", "$new_mask\n|7", 'the old key is gone' ])
{
	save($_->[0]);
	$node->reload_and_wait;
	is(session_sees(), $_->[1], $_->[2]);
}

# New sessions would see the new file, so older ones must too.
save("$OLD\n");
is(session_sees(), "$old_mask\n7|", 'a change needs no reload, which can fail');

# These leave the inode and the size as they were.
sub edit_in_place
{
	my ($key) = @_;
	open my $file, '+<', $path or die "open: $!";
	print {$file} "$key\n";
	return close $file;
}

sub read_when_old
{
	wait_until 'the file is not new', sub { time > (stat $path)[10] + 2 };
	return session_sees();
}
for (1 .. 3)
{
	edit_in_place($NEW);
	is(session_sees(), "$new_mask\n|7", 'an edit in the same second as the last');
	edit_in_place($OLD);
	is(session_sees(), "$old_mask\n7|", 'and back');
}
read_when_old();
chmod oct 644, $path;
is($session->query("EXECUTE mask;\n\\echo :SQLSTATE"), 'F0000', 'a later change of mode');
chmod oct 600, $path;
$session->{stderr} = '';

$node->configure(key_file => '');
is($session->query("EXECUTE mask;\n\\echo :SQLSTATE"), '55000', 'a setting that is removed');
$node->configure(key_file => 'c3' x 32);
$node->fails($MASK, 'F0000', qr/^(?!.*c3c3).*in place of a path/s, 'a key as the setting');
$node->configure(key_file => 'idgen.keys');
$session->{stderr} = '';

# The statement itself replaces the key.
$session->query_safe(<<"SQL");
CREATE FUNCTION count_with_old_key() RETURNS bigint LANGUAGE plpgsql AS \$\$
DECLARE result bigint;
BEGIN
	PERFORM snowflake_mask(7);
	COPY (SELECT '$NEW') TO '$path';
	SELECT count(*) INTO result FROM orders WHERE snowflake_mask(id) = snowflake_mask(id, '', '\\x$OLD');
	RETURN result;
END \$\$;
SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off;
SQL
is($session->query_safe('SELECT count_with_old_key();'),
	5001, 'a statement keeps its keys, also where it could run in parallel');
is(session_sees(), "$new_mask\n|7", 'the next one has the new keys');

save("$OLD\nbroken\n");
is($session->query("EXECUTE mask;\n\\echo :SQLSTATE"), 'F0000', 'a broken file leaves no keys in use');
save("$OLD\n");
is($session->query('EXECUTE mask;'), $old_mask, 'until it is mended');
$session->quit;

my %saved_as = (
	'no final line end' => "$NEW\n$OLD",
	'CRLF and a byte-order mark' => "\xef\xbb\xbf$NEW\r\n$OLD\r\n",
	'CR' => "$NEW\r$OLD\r",
	'two files joined' => "\xef\xbb\xbf$NEW\r\n\xef\xbb\xbf$OLD\r\n",
	'upper case' => uc "$NEW\n$OLD\n",
	'blank lines and comments' => "\n# Schl\xfcssel\n#$OLD\n \t\n  $NEW  # new\n-- old\n$OLD;\n\n",
	'pasted from psql' => " \\x$NEW\n0x$OLD\xc2\xa0\n",
	'UTF-16LE' => encode('UTF-16LE', "\x{feff}# \x{40a}\r\n$NEW\x{a0}\r\n$OLD\r\n"),
	'UTF-16BE' => encode('UTF-16BE', "\x{feff}$NEW\r\n$OLD\r\n"),
	'64 keys' => "$NEW\n" x 63 . "$OLD\n",
	'64 kB' => "$NEW\n$OLD\n" . '#' x (65536 - 130));
for my $name (sort keys %saved_as)
{
	save($saved_as{$name}, oct 400);
	is($node->sql("$MASK; $UNMASK"), "$new_mask\n7|7", $name);
}

my $slug = slug_under($FOR_SLUGS);
for (
	"slug $FOR_SLUGS\n", "$OLD\nSlugs: $FOR_SLUGS", "$NEW\r\n SLUG = \\x$FOR_SLUGS # ours\r\n$OLD\r\n",
	"$NEW\n" x 64 . "slug\t$FOR_SLUGS\n")
{
	save($_);
	is($node->sql($SLUG), $slug, 'the keys of masks do not change a slug');
}
save("slug $FOR_SLUGS\n$OLD\n");
is($node->sql("$MASK; SELECT snowflake_unmask('${\ mask_under($FOR_SLUGS)}') IS NULL"),
	"$old_mask\nt", 'nor does the key of slugs mask or unmask');
save("$OLD\n");
$node->fails($SLUG, 'F0000', qr/holds no key for slugs/, 'even an only key makes no slug, as it may be rotated');

sub is_refused
{
	my ($sqlstate, $pattern, $name) = @_;
	return $node->fails($MASK, $sqlstate, qr/(?=.*key file "idgen\.keys").*$pattern/s, $name);
}

for (
	[ "# keys\r\n\r\n$NEW\r\n" . substr($OLD, 0, 32), qr/line 4 .* has 32\./s, 'a short key' ],
	[ substr($OLD, 0, 63), qr/line 1 .* has 63\./s, 'one digit short' ],
	[ "$NEW\n$OLD$NEW\n", qr/line 2 .* has 128\./s, 'two keys run together' ],
	[ "$NEW $OLD\n", qr/line 1 .*Character 65 /s, 'two keys in a line' ],
	[ $OLD =~ s/a/o/r, qr/line 1 .*Character 7 /s, 'a typing error' ],
	[ "key = $OLD\n", qr/line 1 .*Character 1 /s, 'a name' ],
	[ "$OLD\0\n", qr/line 1 .*Character 65 /s, 'a zero byte' ],
	[ "$NEW\n" x 65, qr/line 65 .*at most 64/s, '65 keys' ],
	[ "$OLD\nslug $OLD\nslug $NEW\n", qr/line 3 .*only one key for slugs/s, 'two keys for slugs' ],
	[ "$OLD\nslug\n", qr/line 2 .* has 0\./s, 'the word alone' ],
	[ "slug $OLD\n", qr/holds no key for masks/, 'only a key for slugs' ],
	[ '', qr/holds no key/, 'an empty file' ],
	[ "#$OLD\n", qr/holds no key/, 'only comments' ],
	[ "$OLD\n" . '#' x (65537 - 65), qr/too large/, 'a large file' ])
{
	save($_->[0]);
	is_refused('F0000', @$_[ 1, 2 ]);
}
for my $mode (qw(0644 0640 0620 0604))
{
	save("$OLD\n", oct $mode);
	is_refused('F0000', qr/open to other users.*mode is $mode/s, "mode $mode");
}

$node->disk->show_owner(0, '/idgen.keys');
save("$OLD\n", oct 640);
is($node->sql($MASK), $old_mask, "root's file may be open to its group");
for my $mode (qw(0660 0650 0644))
{
	save("$OLD\n", oct $mode);
	is_refused('F0000', qr/mode is $mode, and its owner is user 0\./, "root's, with mode $mode");
}
save("$OLD\n");
$node->disk->show_owner($> + 1, '/idgen.keys');
is_refused('F0000', qr/open to other users.*mode is 0600/s, "another user's file");
$node->disk->fail_at('read', EIO, '/idgen.keys');
is_refused('58030', qr/could not read.*Check the disk/s, 'a read that fails');
$node->disk->mend;
is($node->sql($MASK), $old_mask, 'until the disk is mended');

save("$OLD\n", 0);
is_refused('42501', qr/could not open/, 'a file that the server cannot read');
unlink $path;
is_refused('58P01', qr/could not open/, 'a missing file');
mkfifo($path, oct 600) or die "mkfifo: $!";
is_refused('F0000', qr/not a regular file/, 'a pipe does not hang');
is(mask_under($OLD), $old_mask, 'a given key needs no file');

save("$OLD\n");
my $standby = $node->copy('standby', has_streaming => 1);
chmod oct 600, $standby->data_dir . '/idgen.keys';    # the test library's copy loses modes
is($standby->sql("$MASK; $UNMASK"), "$old_mask\n7|", 'a standby masks and unmasks');

# As Kubernetes mounts a secret.
rename $path, "$path.data" or die "rename: $!";
symlink "$path.data", $path or die "symlink: $!";
is($node->sql($MASK), $old_mask, 'a symbolic link');

# Until the library loads, anyone can give the setting a value.
$node->sql('CREATE ROLE visitor LOGIN; GRANT SET ON PARAMETER idgen.key_file TO visitor');
is($node->sql("SET ROLE visitor; SET idgen.key_file = 'PG_VERSION'; $MASK"),
	$old_mask, 'SET does not choose the file');
{
	local $ENV{PGOPTIONS} = '-c idgen.key_file=PG_VERSION';
	$node->fails($MASK, '55000', qr/configuration has no idgen.key_file/, 'nor does PGOPTIONS');
}

# The manual's value for a scope, and pasted text, whatever the encoding.
my ($scope, $expected) = section('reference', 'Test values of masks') =~ /^\| 1 \| `(gr[^`]+)` \| `(.*)` \|/m;
my $TEST_KEY = '\\x' . unpack 'H*', pack 'C*', 0 .. 31;
for my $encoding (qw(UTF8 LATIN1 SQL_ASCII))
{
	my $database = lc $encoding;
	local $ENV{PGCLIENTENCODING} = 'UTF8';

	$node->sql("CREATE DATABASE $database ENCODING '$encoding' LOCALE 'C' TEMPLATE template0");
	is( $node->sql(
			"CREATE EXTENSION idgen;
			 SELECT snowflake_mask(1, '$scope', '$TEST_KEY'), snowflake_from_base62('\xc2\xa0z\xc2\xa0')",
			$database),
		"$expected|61", "$encoding: a scope, and no-break spaces");
	is($node->sql("SELECT snowflake_mask(1, 'orders', '$TEST_KEY')", $database),
		$node->sql("SELECT snowflake_mask(1, 'orders', '$TEST_KEY')"), "$encoding: a scope in ASCII");
	$node->fails("SELECT snowflake_from_base32('\xc2\xa01\xc3\x98')",
		'22P02', qr/Character 3, U\+00D8,/, "$encoding: a foreign letter", $database);
}

unlike(slurp_file($node->logfile), qr/5ec2e7|a1a1a1|b2b2b2/i, 'the log has no key');

done_testing();
