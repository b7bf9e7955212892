# The manual's Django project, from its first migration to its last.
use strict;
use warnings;

use Application;
use Test::More;

my $PYTHON = $ENV{DJANGO_PYTHON} // 'python3';
my $ADOPTING = 'Adopting a table in Django';
my $app = Application->new('django', tables => [qw(shop_customer shop_order shop_parcel)]);

local $ENV{DJANGO_SETTINGS_MODULE} = 'settings';

sub manage
{
	my @arguments = @_;
	return $app->run($PYTHON, '-m', 'django', @arguments);
}

note 'Django ', manage('version');
$app->copy_from_manual('Django');
manage('makemigrations');
manage('migrate');
$app->check_keys('shop', $PYTHON, 'keys.py');

# An invoice from before the adoption, and one from after it.
$app->sql('INSERT INTO billing_invoice DEFAULT VALUES; INSERT INTO ledger_entry (invoice_id) VALUES (1)');
$app->copy_from_manual($ADOPTING, 'billing/migrations/0002_adopt.py');
manage('migrate');
my $adopted = $app->sql('INSERT INTO billing_invoice DEFAULT VALUES RETURNING id');
cmp_ok($adopted, '>', 2**53, 'the adopted table gets Snowflakes');

my ($succeeded, $output) = $app->attempt($PYTHON, 'invoices.py', $adopted);
like($output, qr/Invoice\.DoesNotExist/, 'an AutoField does not find a new row');
$app->copy_from_manual($ADOPTING, 'billing/models.py');
is($app->run($PYTHON, 'invoices.py', 1, $adopted), "1\n$adopted\n", "the manual's field finds old and new");

like(manage(qw(makemigrations --check)), qr/^No changes detected/, 'the migrations match the models');
like(manage('test'), qr/^Ran 5 tests/m, "the project's tests run");
is($app->databases, 'shop', 'the test database is gone');

my $keys = $app->keys_in('shop');
manage(qw(dumpdata --output=dump.json));
manage(qw(flush --no-input));
is($app->keys_in('shop'), '', 'flush empties the tables');
manage(qw(loaddata dump.json));
is($app->keys_in('shop'), $keys, 'a dump loads with every digit');

manage(qw(flush --no-input));
$app->check_keys('shop', $PYTHON, 'keys.py');

done_testing();
