"""Run in Django's test database, which is flushed after each."""
import django
from django.db import connection
from django.db.models import Max
from django.test import TransactionTestCase

from billing.models import Invoice
from ledger.models import Entry
from shop.models import Customer, Order, Parcel


class Keys(TransactionTestCase):
    def test_save_sets_the_key(self):
        order = Order(customer=Customer.objects.create())
        self.assertIsNotNone(order.pk)
        self.assertTrue(order._state.adding)
        order.full_clean()
        order.save()
        order.save()
        self.assertEqual(list(Order.objects.values_list("pk", flat=True)), [order.pk])
        self.assertEqual(Order.objects.aggregate(last=Max("pk")), {"last": order.pk})

    def bulk_create(self, model, objects):
        created = model.objects.bulk_create(objects)
        stored = list(model.objects.order_by("pk"))
        self.assertEqual(len(stored), 100)
        self.assertEqual(created == stored, django.VERSION >= (6, 0))
        self.assertCountEqual(model.objects.filter(pk__in=[row.pk for row in stored]), stored)
        return stored

    def test_bulk_create_generates_keys(self):
        customers = self.bulk_create(Customer, (Customer() for _ in range(100)))
        orders = self.bulk_create(Order, (Order(customer=customer) for customer in customers))
        self.bulk_create(Parcel, (Parcel(order=order) for order in orders))

    def test_bulk_create_takes_a_batch(self):
        customer = Customer.objects.create()
        with connection.cursor() as cursor:
            cursor.execute("SELECT snowflake_batch(100)")
            orders = [Order(id=key, customer=customer) for key, in cursor.fetchall()]
        Order.objects.bulk_create(orders)
        self.assertEqual(list(customer.order_set.order_by("pk")), orders)

    def test_relations_are_followed(self):
        customer = Customer.objects.create()
        parcel = Parcel.objects.create(order=Order.objects.create(customer=customer))

        found = Customer.objects.prefetch_related("order_set__parcel_set").get(order__parcel=parcel)
        self.assertEqual(list(found.order_set.all()[0].parcel_set.all()), [parcel])
        self.assertEqual(customer.delete()[0], 3)

    def test_the_adoption_is_replayed(self):
        entry = Entry.objects.create(invoice=Invoice.objects.create())
        self.assertGreater(entry.invoice_id, 2**53)
        self.assertEqual(Invoice.objects.get(pk=entry.invoice_id), entry.invoice)
