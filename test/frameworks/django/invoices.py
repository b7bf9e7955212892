"""Finds the invoices with the given keys, and prints each key as a new entry gives it back."""
import sys

import django


def enter(key):
    from billing.models import Invoice
    from ledger.models import Entry

    entry = Entry.objects.create(invoice=Invoice.objects.get(pk=key))
    print(Entry.objects.get(pk=entry.pk, invoice=key).invoice_id)


django.setup()
for argument in sys.argv[1:]:
    enter(int(argument))
